// Counts the ones in each row of a bitmap.
#pragma once

#include "../row_counts.hpp"
#include "copy.cuh"

namespace idx::detail::gpu {

template <device_call C>
void run_count_rows(C& c, const bitmap& ones, int64_t length, const tensor& out) {
  count_in_pieces(c, ones, length, out);
}

}  // namespace idx::detail::gpu
