// The copy for rare paths, which need not be fast for every layout.
#pragma once

#include "copy.cuh"

namespace idx::detail::gpu {

template <device_call C>
void run_plain_copy(C& c, const copy_job& job) {
  run_copy(c, job);
}

}  // namespace idx::detail::gpu
