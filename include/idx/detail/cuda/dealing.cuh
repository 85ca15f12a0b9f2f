// A block deals a tile of keys into bins by their top bits. It keeps no order within a bin, which
// makes it cheaper than a pass of the grouping.
#pragma once

#include "scan.cuh"
#include "slots.cuh"

namespace idx::detail::gpu {

struct dealer {
  static constexpr int threads = 512;
  static constexpr int resident_threads = 1024;
  static constexpr int each = 16;
  static constexpr int tile = threads * each;
  static constexpr int bins = threads;
  int shift;

  struct bin_span {
    uint32_t start;
    uint32_t size;
  };

  // Counts the keys for which `has(i)`, and gives the span of the thread's own bin.
  template <class Has>
  __device__ __forceinline__ bin_span count(const uint32_t (&keys)[each], Has has) const {
    next_places()[thread()] = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (has(i)) draw_place(keys[i]);
    }
    __syncthreads();
    const uint32_t size = next_places()[thread()];
    uint32_t total = 0;
    const uint32_t start = next_places()[thread()] = block_prefix<threads>(size, total);
    __syncthreads();
    return {start, size};
  }

  // Once for each key that was counted.
  __device__ __forceinline__ uint32_t draw_place(uint32_t key) const {
    return atomicAdd(next_places() + lesser<uint32_t>(key >> shift, bins - 1), 1);
  }

 private:
  __device__ static uint32_t* next_places() {
    __shared__ uint32_t places[bins];
    return places;
  }
};

}  // namespace idx::detail::gpu
