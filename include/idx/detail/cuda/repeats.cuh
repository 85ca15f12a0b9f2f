// From counts to the element that each place repeats.
#pragma once

#include "../counts.hpp"
#include "block.cuh"

namespace idx::detail::gpu {

// A thread takes a few neighbouring places, and searches only where the owner is not the next one.
struct list_owners : repeats_job {
  static constexpr int64_t span = 4;

  template <class Report>
  __device__ void operator()(int64_t task, const Report& /*report*/) const {
    int64_t owner = 0;
    for (int64_t place = task * span; place < lesser((task + 1) * span, capacity); ++place) {
      if (owner < elements && end_of(owner) <= place) ++owner;
      if (owner < elements && end_of(owner) <= place) owner = search(place, owner);
      owners[place] = owner < elements ? owner : left_out;
    }
  }
};

template <device_call C>
void run_repeats(C& c, const repeats_job& job) {
  run_each(c, divide_up(job.capacity, list_owners::span), list_owners{job});
}

}  // namespace idx::detail::gpu
