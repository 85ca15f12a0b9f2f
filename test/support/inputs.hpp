// Seeded inputs that are the same on every platform.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "reference/addressing.hpp"
#include "reference/numbers.hpp"
#include "reference/reduction.hpp"

namespace test {

using reference::flags;
using reference::integers;

// SplitMix64, because the standard distributions differ between standard libraries.
class dice {
 public:
  explicit dice(std::uint64_t seed) : state_{seed} {}
  std::uint64_t bits();
  std::int64_t below(std::int64_t limit);
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  double fraction();

 private:
  std::uint64_t state_;
};

enum class spread : std::uint8_t { uniform, zipf, sorted, hot, few, sparse, padded };

inline constexpr std::array every_spread{spread::uniform, spread::zipf, spread::sorted,
                                         spread::hot,     spread::few,  spread::sparse,
                                         spread::padded};

std::string name_of(spread kind);

// Indices below `slots`. A third of the `padded` ones are -1.
integers random_indices(std::int64_t count, std::int64_t slots, spread kind = spread::uniform);
integers random_integers(std::int64_t count, std::int64_t low, std::int64_t high);
integers permutation(std::int64_t size);

// True bytes take many values, not only 1.
flags random_flags(std::int64_t count, double density);

enum class flavour : std::uint8_t {
  rough,     // full precision and mixed sizes, so that a sum in another order differs
  near_one,  // the same for a product, which stays finite
  whole,     // small whole numbers, whose sum is exact in any order
  unit,      // signs and a rare 2, whose product is exact in any order
  special,   // NaNs, infinities, signed zeros, denormals and each type's limits
};

flavour order_sensitive(reference::operation op);
flavour order_free(reference::operation op);

void fill_numbers(reference::number type, void* out, std::int64_t count, flavour kind,
                  std::uint64_t seed);
void fill_bytes(void* out, std::size_t size, std::uint64_t seed);

}  // namespace test
