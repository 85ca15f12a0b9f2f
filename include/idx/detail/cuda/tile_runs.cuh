// Finds the runs in a tile of a grouped list.
#pragma once

#include "runs.cuh"

namespace idx::detail::gpu {

// How many steps back from `place` have its key. A warp probes back by powers of two, and then cuts
// the last gap in 32 until none is left.
template <class KeyAt>
__device__ __forceinline__ uint32_t steps_alike(uint32_t place, uint32_t key, KeyAt key_at) {
  const auto lanes_alike = [&](uint64_t back) {
    return __popc(__ballot_sync(
        all_lanes, back <= place && key_at(static_cast<uint32_t>(place - back)) == key));
  };
  const int doublings = lanes_alike(uint64_t{1} << lane());
  uint64_t back = (uint64_t{1} << doublings) / 2;
  for (uint64_t gap = back; gap > 1;) {
    gap = (gap + warp_size - 1) / warp_size;
    back += gap * lanes_alike(back + gap * (lane() + 1));
  }
  return static_cast<uint32_t>(back);
}

// The runs that start in one block's tile. The block looks one run further, to see where they end.
template <int Tile>
class tile_runs {
 public:
  static constexpr int threads = 256;
  static constexpr int view = Tile + run_length;
  static constexpr int each = (view + threads - 1) / threads;

  // The places that the block sees of a list.
  __device__ static int in_view(uint32_t size) {
    return static_cast<int>(lesser<uint32_t>(size - blockIdx.x * Tile, view));
  }

  // All threads of the block take part. `keys` are those in view, and thread 0 gives the place at
  // which the first one's slot starts.
  __device__ __forceinline__ tile_runs(const uint32_t* keys, int size, uint32_t start_of_first) {
    __shared__ uint16_t heads[view + 1];
    __shared__ uint32_t first_start;
    heads_ = heads;
    const int own = thread() * each;
    unsigned flags =
        own < size ? changes(keys + own, own == 0 ? dropped : keys[own - 1], size - own) : 0;
    if (thread() == 0) first_start = start_of_first;
    for (int at = block_prefix<threads>(__popc(flags), slots_); flags != 0; flags &= flags - 1) {
      heads[at++] = static_cast<uint16_t>(own + __ffs(static_cast<int>(flags)) - 1);
    }
    if (thread() == 0) heads[slots_] = static_cast<uint16_t>(size);
    __syncthreads();
    first_start_ = first_start;
  }

  // Candidates: one run that follows another in each 256 places, then the run that opens each slot.
  [[nodiscard]] __device__ int candidates() const { return followers + slots_; }

  __device__ run get(int candidate, uint32_t& slot_start) const {
    const uint32_t begin = blockIdx.x * Tile;
    const bool opens = candidate >= followers;
    const int slot = opens ? candidate - followers : slot_at(candidate * run_length);
    slot_start = slot == 0 ? first_start_ : begin + heads_[slot];
    int start = heads_[slot];
    if (!opens)
      start = candidate * run_length + static_cast<int>((slot_start - begin) % run_length);
    const int left = heads_[slot + 1] - start;
    const bool exists = start < Tile && left > 0 && opens == (begin + start == slot_start);
    return {begin + start, exists ? lesser<int>(left, run_length) : 0, opens, left <= run_length};
  }

 private:
  static constexpr int followers = (Tile + run_length - 1) / run_length;

  // A bit for each of a thread's keys that differs from the one before.
  __device__ __forceinline__ static unsigned changes(const uint32_t* keys, uint32_t previous,
                                                     int left) {
    constexpr int together = each % 4 == 0 ? 4 : 1;
    unsigned flags = 0;
    if (left < each) {
#pragma unroll 1
      for (int i = 0; i < left; previous = keys[i++]) flags |= keys[i] != previous ? 1U << i : 0;
      return flags;
    }
#pragma unroll
    for (int p = 0; p < each; p += together) {
      const auto some = load_pack<uint32_t, together>(reinterpret_cast<const byte*>(keys + p));
#pragma unroll
      for (int i = 0; i < together; ++i) {
        if (some.item[i] != previous) flags |= 1U << (p + i);
        previous = some.item[i];
      }
    }
    return flags;
  }

  [[nodiscard]] __device__ int slot_at(int place) const {
    int low = 0;
    for (int high = slots_; high - low > 1;) {
      const int middle = (low + high) / 2;
      (heads_[middle] <= place ? low : high) = middle;
    }
    return low;
  }

  int slots_ = 0;
  uint32_t first_start_ = 0;
  const uint16_t* heads_ = nullptr;
};

}  // namespace idx::detail::gpu
