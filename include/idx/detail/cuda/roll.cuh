// Cyclic shifts: one launch for a small tensor, and a copy for each piece of a large one.
#pragma once

#include "copy.cuh"

namespace idx::detail::gpu {

// Finds each word's source by itself, which is one launch however many dims are shifted.
struct roll_words {
  struct axis {
    divisor extent;
    uint32_t shift;
    int64_t to;
    int64_t from;
  };
  static constexpr int64_t most = 1 << 19;

  byte* out;
  const byte* x;
  bool whole_words;  // of four bytes, or else single bytes
  int rank = 0;
  axis axes[max_rank + 1];  // innermost first

  void add(int64_t extent, int64_t shift, int64_t to, int64_t from) {
    if (extent > 1) axes[rank++] = {divisor::of(extent), static_cast<uint32_t>(shift), to, from};
  }

  template <class Report>
  __device__ void operator()(int64_t word, const Report& /*report*/) const {
    byte* to = out;
    const byte* from = x;
    auto rest = static_cast<uint32_t>(word);
    for (const axis* a = axes; a < axes + rank; ++a) {
      const uint32_t outer = a->extent.divide_narrow(rest);
      const int64_t coordinate = rest - outer * a->extent.value;
      to += coordinate * a->to;
      from += (coordinate - a->shift + (coordinate < a->shift ? a->extent.value : 0)) * a->from;
      rest = outer;
    }
    whole_words ? store(to, load<uint32_t>(from)) : store(to, *from);
  }
};

template <device_call C>
bool try_rolling_words(C& c, const tensor& out, const tensor& x, const dims& shifts) {
  const bool whole_words =
      word_size(address_of(out.data) | address_of(x.data) | static_cast<uint64_t>(x.item) |
                row_major_walk(out).stride_bits(0) | row_major_walk(x).stride_bits(0)) >= 4;
  const int64_t word = whole_words ? 4 : 1;
  const int64_t words = x.size() * (x.item / word);
  if (words == 0 || words > roll_words::most) return false;
  roll_words job{out.data, x.data, whole_words, 0, {}};
  job.add(x.item / word, 0, word, word);
  for (const int64_t dim : memory_order(out)) {
    const int d = static_cast<int>(dim);
    job.add(x.shape[d], shifts[d], out.strides[d], x.strides[d]);
  }
  run_each(c, words, job);
  return true;
}

template <device_call C>
void run_roll(C& c, const roll_job& job) {
  if (try_rolling_words(c, job.to, job.from, job.shifts)) return;
  job.for_each_piece([&](const copy_job& piece) { run_copy(c, piece); });
}

}  // namespace idx::detail::gpu
