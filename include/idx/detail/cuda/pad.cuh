// Fills the rows of an output from the true count onwards, which only the GPU knows.
#pragma once

#include "block.cuh"

namespace idx::detail::gpu {

struct pad_rows {
  static constexpr int64_t most_tasks = 1 << 18;
  byte* out;
  const int64_t* total;
  int64_t capacity;
  int64_t tasks;
  int64_t item;
  int64_t word;
  layout<1> walk;  // rows innermost
  constant_item fill;

  template <class Report>
  __device__ void operator()(int64_t task, const Report& /*report*/) const {
    for (int64_t row = lesser(*total, capacity) + task; row < capacity; row += tasks) pad(row);
  }

  __device__ void pad(int64_t row) const {
    for (int64_t i = row; i < walk.size; i += capacity) {
      byte* element = out + walk.at(i)[0];
      for (int64_t b = 0; b < item; b += word) {
        if (word == 4) {
          store(element + b, load<uint32_t>(fill.get() + b));
        } else {
          element[b] = fill.get()[b];
        }
      }
    }
  }
};

template <device_call C>
void run_pad(C& c, const tensor& out, const bitmap& ones, const tensor& fill) {
  if (out.size() == 0) return;
  layout<1> walk;
  for (int d = 0; d < out.rank(); ++d) walk.wrap(out.shape[d], {{out.strides[d]}});
  const bool whole_words =
      word_size(address_of(out.data) | static_cast<uint64_t>(out.item) | walk.stride_bits(0)) >= 4;
  const int64_t tasks = lesser(out.shape[0], pad_rows::most_tasks);
  run_each(c, tasks,
           pad_rows{out.data, ones.total, out.shape[0], tasks, out.item, whole_words ? 4 : 1, walk,
                    c.constant(fill)});
}

}  // namespace idx::detail::gpu
