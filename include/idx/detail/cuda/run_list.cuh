// Where the threads that fold rows find their runs: in a list, or from the offsets of groups.
#pragma once

#include "tile_runs.cuh"

namespace idx::detail::gpu {

// Long runs fill the list from its front, and short ones from its back.
struct run_list {
  struct alignas(8) record {
    uint32_t start;
    uint16_t length;
    bool opens;
    bool closes;
  };
  record* records;
  uint32_t capacity;

  __device__ void set(uint32_t place, const run& r) const {
    records[place] = {r.start, static_cast<uint16_t>(r.length), r.opens, r.closes};
  }

  [[nodiscard]] __device__ run get(uint32_t number, const verdicts& found) const {
    const uint32_t long_runs = found.long_runs;
    if (number >= long_runs + found.short_runs) return {};
    const auto r = bit_cast<record>(reinterpret_cast<const uint2*>(
        records)[number < long_runs ? number : capacity - 1 - (number - long_runs)]);
    return {r.start, r.length, r.opens, r.closes};
  }
};

struct list_runs {
  static constexpr int tile = 3840;
  static constexpr int threads = tile_runs<tile>::threads;
  grouped_list list;
  run_list out;
  upper_lists upper;
  gate earlier;

  __device__ void operator()() const {
    if (earlier.is_shut() || list.found->balanced || block() * tile >= list.found->size) return;
    const uint32_t* keys = list.keys;
    const uint32_t begin = blockIdx.x * tile;
    const uint32_t back =
        warp() == 0 ? steps_alike(begin, keys[begin], [&](uint32_t place) { return keys[place]; })
                    : 0;
    const tile_runs<tile> runs{keys + begin, tile_runs<tile>::in_view(list.found->size),
                               begin - back};
    for (int first = warp() * warp_size; first < runs.candidates(); first += threads) {
      uint32_t slot_start = 0;
      const run r =
          first + lane() < runs.candidates() ? runs.get(first + lane(), slot_start) : run{};
      const bool is_long = r.length >= tuning::long_run;
      const uint32_t front = reserve(&upper.found->long_runs, is_long);
      const uint32_t rear = reserve(&upper.found->short_runs, !is_long && r.length > 0);
      if (r.length == 0) continue;
      out.set(is_long ? front : out.capacity - 1 - rear, r);
      if (!r.opens || !r.closes) upper.note(r, keys[r.start], slot_start);
    }
  }

  // One atomic for the warp, which keeps its runs together and in order.
  __device__ static uint32_t reserve(uint32_t* counter, bool wanted) {
    const unsigned lanes = __ballot_sync(all_lanes, wanted);
    const uint32_t first = lane() == 0 && lanes != 0 ? atomicAdd(counter, __popc(lanes)) : 0;
    return __shfl_sync(all_lanes, first, 0) + __popc(lanes & earlier_lanes());
  }
};

// A run of no length that opens its slot stands for an empty group.
struct slot_run : run {
  uint32_t key = dropped;
  const uint32_t* sources = nullptr;  // by place; null if each place takes its own position
};

// Numbers the runs of a call, the long ones first. Some numbers have none.
class run_finder {
 public:
  static run_finder listed(const grouped_list& list, const run_list& runs) {
    return {kind::listed, runs.capacity, list, runs, {}, nullptr};
  }

  // Each position is a run of its own.
  static run_finder single(const uint32_t* keys, int64_t size) {
    return {kind::single, size, {nullptr, keys, nullptr}, {}, {}, nullptr};
  }

  // A long run is found by one of a row of evenly spaced probes. The even ones come first, since
  // each whole run holds exactly one of those, and so keeps a warp full. Only a group's last run
  // can be short.
  static run_finder in_groups(const group_list& groups, const int32_t* sources) {
    return {kind::in_groups, probes(groups) + groups.groups, {}, {}, groups, sources};
  }

  [[nodiscard]] IDX_HOST_DEVICE int64_t size() const { return size_; }

  [[nodiscard]] __device__ __forceinline__ slot_run get(uint32_t number,
                                                        const gate& earlier) const {
    if (kind_ == kind::listed) {
      const run r = runs_.get(number, *list_.found);
      if (r.length == 0) return {};
      return {r, list_.keys[r.start], list_.found->sorted ? nullptr : list_.positions};
    }
    if (earlier.is_shut()) return {};
    if (kind_ == kind::single) return {{number, 1, true, true}, list_.keys[number]};
    const auto tails = static_cast<uint32_t>(probes(groups_));
    const bool probing = number < tails;
    const bool odd = 2 * number >= tails;
    const auto probe =
        static_cast<int32_t>((odd ? 2 * number - (tails + 1) / 2 * 2 + 1 : 2 * number) * spacing);
    if (probing && !groups_.covers(probe)) return {};
    const uint32_t group = probing ? groups_.group_at(probe) : number - tails;
    const int32_t begin = groups_.offsets[group];
    const int32_t end = groups_.offsets[group + 1];
    const int32_t start = begin + (greater((probing ? probe : end - 1) - begin, 0) & -run_length);
    const int length = lesser<int>(end - start, run_length);
    const bool has_even = probe - start >= spacing || start + length - probe > spacing;
    if (probing ? length < spacing || (odd && has_even) : length >= spacing) return {};
    return {{static_cast<uint32_t>(start), length, start == begin, start + length == end},
            group,
            reinterpret_cast<const uint32_t*>(sources_)};
  }

 private:
  enum class kind : uint8_t { listed, single, in_groups };
  static constexpr int spacing = run_length / 2;

  run_finder(kind how, int64_t size, const grouped_list& list, const run_list& runs,
             const group_list& groups, const int32_t* sources)
      : kind_{how}, size_{size}, list_{list}, runs_{runs}, groups_{groups}, sources_{sources} {}

  IDX_INLINE static int64_t probes(const group_list& groups) {
    return (static_cast<uint32_t>(groups.size) + spacing - 1) / spacing;
  }

  kind kind_;
  int64_t size_;
  grouped_list list_;
  run_list runs_;
  group_list groups_;
  const int32_t* sources_;
};

}  // namespace idx::detail::gpu
