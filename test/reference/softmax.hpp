// The softmax family as a serial loop, with the steps of idx's exp and log in plain arithmetic.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/addressing.hpp"

namespace reference {

template <class F>
struct softmax_results {
  std::vector<F> softmax;
  std::vector<F> log_softmax;
  std::vector<F> logsumexp;
};

// x[i] is in group by.positions[i]. `F` is float or double.
template <class F>
softmax_results<F> softmax(const std::vector<F>& x, const selection& by, std::int64_t groups);

}  // namespace reference
