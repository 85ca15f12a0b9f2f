// Reorders a bitmap from a tensor's memory order to its logical order. Testing a transposed tensor
// in logical order would fetch a cache line for each element.
#pragma once

#include "primitives.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// Bit j of word i changes places with bit i of word j.
inline void transpose_bits(uint64_t* words) {
  uint64_t mask = low_bits(32);
  for (int half = 32; half > 0; half /= 2, mask ^= mask << half) {
    for (uint64_t* block = words; block < words + 64; block += 2 * half) {
      for (int i = 0; i < half; ++i) {
        const uint64_t differing = (block[i] >> half ^ block[i + half]) & mask;
        block[i] ^= differing << half;
        block[i + half] ^= differing;
      }
    }
  }
}

class bit_permutation {
 public:
  static bool suits(const tensor& x) {
    if (x.rank() < 2 || x.size() < 4096) return false;
    const layout<1> walk = row_major_walk(x);
    const int64_t step = absolute(walk.stride(0));
    if (walk.rank == 1 || step < cache_line || walk.extent(0) < 16) return false;
    const int near = nearest_axis(walk);
    return near > 0 && walk.extent(near) >= 16;
  }

  explicit bit_permutation(const tensor& x) : reordered_{x.origin()} {
    const layout<1> walk = row_major_walk(x);
    const int near = nearest_axis(walk);
    // Each axis with its strides in bits: among those marked, and in logical order.
    int64_t marked = walk.extent(near);
    int64_t logical = 1;
    for (int d = 0; d < walk.rank; logical *= walk.extent(d++)) {
      if (d == near) {
        columns_ = {walk.extent(d), logical};
        continue;
      }
      if (d == 0) {
        rows_ = {walk.extent(d), marked};
      } else {
        planes_.wrap(walk.extent(d), {{marked, logical}});
      }
      marked *= walk.extent(d);
    }
    for (int d = walk.rank - 1; d >= 0; --d) {
      if (d != near) reordered_.add_dim(walk.extent(d), walk.stride(d));
    }
    reordered_.add_dim(walk.extent(near), walk.stride(near));
  }

  // The same elements, with the axis that is nearest in memory last.
  [[nodiscard]] const tensor& reordered() const { return reordered_; }

  // `marked` has the bits of `reordered` and a word to spare. `words` starts as zeros.
  void apply(const context& c, const uint64_t* marked, uint64_t* words) const {
    const int64_t across = divide_up(columns_.extent, 64);
    const int64_t down = divide_up(rows_.extent, 64);
    c.split(across * down * planes_.size, 32 << 10, [&](range part) {
      for (int64_t tile = part.begin; tile < part.end; ++tile) {
        const int64_t row = tile % down * 64;
        const int64_t column = tile / down % across * 64;
        const offsets<2> plane = planes_.at(tile / down / across);
        uint64_t square[64] = {};
        for (int64_t i = 0; i < lesser(rows_.extent - row, 64); ++i) {
          square[i] = read_bits(marked, plane[0] + (row + i) * rows_.stride + column);
        }
        transpose_bits(square);
        for (int64_t j = 0; j < lesser(columns_.extent - column, 64); ++j) {
          add_bits(words, plane[1] + (column + j) * columns_.stride + row, square[j]);
        }
      }
    });
  }

 private:
  struct axis {
    int64_t extent = 0;
    int64_t stride = 0;
  };

  static int nearest_axis(const layout<1>& walk) {
    int near = 0;
    for (int d = 1; d < walk.rank; ++d) {
      if (walk.stride(d) != 0 && absolute(walk.stride(d)) < absolute(walk.stride(near))) near = d;
    }
    return near;
  }

  static uint64_t read_bits(const uint64_t* words, int64_t first) {
    return words[first / 64] >> first % 64 | words[first / 64 + 1] << 1 << (63 - first % 64);
  }

  // Tiles of other tasks may share a word.
  static void add_bits(uint64_t* words, int64_t first, uint64_t bits) {
    const uint64_t spill = bits >> 1 >> (63 - first % 64);
    atomic_add(words + first / 64, bits << first % 64);
    if (spill != 0) atomic_add(words + first / 64 + 1, spill);
  }

  tensor reordered_;
  axis rows_;     // the logical last axis, and its stride among the marked bits
  axis columns_;  // the nearest axis, and its logical stride
  layout<2> planes_;
};

}  // namespace idx::detail::host
