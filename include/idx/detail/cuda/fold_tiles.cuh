// Ordered reduction of single elements, whose values have been grouped with their keys.
#pragma once

#include "runs.cuh"

namespace idx::detail::gpu {

template <class Fold>
concept carries_values = std::has_single_bit(sizeof(typename Fold::source)) &&
                         sizeof(typename Fold::source) <= 8 && sizeof(typename Fold::state) <= 16;

template <class Fold>
using carried_word = std::conditional_t<sizeof(typename Fold::source) == 8, uint64_t, uint32_t>;

template <class Fold>
__device__ typename Fold::state take_carried(const Fold& fold, carried_word<Fold> word) {
  using source = typename Fold::source;
  return fold.take(bit_cast<source>(static_cast<unsigned_of<sizeof(source)>>(word)));
}

// A block takes a tile of the grouped values into shared memory, and a thread folds each run.
template <class Fold>
struct fold_tiles {
  static constexpr int threads = tile_runs::threads;
  using word = carried_word<Fold>;
  using value = typename Fold::value;
  fold_target<Fold> target;
  grouped_list list;
  upper_lists upper;

  // Keeps runs of equal length off each other's banks.
  __device__ static constexpr unsigned spread(unsigned place) { return place + place / warp_size; }

  __device__ void operator()() const {
    const int64_t begin = block() * tile_runs::tile;
    if (list.found->balanced || begin >= list.found->size || target.earlier.is_shut()) return;
    __shared__ word values[spread(tile_runs::view)];
    const uint32_t* keys = list.keys;
    const int left = left_of(list.found->size, begin + thread());
    if (thread() * (tile_runs::each - 1) < left)
      prefetch(keys + begin + thread() * tile_runs::each);
    word* own = values + spread(thread());
    list.carried().template read<word, tile_runs::each, threads>(
        begin + thread(), left, [&](int i, word loaded) { own[spread(i * threads)] = loaded; });
    const tile_runs runs{keys, list.found->size};
    const Fold& fold = target.fold;
    for (int candidate = thread(); candidate < runs.candidates(); candidate += threads) {
      uint32_t slot_start = 0;
      const run r = runs.get(candidate, slot_start);
      if (r.length == 0) continue;
      const uint32_t key = keys[r.start];
      byte* element = target.row(key);
      const int first = static_cast<int>(r.start - begin);
      auto total = take_carried(fold, values[spread(first)]);
      if (r.opens && fold.include_self) total = fold.join(fold.seed(load<value>(element)), total);
#pragma unroll 4
      for (int i = first + 1; i < first + r.length; ++i)
        total = fold.join(total, take_carried(fold, values[spread(i)]));
      if (r.opens && r.closes) {
        store(element, fold.finish(total, r.length));
      } else {
        target.partial(0, r.start, r.opens, 0) = total;
        upper.note(r, key, slot_start);
      }
    }
  }
};

}  // namespace idx::detail::gpu
