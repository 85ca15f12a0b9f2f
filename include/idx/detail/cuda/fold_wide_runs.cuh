// The kernel that folds runs of wide contiguous rows which are not aligned alike.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "fold_runs.cuh"

namespace idx::detail::gpu {

// Starts to copy up to 16 bytes, both ends aligned, into shared memory.
__device__ __forceinline__ void copy_ahead(byte* to, const byte* from, int bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                   static_cast<uint32_t>(__cvta_generic_to_shared(to))),
               "l"(from), "r"(lesser(bytes, 16))
               : "memory");
#else
  if (bytes >= 16) return store(to, load<uint4>(from));
#pragma unroll 1
  for (int b = 0; b < bytes; ++b) to[b] = from[b];
#endif
}

// A warp folds a piece of one run's rows. They pass through shared memory in aligned packs, since a
// narrow load would hold a whole register while it is in flight.
template <class Fold>
struct fold_wide_runs : run_operands<Fold> {
  using value = typename Fold::value;
  using source = typename Fold::source;
  using state = typename Fold::state;
  using run_operands<Fold>::target;
  static constexpr int threads = 128;
  static constexpr int resident_threads = 1024;
  static constexpr int warps = threads / warp_size;
  static constexpr int depth = 6;  // rows in flight
  static constexpr int columns =
      lesser<int>(31 / sizeof(source), 60 / greater<size_t>(sizeof(state), 4));
  static constexpr int most_columns = columns * warp_size;
  static constexpr int packs =
      (most_columns * sizeof(source) + 15) / (16 * warp_size) + 1;  // a lane
  static constexpr int row_bytes = 16 * packs * warp_size;

  splitter pieces;
  int piece_columns;

  __device__ void operator()() const {
    int64_t number = block() * warps + __shfl_sync(all_lanes, warp(), 0);
    const int64_t first = pieces.split_any(number) * piece_columns;
    if (number >= this->runs.size()) return;
    const slot_run r = this->runs.get(static_cast<uint32_t>(number), target.earlier);
    if (r.key == dropped || (r.length == 0 && !this->fills)) return;
    const int width = lesser(piece_columns, left_of(target.width, first));
    const int own = (width - lane() + warp_size - 1) / warp_size;  // columns
    byte* to = afresh(target.row(r.key) + (target.first_column + first + lane()) * size_of<value>);
    if (r.length == 0) {
#pragma unroll 1
      for (int k = 0; k < own; ++k) store(to + k * warp_size * sizeof(value), this->filling);
      return;
    }

    state totals[columns];
    fold_run(r, this->dense + (target.first_column + first) * size_of<source>, width, to, own,
             totals);
    if (!r.opens || !r.closes) {
      state* partials = &target.partial(0, r.start, r.opens, first + lane());
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        if (k < own) partials[k * warp_size] = totals[k];
      }
      return;
    }
    // Each branch compiles to its own half of `finish`.
    const auto finish = [&] {
#pragma unroll
      for (int k = 0; k < columns; ++k) {
        const value result = target.fold.finish(totals[k], r.length);
        if (k < own) store(to + k * warp_size * sizeof(value), result);
      }
    };
    if (target.fold.rule.needs_count()) return finish();
    finish();
  }

 private:
  // Each of the first lanes finds one row.
  [[nodiscard]] __device__ static int position_of(const slot_run& r, int done) {
    const uint32_t place = r.start + lesser(done + lesser(lane(), depth - 1), r.length - 1);
    return static_cast<int>(r.sources != nullptr ? __ldg(r.sources + place) : place);
  }

  // Columns past the lane's own hold nothing.
  __device__ __forceinline__ void fold_run(const slot_run& r, const byte* from, int width,
                                           const byte* old, int own,
                                           state (&totals)[columns]) const {
    __shared__ __align__(16) byte of_warps[warps][depth][row_bytes];
    auto& staged = of_warps[warp()];
    const Fold& fold = target.fold;
    const bool seeded = r.opens && fold.include_self;
    int position = position_of(r, 0);
    in_flight<value, columns, false> seeds;
#pragma unroll
    for (int k = 0; k < columns; ++k) {
      if (seeded && k < own) seeds.load_one(k, old + k * warp_size * sizeof(value));
    }
    int done = 0;
    const byte* row = nullptr;
    const auto stage = [&] {
      row = stepped(from, position, static_cast<int>(this->positions.stride(0)));
      const int rows = lesser(r.length - done, depth);
#pragma unroll 1
      for (int d = 0; d < rows; ++d) {
        const byte* start = of_lane(row, d);
        const int at = 16 * lane() - static_cast<int>(address_of(start) % 16);
#pragma unroll
        for (int p = 0; p < 16 * packs * warp_size; p += 16 * warp_size) {
          const int left = width * static_cast<int>(sizeof(source)) - at - p;
          if (left > 0) copy_ahead(staged[d] + 16 * lane() + p, start + at + p, left);
        }
      }
      __pipeline_commit();
      position = position_of(r, done + depth);
      __pipeline_wait_prior(0);
      __syncwarp();
    };
    const auto join = [&](int d, bool starts) {
      const byte* items =
          staged[d] + of_lane(static_cast<int>(address_of(row) % 16), d) + lane() * sizeof(source);
      const auto all = [&](auto take) {
#pragma unroll
        for (int k = 0; k < columns; ++k) {
          if (Fold::opaque && k >= own) continue;
          const state more = take(load<source>(items + k * warp_size * sizeof(source)));
          totals[k] = starts ? more : fold.join(totals[k], more);
        }
      };
      if constexpr (Fold::has_weights) {
        all([&, weight = fold.weights[r.start + done + d]](const source& x) {
          return fold.take_weighted(x, weight);
        });
      } else {
        with_take(fold, all);
      }
    };

    stage();
    if (seeded) {
#pragma unroll
      for (int k = 0; k < columns; ++k) totals[k] = fold.seed(seeds[k]);
    } else {
      join(0, true);
    }
#pragma unroll 1
    for (int d = seeded ? 0 : 1; done + d < r.length; ++d) {
      if (d == depth) {
        done += depth;
        d = 0;
        __syncwarp();
        stage();
      }
      join(d, false);
    }
  }
};

}  // namespace idx::detail::gpu
