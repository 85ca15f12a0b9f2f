// Cutting a grouped list into the contract's runs, and folding the results of a slot's runs.
#pragma once

#include "../groups.hpp"
#include "grouping.cuh"

namespace idx::detail::gpu {

// A stretch of the grouped list that is folded from left to right.
struct run {
  uint32_t start;
  int length;  // 0 if there is none
  bool opens;  // its slot's contributions
  bool closes;
};

// Up to 256 results of the level below, which end at `end`.
struct upper_run {
  uint32_t key;
  uint32_t slot_start;
  uint32_t end;
  uint32_t closes;  // a word, so that no byte is left unwritten
};

IDX_INLINE constexpr int level_shift(int level) { return 8 * (level + 1); }
static_assert(run_length == 1 << level_shift(0));

// Where a result waits for the level above. Runs that open a slot and runs that follow another are
// each a full run apart, so no two share a place.
__device__ inline int64_t partial_place(uint32_t start, bool opens, int level) {
  return 2 * int64_t{start >> level_shift(level)} + (opens ? 1 : 0);
}

struct upper_lists {
  verdicts* found;
  upper_run* lists[upper_levels];

  // Lists the upper runs that end where this run does.
  __device__ void note(const run& r, uint32_t key, uint32_t slot_start) const {
    const uint32_t end = r.start + r.length;
    const uint64_t so_far = end - slot_start;
#pragma unroll 1
    for (int level = 0; level < upper_levels; ++level) {
      if (r.closes ? so_far <= 1U << level_shift(level)
                   : so_far % (uint64_t{1} << level_shift(level + 1)) != 0)
        return;
      lists[level][atomicAdd(&found->upper_runs[level], 1)] = {key, slot_start, end, r.closes};
    }
  }
};

// The destination of a fold, and the columns that one launch takes.
template <class Fold>
struct fold_target {
  using state = typename Fold::state;

  Fold fold;
  gate earlier;
  byte* table;
  layout<1> slots;
  layout<2> columns;
  int64_t first_slot = 0;
  int64_t first_column = 0;
  int64_t width = 1;
  state* partials[upper_levels] = {};

  [[nodiscard]] __device__ byte* row(uint32_t key) const {
    return table + locate(slots, first_slot + key)[0];
  }

  [[nodiscard]] __device__ state& partial(int level, uint32_t start, bool opens,
                                          int64_t column) const {
    return partials[level][partial_place(start, opens, level) * width + column];
  }
};

inline layout<2> all_columns(const row_geometry& rows) {
  layout<2> columns = rows.inner;
  columns.wrap(rows.outer);
  return columns;
}

template <class Fold>
fold_target<Fold> target_of(const row_geometry& rows, const Fold& fold, const gate& earlier) {
  return {fold, earlier, rows.table, rows.slots, all_columns(rows), 0, 0, rows.columns()};
}

// Calls `use` with the fold's `take`. A loop inside it then pays for a weight only if there is one.
template <class Fold, class Use>
__device__ __forceinline__ void with_take(const Fold& fold, Use use) {
  using source = typename Fold::source;
  if (fold.is_weighted()) return use([&](const source& x) { return fold.take(x); });
  use([&](const source& x) { return fold.take_unweighted(x); });
}

// A thread folds one column of one upper run at a time.
template <class Fold>
struct fold_upper {
  static constexpr int threads = 128;
  using state = typename Fold::state;
  static constexpr int resident_threads = 512;
  static constexpr int batch =
      sizeof(state) <= 4 ? 32 : greater<int>(128 / sizeof(state), 1);  // loads in flight
  fold_target<Fold> target;
  upper_lists upper;
  group_list groups;  // in place of the lists, if it has offsets
  int level;
  int runs_each;    // a warp, up to one a lane
  splitter panels;  // of a warp's width

  // Each lane looks up a run. The warp then shares out a panel of columns of those that exist.
  __device__ void operator()() const {
    if (target.earlier.is_shut()) return;
    const bool listed = groups.offsets == nullptr;
    const int64_t runs =
        listed ? upper.found->upper_runs[level] : (groups.size - 1) >> level_shift(level);
    const int64_t batches = (static_cast<uint32_t>(runs) + runs_each - 1) / runs_each;
    constexpr int warps = threads / warp_size;
    for (int64_t task = block() * warps + warp(); task < batches * panels.by.value;
         task += int64_t{gridDim.x} * warps) {
      int64_t batch_number = task;
      const int64_t first = panels.split(batch_number) * warp_size;
      const auto width = static_cast<int>(lesser<int64_t>(target.width - first, warp_size));
      const int64_t number = batch_number + lane() * batches;
      upper_run own{};
      if (lane() < runs_each && number < runs)
        own = listed ? upper.lists[level][number] : ending_in(number + 1);
      const unsigned found = __ballot_sync(all_lanes, own.end != 0);
#pragma unroll 1
      for (int item = lane(); item - lane() < __popc(found) * width; item += warp_size) {
        const unsigned from = __fns(found, 0, item / width + 1);
        const upper_run r = of_lane(own, static_cast<int>(from));
        if (from < warp_size) fold_one(r, first + item % width);
      }
    }
  }

  // Of the level below's runs that follow another, at most one starts in each window of their
  // length. This gives the upper run that it ends, if any.
  [[nodiscard]] __device__ upper_run ending_in(int64_t window) const {
    const int shift = level_shift(level);
    const auto place = static_cast<int32_t>(window << shift);
    if (!groups.covers(place)) return {};
    const uint32_t group = groups.group_at(place);
    const uint32_t begin = groups.offsets[group];
    const uint32_t end = groups.offsets[group + 1];
    const uint32_t number = (place - begin + (1U << shift) - 1) >> shift;
    const uint32_t last = (end - begin - 1) >> shift;
    if (number == 0 || number > last || (number < last && (number + 1) % run_length != 0))
      return {};
    return {group, begin, lesser(begin + ((number + 1) << shift), end), number == last};
  }

  __device__ void fold_one(const upper_run& r, int64_t column) const {
    const int shift = level_shift(level);
    const uint32_t last = (r.end - r.slot_start - 1) >> shift;
    const uint32_t first = last / run_length * run_length;
    const uint32_t start = r.slot_start + (first << shift);
    const state* next = &target.partial(level, start, false, column);
    state total = target.partial(level, start, first == 0, column);
    const auto step = static_cast<int>(2 * target.width);
#pragma unroll 1
    for (int left = static_cast<int>(last - first); left > 0; left -= batch, next += batch * step) {
      state more[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) more[i] = next[lesser(i + 1, left) * step];
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (i < left) total = target.fold.join(total, more[i]);
      }
    }
    if (first == 0 && r.closes != 0) {
      store(target.row(r.key) + target.columns.at(target.first_column + column)[0],
            target.fold.finish(total, r.end - r.slot_start));
    } else {
      target.partial(level + 1, start, first == 0, column) = total;
    }
  }
};

// The levels that a call of this size can need, and their scratch.
template <class Fold>
class upper_folds {
 public:
  upper_folds(context& c, fold_target<Fold>& target, verdicts* found, int64_t size)
      : c_{c}, size_{size}, lists_{found, {}} {
    const auto partials = [&](int l) {
      return std::pair{&target.partials[l], 2 * (most_runs(l) + 1) * target.width};
    };
    const auto list = [&](int l) {
      return std::pair{&lists_.lists[l], found != nullptr ? 2 * most_runs(l) : 0};
    };
    c.carve(partials(0), partials(1), partials(2), list(0), list(1), list(2));
  }

  upper_folds(context& c, fold_target<Fold>& target, const group_list& groups)
      : upper_folds{c, target, nullptr, greater(groups.size, 1)} {
    groups_ = groups;
  }

  [[nodiscard]] const upper_lists& lists() const { return lists_; }

  void launch(const fold_target<Fold>& target) const {
    using body = fold_upper<Fold>;
    for (int level = 0; level < upper_levels && most_runs(level) > 0; ++level) {
      constexpr int warps = body::threads / warp_size;
      const int64_t panels = divide_up(target.width, warp_size);
      const int64_t resident = c_.resident_blocks<body>();
      // Most windows hold no run, so a warp tries as many as leave all warps busy.
      const int64_t busy =
          groups_.offsets != nullptr ? divide_up(most_runs(level) * panels, resident * warps) : 1;
      const int64_t each =
          std::clamp<int64_t>(greater(busy, warp_size / target.width), 1, warp_size);
      c_.launch(body{target, lists_, groups_, level, static_cast<int>(each), splitter::of(panels)},
                lesser(divide_up(divide_up(most_runs(level), each) * panels, warps), resident));
    }
  }

 private:
  [[nodiscard]] int64_t most_runs(int level) const { return (size_ - 1) >> level_shift(level); }

  context& c_;
  int64_t size_;
  upper_lists lists_;
  group_list groups_;
};

}  // namespace idx::detail::gpu
