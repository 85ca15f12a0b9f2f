// Ordered reduction of rows of a few words, such as points, by the block that owns their slots.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "fold_owned.cuh"
#include "row_fold.cuh"

namespace idx::detail::gpu {

inline constexpr int most_owned_columns = 4;

template <class Fold>
concept has_word_elements = !Fold::is_computed && built_in_number<typename Fold::source> &&
                            sizeof(typename Fold::source) == 4 && sizeof(typename Fold::state) == 4;

// The payloads are positions, and the block fetches each one's row to its sorted place. All blocks
// pass through the source together, so a line stays in L2 until its other rows have been read too.
template <class Fold>
struct fold_owned_rows : slot_owner<uint32_t> {
  using together = row_fold<Fold, most_owned_columns>;
  static constexpr int turns = 4;
  static constexpr int tile_rows = 11;  // a thread
  static constexpr int tile_bytes = 4 * most_owned_columns * tile_rows * threads;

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
      sort_next_tile<tile_rows>(next, left, [&](const auto& held, const auto& places) {
// A warp's positions follow those of the warp before, so turns keep the block's in order.
#pragma unroll 1
        for (int turn = 0; turn < turns; ++turn) {
          if (warp() * turns / (threads / warp_size) == turn) fetch_rows(held, places, width);
          if (turn + 1 < turns) __syncthreads();
        }
      });
#pragma unroll
      for (int s = 0; s < each; ++s) {
        if (s * threads >= slots) continue;
        const uint16_t* start = starts() + thread() + s * threads;
        continue_fold(fold, dynamic_shared<uint4>() + start[0], start[1] - start[0], counts[s],
                      totals[s], finished[s]);
        counts[s] += start[1] - start[0];
      }
      __syncthreads();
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
  // Four lanes share a row. Columns past the width are zeros.
  __device__ __forceinline__ void fetch_rows(const entry<uint32_t> (&held)[rows],
                                             const uint32_t (&places)[tile_rows], int width) const {
    const int column = lane() % most_owned_columns;
    const byte* from = afresh(dense + column * target.columns.stride(0, row_geometry::in_dense));
#pragma unroll 1
    for (int owner = lane() / most_owned_columns; owner < warp_size;
         owner += warp_size / most_owned_columns) {
#pragma unroll
      for (int row = 0; row < tile_rows; ++row) {
        const uint32_t place = __shfl_sync(all_lanes, places[row], owner);
        const uint32_t position = __shfl_sync(all_lanes, held[row].payload(), owner);
        if (place >= tile_ranking::nowhere) continue;
        uint32_t* to = dynamic_shared<uint32_t>() + place * most_owned_columns + column;
        if (column < width) {
          __pipeline_memcpy_async(to, stepped(from, position, stride), 4);
        } else {
          *to = 0;
        }
      }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }
};

template <class Fold>
bool can_own_rows(const context& c, const addressing& a, const fold_target<Fold>& target) {
  return has_word_elements<Fold> && a.columns() <= most_owned_columns && target.columns.rank == 1 &&
         a.outer.size == 1 && is_even(a.positions) && is_narrow(a.positions.size) &&
         tile_ranking::is_roomy(c.device()) && grouping<uint32_t>::can_own_bins(c, a.slots.size);
}

}  // namespace idx::detail::gpu
