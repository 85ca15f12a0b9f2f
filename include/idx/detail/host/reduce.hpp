// Chooses a strategy for an indexed reduction, from its fold, its shape and its index.
#pragma once

#include "reduce_atomic.hpp"
#include "reduce_groups.hpp"
#include "reduce_in_cells.hpp"
#include "reduce_in_place.hpp"

namespace idx::detail::host {

enum class strategy : uint8_t { grouped, in_cells, in_place, in_place_checked };

// What a fold allows.
struct freedoms {
  bool cells;
  bool in_place;
  bool any_order;
  int64_t state_item;
};

// A loop over the columns one by one, which only short rows or tiny calls can afford.
inline bool suits_plain_loop(const addressing& a) {
  const bool narrow = a.inner.size < 8 && !strips::lie_along_outer(a);
  return narrow || a.positions.size * a.columns() <= 256;
}

// Cells cost a pass over the destination. Wide rows repay it only while they stay in cache, and
// the source is read in order.
inline bool suits_cells(const context& c, const addressing& a, int64_t state_item) {
  if (strips::lie_along_outer(a)) return false;
  if (a.inner.size == 1) return a.slots.size <= 8 * a.positions.size;
  // Owners that skip each other's rows lose the hardware's prefetch of the source.
  const int64_t most_lanes = a.inner.size * a.item < cache_line ? owners::most_that_filter : 1;
  if (cell_reduction::lanes_for(c, a) > most_lanes && a.outer.size == 1) return false;
  if (a.inner.size < 8) return a.slots.size <= 2 * a.positions.size;
  return state_item == a.item && a.inner.size <= block_size &&
         a.positions.size >= 4 * a.slots.size &&
         a.slots.size * a.inner.size * state_item <= 8 * near_bytes;
}

inline strategy fastest_owned(context& c, const addressing& a, freedoms allowed, bool forced) {
  const bool in_place = allowed.in_place && (forced || suits_plain_loop(a));
  const bool cells = allowed.cells && (forced || suits_cells(c, a, allowed.state_item));
  if (in_place && (a.batch_positions <= run_length || c.settings.unique)) return strategy::in_place;
  if (c.settings.unique && !forced) return strategy::grouped;
  const bool crowded = a.positions.size >= (a.inner.size == 1 ? 1 : 4) * a.slots.size;
  if (cells && crowded) return strategy::in_cells;
  if (in_place && allowed.any_order) return strategy::in_place;
  if (in_place && census_finds_single_runs(c, a)) return strategy::in_place_checked;
  return cells ? strategy::in_cells : strategy::grouped;
}

inline strategy choose_strategy(context& c, const addressing& a, freedoms allowed) {
  const bool forced = c.settings.forced == route::owned;
  const strategy way = forced || c.settings.forced == route::automatic
                           ? fastest_owned(c, a, allowed, forced)
                           : strategy::grouped;
  if (c.settings.taken != nullptr) {
    *c.settings.taken = way == strategy::grouped ? route::grouped : route::owned;
  }
  return way;
}

template <class Fold, bool MayReorder>
void run_reduce(context& c, const addressing& a, const Fold& fold,
                std::bool_constant<MayReorder> /*may_reorder*/) {
  if constexpr (MayReorder) {
    // The other strategies need no locked instruction, so this one runs only when it is forced.
    const tally<Fold> rules{fold, true};
    if (can_reduce_atomically(rules, a) && c.settings.choose(route::atomic, false)) {
      return reduce_atomically(c, a, rules);
    }
  }
  const bool in_place = is_lossless<Fold> && fold.include_self && !fold.rule.needs_count();
  constexpr bool any_order = MayReorder || Fold::order_free;
  const strategy way = choose_strategy(
      c, a, {cell_folder::accepts<Fold>, in_place, any_order, size_of<typename Fold::state>});
  if constexpr (cell_folder::accepts<Fold>) {
    if (way == strategy::in_cells) {
      return cell_reduction{c, a, cell_folder::of(fold), any_order}.run();
    }
  }
  if constexpr (is_lossless<Fold>) {
    if (way != strategy::grouped) {
      return reduce_in_place(c, a, fold, way == strategy::in_place_checked);
    }
  }
  reduce_by_groups(c, a, run_folder::of(fold));
}

}  // namespace idx::detail::host
