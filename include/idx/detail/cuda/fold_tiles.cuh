// Ordered reduction of single elements, whose values have been grouped with their keys.
#pragma once

#include "runs.cuh"

namespace idx::detail::gpu {

template <class Fold>
concept carries_values = !Fold::is_computed && std::has_single_bit(sizeof(typename Fold::source)) &&
                         sizeof(typename Fold::source) <= 8 && sizeof(typename Fold::state) <= 16;

template <class Fold>
using carried_word =
    std::conditional_t<sizeof(typename Fold::source) == 16, uint4,
                       unsigned_of<greater<size_t>(sizeof(typename Fold::source), 4)>>;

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

// A block takes a tile of the grouped values into shared memory, and a thread folds each run.
template <class Fold>
struct fold_tiles {
  static constexpr int threads = tile_runs::threads;
  using word = carried_word<Fold>;
  using value = typename Fold::value;
  fold_target<Fold> target;
  grouped_list list;
  upper_lists upper;

  // Keeps long runs off each other's banks.
  __device__ static constexpr unsigned spread(unsigned place) { return place + place / run_length; }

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

}  // namespace idx::detail::gpu
