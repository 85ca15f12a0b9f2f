// Ordered reduction of single elements, whose values have been grouped with their keys.
#pragma once

#include "tile_runs.cuh"

namespace idx::detail::gpu {

template <class Fold>
concept carries_values = !Fold::is_computed && std::has_single_bit(sizeof(typename Fold::source)) &&
                         sizeof(typename Fold::source) <= 8 && sizeof(typename Fold::state) <= 16;

template <class Fold>
using carried_word = std::conditional_t<sizeof(typename Fold::source) <= 4, uint32_t, uint64_t>;

template <class Fold>
__device__ typename Fold::source carried_value(carried_word<Fold> word) {
  using source = typename Fold::source;
  if constexpr (sizeof(source) < sizeof(word)) {
    return bit_cast<source>(static_cast<unsigned_of<sizeof(source)>>(word));
  } else {
    return bit_cast<source>(word);
  }
}

// Joins `count` values from shared memory to a total.
template <class Fold>
__device__ __forceinline__ void fold_carried(const Fold& fold, typename Fold::state& total,
                                             const carried_word<Fold>* values, int count) {
  with_take(fold, [&](auto take) {
    const carried_word<Fold>* end = values + count;
#pragma unroll 1
    for (; values + 4 <= end; values += 4) {
#pragma unroll
      for (int i = 0; i < 4; ++i) total = fold.join(total, take(carried_value<Fold>(values[i])));
    }
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      if (i < count % 4) total = fold.join(total, take(carried_value<Fold>(values[i])));
    }
  });
}

// Each of a block's warps reads one stretch of its tile, which starts at a signpost.
template <class Payload>
inline constexpr int fold_tile = (8 * entry<Payload>::rows * warp_size - run_length) /
                                 piece_index::spacing * piece_index::spacing;

// A warp finds where the slot starts that holds a tile's first place. The search takes many reads
// in a row, for which no block should wait.
template <class Payload>
struct find_slot_starts {
  static constexpr int threads = 256;
  static constexpr int warps = threads / warp_size;
  static constexpr int shared_bytes =
      warps * piece_reader<Payload>::warp_bytes(tile_share::least_rows);
  scattered_order<Payload> order;
  uint32_t* starts;

  __device__ void operator()() const {
    constexpr int spacing = piece_index::spacing;
    const uint32_t tile = blockIdx.x * warps + warp();
    if (order.found().balanced || tile * fold_tile<Payload> >= order.found().size) return;
    uint32_t post = tile * (fold_tile<Payload> / spacing);
    const uint32_t key = order.key_at_signpost(post);
    post -=
        steps_alike(post, key, [&](uint32_t earlier) { return order.key_at_signpost(earlier); });
    uint32_t start = post * spacing;
    if (post > 0) {
      entry<Payload> before[tile_share::least_rows];
      order.read(start - spacing, spacing, before);
#pragma unroll
      for (const entry<Payload>& one : before)
        start -= __popc(__ballot_sync(all_lanes, one.key == key));
    }
    if (lane() == 0) starts[tile] = start;
  }
};

// A block collects a tile of the grouped values in shared memory, and a thread folds each run.
template <class Fold>
struct fold_tiles {
  using word = carried_word<Fold>;
  using value = typename Fold::value;
  static constexpr int tile = fold_tile<word>;
  static constexpr int threads = tile_runs<tile>::threads;
  static constexpr int resident_threads = 1280;
  static constexpr int rows = entry<word>::rows;

  // Keeps long runs off each other's banks.
  IDX_INLINE static constexpr unsigned spread(unsigned place) { return place + place / run_length; }
  static constexpr int key_bytes = 4 * rows * threads;
  static constexpr int shared_bytes = key_bytes + sizeof(word) * spread(rows * threads);

  fold_target<Fold> target;
  scattered_order<word> order;
  const uint32_t* slot_starts;
  upper_lists upper;

  __device__ void operator()() const {
    const uint32_t begin = blockIdx.x * tile;
    if (order.found().balanced || begin >= order.found().size || target.earlier.is_shut()) return;
    const uint32_t start_of_first = slot_starts[block()];
    const int size = tile_runs<tile>::in_view(order.found().size);
    const int own = __shfl_sync(all_lanes, warp() * rows * warp_size, 0);
    entry<word> held[rows];
    order.read(begin + own, lesser(size - own, rows * warp_size), held);
    __syncthreads();
    auto* keys = dynamic_shared<uint32_t>();
    word* values = dynamic_shared<word>(key_bytes);
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      keys[own + lane() + row * warp_size] = held[row].key;
      values[spread(own + row * warp_size) + lane()] = held[row].payload();
    }
    __syncthreads();
    const tile_runs<tile> runs{keys, size, start_of_first};
    const Fold& fold = target.fold;
    for (int candidate = thread(); candidate < runs.candidates(); candidate += threads) {
      uint32_t slot_start = 0;
      const run r = runs.get(candidate, slot_start);
      if (r.length == 0) continue;
      const int first = static_cast<int>(r.start - begin);
      const uint32_t key = keys[first];
      byte* element = target.row(key);
      auto total = fold.take(carried_value<Fold>(values[spread(first)]));
      if (r.opens && fold.include_self) total = fold.join(fold.seed(load<value>(element)), total);
      const int next = first + 1;
      const int before_gap = lesser<int>(r.length - 1, run_length - next % run_length);
#pragma unroll 1
      for (int done = 0, part = before_gap; part > 0; done += part, part = r.length - 1 - done) {
        fold_carried(fold, total, values + spread(next + done), part);
      }
      if (r.opens && r.closes) {
        store(element, fold.finish(total, r.length));
      } else {
        target.partial(0, r.start, r.opens, 0) = total;
        upper.note(r, key, slot_start);
      }
    }
  }
};

// `starts` has a place for each tile.
template <device_call C, class Fold>
void fold_order(C& c, const fold_target<Fold>& target,
                const scattered_order<carried_word<Fold>>& order, const upper_lists& upper,
                uint32_t* starts, int64_t tiles) {
  using search = find_slot_starts<carried_word<Fold>>;
  using body = fold_tiles<Fold>;

  c.launch(search{order, starts}, divide_up(tiles, search::warps), search::shared_bytes);
  c.launch(body{target, order, starts, upper}, tiles, body::shared_bytes);
}

}  // namespace idx::detail::gpu
