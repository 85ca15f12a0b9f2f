// The kernels that find the groups' tops and totals. A group that is one run gets both at once, so
// its rows come from memory only once.
#pragma once

#include "../softmax_job.hpp"
#include "runs.cuh"

namespace idx::detail::gpu {

template <class T, int Lanes>
struct alignas(lesser<size_t>(Lanes * sizeof(T), 16)) neighbours {
  T of[Lanes];
};

// Lists the runs of the groups that are too long for one thread, in any order.
struct list_long_runs {
  static constexpr int threads = 256;
  struct alignas(8) record {
    int32_t group;
    int32_t start;
  };

  group_list list;
  gate earlier;
  uint32_t* tops;  // set to all ones for a group of several runs
  int64_t words_a_group;
  record* records = nullptr;
  uint32_t* size = nullptr;  // from zero

  __device__ void operator()() const {
    if (earlier.is_shut()) return;
    const int64_t group = block() * threads + thread();
    const int32_t begin = group < list.groups ? list.offsets[group] : 0;
    const int32_t rows = group < list.groups ? list.offsets[group + 1] - begin : 0;
    const int runs = rows > tuning::most_rows_a_thread ? (rows - 1) / run_length + 1 : 0;
    uint32_t all = 0;
    uint32_t place = warp_prefix<uint32_t>(runs, all);
    place += of_lane(lane() == 0 && all > 0 ? atomicAdd(size, all) : 0, 0);
    if (runs == 1) records[place] = {static_cast<int32_t>(group), begin};
#pragma unroll 1
    for (unsigned left = __ballot_sync(all_lanes, runs > 1); left != 0; left &= left - 1) {
      const int owner = __ffs(static_cast<int>(left)) - 1;
      const auto theirs = static_cast<int32_t>(group - lane() + owner);
      const int32_t their_begin = of_lane(begin, owner);
      const int their_runs = of_lane(runs, owner);
      record* first = records + of_lane(place, owner);
#pragma unroll 1
      for (int r = lane(); r < their_runs; r += warp_size)
        first[r] = {theirs, their_begin + r * run_length};
#pragma unroll 1
      for (int64_t w = lane(); w < words_a_group; w += warp_size)
        tops[theirs * words_a_group + w] = ~0U;
    }
  }
};

// Bits are ordered as signed numbers where a float is positive, and the other way if negative.
// All ones is below every value.
template <real_float F>
__device__ void raise_atomically(F& top, F value) {
  using word = atomic_word<sizeof(F)>;
  using signed_word = std::make_signed_t<word>;
  if (const auto bits = bit_cast<signed_word>(value); bits >= 0) {
    atomicMax(reinterpret_cast<signed_word*>(&top), bits);
  } else {
    atomicMin(reinterpret_cast<word*>(&top), static_cast<word>(bits));
  }
}

// A thread reads `Lanes` neighbouring columns of a few rows at a time. It settles a short group by
// itself, and then its warp takes a few columns of listed runs. The first job is bound by
// arithmetic and the second by memory, so they share a launch.
//
// A group of several runs gets only its top here, and its total from a second launch.
template <class T, int Lanes>
struct settle_groups {
  using wide = accumulator_t<T>;
  using sum = decltype(fold_of_totals<wide>());
  using wides = neighbours<wide, Lanes>;
  static constexpr int threads = 128;
  static constexpr int warps = threads / warp_size;
  static constexpr int resident_threads = sizeof(wides) > 16 ? 768 : 1152;
  static constexpr int most_team = 8;

  fold_target<sum> totals;
  wide* tops;  // laid out as the totals are
  const byte* x;
  list_long_runs listed;
  bool writes_empty;  // a softmax never reads the values of an empty group
  splitter packs = splitter::of(totals.width / Lanes);  // of a row
  splitter pieces =
      splitter::of(divide_up(packs.by.value, most_team));  // of a row, one for each warp
  int team = static_cast<int>(divide_up(packs.by.value, pieces.by.value));  // lanes a row
  int teams = warp_size / team;
  bool finds_tops = true;
  keyed_extreme_rule<wide> highest = fold_of_tops<T>().rule;
  fusion_barrier barrier = {};

  __device__ void operator()() const {
    if (totals.earlier.is_shut()) return;
    const int64_t tasks = *listed.size * pieces.by.value;
    if (finds_tops) settle_short_group();
    __syncwarp();
    const int32_t* offsets = listed.list.offsets;
#pragma unroll 1
    for (int64_t task = block() * warps + __shfl_sync(all_lanes, warp(), 0); task < tasks;
         task += int64_t{gridDim.x} * warps) {
      int64_t number = task;
      const int64_t first_column = pieces.split_any(number) * team * Lanes;
      const auto [group, start] = listed.records[number];
      const int left = offsets[group + 1] - start;
      const run r{static_cast<uint32_t>(start), lesser<int>(left, run_length),
                  start == offsets[group], left <= run_length};
      settle_run(r, group, totals.first_column + first_column,
                 lesser(team * Lanes, left_of(totals.width, first_column)));
    }
  }

 private:
  using keys = neighbours<unsigned_of<sizeof(wide)>, Lanes>;
  using values = neighbours<T, Lanes>;
  static constexpr int depth = Lanes > 1 ? 4 : 8;  // rows in flight

  template <class Item = wide>
  [[nodiscard]] __device__ Item& cell(void* table, int64_t group, int64_t column) const {
    return *reinterpret_cast<Item*>(static_cast<wide*>(table) + group * totals.columns.size +
                                    column);
  }

  // The places first + i * step, as far as `last`, which stands in for any beyond.
  __device__ __forceinline__ void read(int64_t column, uint32_t first, int step, uint32_t last,
                                       values (&rows)[depth]) const {
    uint32_t positions[depth];
#pragma unroll
    for (int i = 0; i < depth; ++i) {
      positions[i] = lesser(first + i * step, last);
      if (listed.list.positions != nullptr)
        positions[i] = __ldg(listed.list.positions + positions[i]);
    }
    const auto* own = reinterpret_cast<const values*>(x + column * size_of<T>);
#pragma unroll
    for (int i = 0; i < depth; ++i)
      rows[i] = own[positions[i] * (static_cast<uint64_t>(totals.columns.size) / Lanes)];
  }

  __device__ __forceinline__ void raise(keys& top, const values (&rows)[depth]) const {
#pragma unroll
    for (const values& row : rows) {
#pragma unroll
      for (int k = 0; k < Lanes; ++k)
        top.of[k] = greater(top.of[k], highest.enter(scalar_traits<T>::widen(row.of[k])));
    }
  }

  [[nodiscard]] __device__ __forceinline__ wides powers_of(const values& row,
                                                           const wides& top) const {
    wides powers;
#pragma unroll
    for (int k = 0; k < Lanes; ++k)
      powers.of[k] = exponential(subtract(scalar_traits<T>::widen(row.of[k]), top.of[k]), barrier);
    return powers;
  }

  __device__ __forceinline__ void settle_short_group() const {
    int64_t group = block() * threads + thread();
    const int64_t column = totals.first_column + packs.split_any(group) * Lanes;
    if (group >= listed.list.groups) return;
    const int32_t begin = listed.list.offsets[group];
    const int32_t size = listed.list.offsets[group + 1] - begin;
    if (size > tuning::most_rows_a_thread || (size == 0 && !writes_empty)) return;
    wides top;
    wides total{};
    for (wide& each : top.of) each = infinity<wide>(true);
    if (size > 0) fold_short(column, begin, begin + size - 1, top, total);
    cell<wides>(tops, group, column) = top;
    cell<wides>(totals.table, group, column) = total;
  }

  // The second walk goes on from the first rows, which the first one reads last.
  __device__ __forceinline__ void fold_short(int64_t column, uint32_t first, uint32_t last,
                                             wides& top, wides& total) const {
    values rows[depth];
    keys own{};
#pragma unroll 1
    for (auto done = static_cast<int>((last - first) / depth * depth); done >= 0; done -= depth) {
      read(column, first + done, 1, last, rows);
      raise(own, rows);
    }
#pragma unroll
    for (int k = 0; k < Lanes; ++k) top.of[k] = highest.leave(own.of[k], 0);
#pragma unroll 1
    while (true) {
#pragma unroll
      for (const auto& row : rows) {
        const wides powers = powers_of(row, top);
#pragma unroll
        for (int k = 0; k < Lanes; ++k) total.of[k] = add(total.of[k], powers.of[k]);
        if (first++ == last) return;
      }
      read(column, first, 1, last, rows);
    }
  }

  // A power costs too much for one lane to take a whole run's. The lanes share out the rows, and
  // pass their results through here to a lane for each column.
  __device__ static wides* staged() {
    __shared__ wides of_warps[warps][depth * warp_size];
    return of_warps[warp()];
  }

  __device__ __forceinline__ void settle_run(const run& r, int32_t group, int64_t first_column,
                                             int columns) const {
    const bool whole = r.opens && r.closes;
    const int64_t read_column = first_column + lesser(lane() % team * Lanes, columns - Lanes);
    const int64_t column = first_column + lane();
    const bool has_column = lane() < columns;
    if (finds_tops) {
      const wide top = top_of(r, read_column);
      if (has_column && whole) cell(tops, group, column) = top;
      if (has_column && !whole) raise_atomically(cell(tops, group, column), top);
      __syncwarp();
    }
    if (finds_tops != whole) return;
    const wide total = total_of(r, read_column, cell<wides>(tops, group, read_column));
    if (has_column) {
      (whole ? cell(totals.table, group, column)
             : totals.partial(0, r.start, r.opens, column - totals.first_column)) = total;
    }
  }

  // Calls `visit` with the lane's column of each staged row.
  template <class Visit>
  __device__ __forceinline__ void for_staged(int rows, Visit visit) const {
    const wide* own = staged()->of + lesser(lane(), team * Lanes - 1);
    __syncwarp();
#pragma unroll 8
    for (int row = 0; row < rows; ++row) visit(own[row * team * Lanes]);
    __syncwarp();
  }

  [[nodiscard]] __device__ __forceinline__ wide top_of(const run& r, int64_t column) const {
    keys own{};
#pragma unroll 1
    for (int done = 0; done < r.length; done += depth * teams) {
      values rows[depth];
      read(column, r.start + done + lane() / team, teams, r.start + r.length - 1, rows);
      raise(own, rows);
    }
    staged()[lane()] = bit_cast<wides>(own);
    unsigned_of<sizeof(wide)> top = 0;
    for_staged(teams, [&](wide key) { top = greater(top, bit_cast<decltype(top)>(key)); });
    return highest.leave(top, 0);
  }

  // No power is a negative zero, so a sum may start from zero.
  [[nodiscard]] __device__ __forceinline__ wide total_of(const run& r, int64_t column,
                                                         const wides top) const {
    wide total = 0;
#pragma unroll 1
    for (int done = 0; done < r.length; done += depth * teams) {
      values rows[depth];
      read(column, r.start + done + lane() / team, teams, r.start + r.length - 1, rows);
#pragma unroll
      for (int i = 0; i < depth; ++i) {
        if (done + i * teams >= r.length) break;
        const wides powers = powers_of(rows[i], top);
        if (lane() < teams * team) staged()[i * teams * team + lane()] = powers;
      }
      for_staged(lesser(r.length - done, depth * teams),
                 [&](wide power) { total = add(total, power); });
    }
    return total;
  }
};

}  // namespace idx::detail::gpu
