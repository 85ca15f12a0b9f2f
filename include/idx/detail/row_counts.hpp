// Counts the ones in each row of a bitmap, in a way that suits either space.
#pragma once

#include "atomics.hpp"
#include "jobs.hpp"

namespace idx::detail {

IDX_INLINE uint64_t ones_between(const uint64_t* words, int64_t begin, int64_t end) {
  uint64_t ones = 0;
  for (int64_t bit = begin; bit < end; bit = (bit | 63) + 1) {
    const uint64_t within = words[bit / 64] >> bit % 64 << (64 - lesser<int64_t>(end - bit, 64));
    ones += static_cast<uint64_t>(count_ones(within));
  }
  return ones;
}

// Adds the ones in one piece of a row to its count.
struct count_rows {
  static constexpr int64_t piece = 2048;
  const uint64_t* words;
  int64_t length;
  int64_t pieces;
  byte* out;
  layout<1> walk;

  template <class Report>
  IDX_INLINE void operator()(int64_t task, const Report& /*report*/) const {
    const int64_t row = task / pieces;
    const int64_t begin = row * length + (task - row * pieces) * piece;
    const int64_t end = lesser(begin + piece, (row + 1) * length);
    const atomic_word<8> ones = ones_between(words, begin, end);
    atomic_add(reinterpret_cast<atomic_word<8>*>(out + walk.at(row)[0]), ones);
  }
};

template <class Context>
void fill_with_zeros(Context& c, const tensor& counts) {
  static constexpr int64_t zero = 0;
  run_copy(c, copy_job{counts, repeated(immediate(&zero, 8), counts.shape)});
}

// Each element of `out` stands for `length` bits.
template <class Context>
void count_in_pieces(Context& c, const bitmap& ones, int64_t length, const tensor& out) {
  fill_with_zeros(c, out);
  const int64_t pieces = divide_up(length, count_rows::piece);
  run_each(c, out.size() * pieces,
           count_rows{ones.words, length, pieces, out.data, row_major_walk(out)});
}

}  // namespace idx::detail
