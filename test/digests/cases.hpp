// The calls and shapes of the digest table, and their inputs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/inputs.hpp"

namespace test::digests {

using reference::number;
using bytes = std::vector<std::byte>;

enum class action : std::uint8_t {
  assign,
  reduce,
  add_scaled,
  gather,
  softmax,
  log_softmax,
  logsumexp
};

// A row of the table.
struct call {
  std::string name;
  number type;
  action what;
  reference::reduction how;

  [[nodiscard]] bool is_on_groups() const { return what >= action::gather; }
};

// A column of the table: `count` rows of `width` go to `slots` rows, in each of `batches`.
struct shape {
  const char* name;
  std::int64_t batches;
  std::int64_t count;
  std::int64_t slots;
  std::int64_t width;
  spread kind;

  [[nodiscard]] integers destination() const { return {batches, slots, width}; }
  [[nodiscard]] integers source() const { return {batches, count, width}; }
  [[nodiscard]] bool is_large() const { return batches * (count + slots) * width > 500'000; }
};

// No index here is Zipf's, which would depend on the platform's `pow`.
inline constexpr std::array shapes{
    shape{"small", 1, 1500, 900, 1, spread::uniform},
    shape{"many", 1, 30'000, 5003, 1, spread::padded},
    shape{"sorted", 1, 20'000, 61, 1, spread::sorted},
    shape{"hot", 1, 74'000, 8, 1, spread::hot},  // over 65,536 go to one element
    shape{"inner", 23, 700, 2, 1, spread::uniform}, shape{"thin", 1, 13'000, 1500, 3, spread::hot},
    shape{"rows", 1, 900, 9, 64, spread::hot}, shape{"odd", 1, 200, 150, 77, spread::padded},
    shape{"wide", 1, 300, 2, 225, spread::hot},
    // These have work for 64 threads, or reach the GPU's strategies for large calls.
    shape{"long", 1, 600'000, 100'001, 1, spread::hot},
    shape{"tall", 1, 74'000, 3001, 56, spread::hot},
    shape{"spread", 1, 300'000, 330'001, 1, spread::uniform},
    shape{"ascending", 1, 1'050'000, 3001, 1, spread::sorted}};

struct operands {
  integers index;
  reference::selection at;
  bytes old;
  bytes values;
  // For a gather, edge e carries row sources[e] of the values.
  integers sources;
  integers targets;
  std::vector<float> weights;
};

const std::vector<call>& calls();

// Whether the table has an entry here.
bool is_listed(const call& c, const shape& s);

// Valid until the next call. Calls of one type and shape share them, so make those in a row.
const operands& operands_of(const call& c, const shape& s);

std::size_t item_size(number type);

}  // namespace test::digests
