// Ordered reduction of rows of a few words, such as points, by the block that owns their slots.
#pragma once

#include "fold_owned.cuh"
#include "row_fold.cuh"

namespace idx::detail::gpu {

inline constexpr int most_owned_columns = 4;

template <class Fold>
concept has_word_elements = !Fold::is_computed && built_in_number<typename Fold::source> &&
                            sizeof(typename Fold::source) == 4 && sizeof(typename Fold::state) == 4;

// The payloads are positions, and the block fetches their rows for part of a tile at a time. All
// blocks pass through the source together, so a line stays in L2 until its other rows have been
// read too.
template <class Fold>
struct fold_owned_rows : slot_owner<uint32_t> {
  using together = row_fold<Fold, most_owned_columns>;
  static constexpr int part = tile / 2;
  static constexpr int tile_bytes = 4 * (tile + most_owned_columns * part);

  fold_target<Fold> target;
  const byte* dense;
  int stride;  // of the positions

  __device__ void operator()() const {
    bin_start next{};
    uint32_t left = find_share(target.earlier, next);
    if (left == 0) return;
    const together fold{target.fold};
    const uint32_t own_key = first_key() + thread();
    const int slots = lesser(slots_each - thread(), left_of(target.slots.size, own_key));
    const auto width = static_cast<int>(target.width);
    const int64_t spacing = target.columns.stride(0, row_geometry::in_table);
    typename together::state totals[each] = {};
    finished_runs<together> finished[each];
    uint32_t counts[each] = {};
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (s * threads >= slots || !fold.include_self) continue;
      const byte* row = target.row(own_key + s * threads);
      totals[s] = fold.by_column([&](int c) {
        return target.fold.seed(load<typename Fold::value>(row + lesser(c, width - 1) * spacing));
      });
    }
    while (left > 0) {
      const int size = sort_next_tile(next, left);
#pragma unroll 1
      for (int begin = 0; begin < size; begin += part) {
        fetch_rows(begin, lesser<int>(size - begin, part), width);
#pragma unroll
        for (int s = 0; s < each; ++s) {
          if (s * threads >= slots) continue;
          const uint16_t* start = starts() + thread() + s * threads;
          const int from = greater<int>(start[0] - begin, 0);
          const int count = greater(lesser<int>(start[1] - begin, part) - from, 0);
          continue_fold(fold, fetched() + from, count, counts[s], totals[s], finished[s]);
          counts[s] += count;
        }
        __syncthreads();
      }
    }
#pragma unroll
    for (int s = 0; s < each; ++s) {
      if (counts[s] == 0) continue;
      const auto total = end_fold(fold, counts[s], totals[s], finished[s]);
      byte* row = target.row(own_key + s * threads);
#pragma unroll
      for (int c = 0; c < most_owned_columns; ++c) {
        if (c < width) store(row + c * spacing, target.fold.finish(total.item[c], counts[s]));
      }
    }
  }

 private:
  __device__ static uint4* fetched() { return dynamic_shared<uint4>(4 * tile); }

  // Four lanes take a row. Those past its width give zeros.
  __device__ __forceinline__ void fetch_rows(int begin, int size, int width) const {
    constexpr int step = threads / most_owned_columns;
    constexpr int batch = part / step / 2;
    const int column = thread() % most_owned_columns;
    const byte* from = afresh(dense + column * target.columns.stride(0, row_geometry::in_dense));
#pragma unroll 1
    for (int first = thread() / most_owned_columns; first < size; first += batch * step) {
      const uint32_t* positions = dynamic_shared<uint32_t>() + begin + first;
      const int left = column < width ? size - first : 0;
      uint32_t words[batch] = {};
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (i * step < left)
          words[i] = load<uint32_t>(stepped(from, static_cast<int>(positions[i * step]), stride));
      }
#pragma unroll
      for (int i = 0; i < batch; ++i)
        reinterpret_cast<uint32_t*>(fetched() + first + i * step)[column] = words[i];
    }
    __syncthreads();
  }
};

template <class Fold>
bool can_own_rows(const context& c, const addressing& a, const fold_target<Fold>& target) {
  return has_word_elements<Fold> && a.columns() <= most_owned_columns && target.columns.rank == 1 &&
         a.outer.size == 1 && is_even(a.positions) && is_narrow(a.positions.size) &&
         tile_ranking::is_roomy(c.device()) && grouping<uint32_t>::can_own_bins(c, a.slots.size);
}

}  // namespace idx::detail::gpu
