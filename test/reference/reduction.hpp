// The contract's one order and its scalar rules, as a serial loop.
#pragma once

#include <cstdint>
#include <optional>

#include "reference/addressing.hpp"
#include "reference/numbers.hpp"

namespace reference {

enum class operation : std::uint8_t { sum, prod, mean, amax, amin };

struct reduction {
  operation op = operation::sum;
  bool include_self = true;
  std::optional<double> alpha = std::nullopt;
};

// Reduces values[i] into x[to.positions[i]]. Both arrays hold elements of `type`.
void reduce(number type, void* x, const selection& to, const void* values, const reduction& how);

}  // namespace reference
