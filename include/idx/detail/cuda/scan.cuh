// Running totals across a warp, a block and a grid.
#pragma once

#include "block.cuh"

namespace idx::detail::gpu {

struct plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

// The scans are written out because including CUB's costs every file five seconds.

// Applies a shuffle to each word of a value.
template <class T, class Shuffle>
__device__ __forceinline__ T by_words(const T& value, Shuffle shuffle) {
  using word = unsigned_of<sizeof(T) % 4 == 0 ? 4 : sizeof(T) % 2 == 0 ? 2 : 1>;
  struct words {
    word of[sizeof(T) / sizeof(word)];  // NOLINT(bugprone-sizeof-expression)
  };
  auto all = detail::bit_cast<words>(value);
#pragma unroll
  for (word& each : all.of) each = static_cast<word>(shuffle(each));
  return detail::bit_cast<T>(all);
}

template <class T>
__device__ __forceinline__ T of_lane(const T& value, int source) {
  return by_words(value, [&](uint32_t word) { return __shfl_sync(all_lanes, word, source); });
}

// Joins the values of the lanes up to this one, for each of the first `Lanes`.
template <int Lanes, class T, class Join>
__device__ __forceinline__ T running_join(T value, Join join) {
#pragma unroll
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const T earlier =
        by_words(value, [&](uint32_t word) { return __shfl_up_sync(all_lanes, word, distance); });
    if (lane() >= distance) value = join(earlier, value);
  }
  return value;
}

// Joins the earlier threads' values, from zero; `total` joins all. Threads must meet between calls.
template <int Threads, class T, class Join = plus>
__device__ __forceinline__ T block_prefix(T value, T& total, Join join = {}) {
  constexpr int warps = Threads / warp_size;
  __shared__ T of_warps[warps];
  const T in_warp = running_join<warp_size>(value, join);
  if (lane() == warp_size - 1) of_warps[warp()] = in_warp;
  const T lanes_before = of_lane(in_warp, lane() - 1);
  __syncthreads();
  const T in_block = running_join<warps>(of_warps[lane() % warps], join);
  total = of_lane(in_block, warps - 1);
  const T warps_before = of_lane(in_block, warp() - 1);
  return join(warp() > 0 ? warps_before : T{}, lane() > 0 ? lanes_before : T{});
}

template <class T>
__device__ __forceinline__ T warp_prefix(T value, T& total) {
  const T running = running_join<warp_size>(value, plus{});
  total = of_lane(running, warp_size - 1);
  return running - value;
}

// True in the block that gets here last, which then sees what each block's thread 0 has written.
__device__ inline bool is_last_block(const gate& g) {
  bool last = false;
  if (thread() == 0) {
    __threadfence();
    last = atomicInc(&g.block->arrivals, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  return __syncthreads_or(last) != 0;
}

// Where a kernel leaves a count. Any of these may be null.
struct count_targets {
  int64_t* places[3];

  __device__ void operator()(int64_t count) const {
    for (int64_t* place : places) {
      if (place != nullptr) *place = count;
    }
  }
};

// Each block gives its total. The last turns `starts` into the totals before each block.
template <int Threads, class Join = plus>
__device__ void scan_blocks(const gate& g, int64_t own, int64_t* starts,
                            const count_targets& publish, Join join = {}) {
  if (gridDim.x == 1) {
    if (thread() == 0) {
      starts[0] = 0;
      publish(own);
    }
    return;
  }
  if (thread() == 0) starts[blockIdx.x] = own;
  if (!is_last_block(g)) return;
  constexpr int each = 8;
  int64_t total = 0;
  for (unsigned first = threadIdx.x * each; first - threadIdx.x * each < gridDim.x;
       first += Threads * each) {
    int64_t own_totals[each];
#pragma unroll
    for (int b = 0; b < each; ++b)
      own_totals[b] = first + b < gridDim.x ? __ldcg(starts + first + b) : 0;
    int64_t sum = 0;
#pragma unroll
    for (const int64_t more : own_totals) sum = join(sum, more);
    int64_t running = join(total, block_prefix<Threads>(sum, sum, join));
    total = join(total, sum);
#pragma unroll
    for (int b = 0; b < each; ++b) {
      if (first + b < gridDim.x) starts[first + b] = running;
      running = join(running, own_totals[b]);
    }
    __syncthreads();
  }
  if (thread() == 0) publish(total);
}

}  // namespace idx::detail::gpu
