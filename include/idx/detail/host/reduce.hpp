// Chooses a strategy for an indexed reduction, from its fold, its shape and its index.
#pragma once

#include "reduce_atomic.hpp"
#include "reduce_grouped.hpp"
#include "reduce_in_cells.hpp"
#include "reduce_in_place.hpp"

namespace idx::detail::host {

enum class strategy : uint8_t { grouped, in_cells, in_place, in_place_checked };

// What a fold allows.
struct freedoms {
  bool cells;
  bool in_place;
  bool any_order;
};

inline strategy choose_strategy(context& c, const addressing& a, freedoms allowed) {
  const int64_t positions = a.positions.size;
  const int64_t slots = a.slots.size;
  const bool forced = c.settings.forced == route::owned;
  // Whole vectors of a row repay a sort, unless the call is tiny.
  const bool narrow =
      (a.inner.size < 8 && !strips::lie_along_outer(a)) || positions * a.columns() <= 256;
  if (c.settings.choose(route::owned, narrow)) {
    const bool single_runs = a.batch_positions <= run_length || c.settings.unique;
    const bool cells = allowed.cells && (forced || (a.inner.size <= 3 && slots <= 8 * positions));
    const bool crowded = positions >= 32 * slots || (a.inner.size == 1 && positions >= slots);
    if (allowed.in_place && single_runs) return strategy::in_place;
    if (cells && crowded) return strategy::in_cells;
    if (allowed.in_place && allowed.any_order) return strategy::in_place;
    if (allowed.in_place && census_finds_single_runs(c, a)) return strategy::in_place_checked;
    if (cells) return strategy::in_cells;
  }
  if (c.settings.taken != nullptr) *c.settings.taken = route::grouped;
  return strategy::grouped;
}

template <class Fold, bool MayReorder>
void run_reduce(context& c, const addressing& a, const Fold& fold,
                std::bool_constant<MayReorder> /*may_reorder*/) {
  if constexpr (MayReorder) {
    const tally<Fold> rules{fold, true};
    if (can_reduce_atomically(rules, a) && c.settings.choose(route::atomic, false)) {
      return reduce_atomically(c, a, rules);
    }
  }
  const bool in_place = is_lossless<Fold> && fold.include_self && !fold.rule.needs_count();
  const strategy way =
      choose_strategy(c, a, {cell_folder::accepts<Fold>, in_place, MayReorder || Fold::order_free});
  if constexpr (cell_folder::accepts<Fold>) {
    if (way == strategy::in_cells) return cell_reduction{c, a, cell_folder::of(fold)}.run();
  }
  if constexpr (is_lossless<Fold>) {
    if (way != strategy::grouped) {
      return reduce_in_place(c, a, fold, way == strategy::in_place_checked);
    }
  }
  grouped_reduction reduction{c, a, run_folder::of(fold)};
  c.settings.unique ? reduction.fold_unique() : reduction.group_and_fold();
}

}  // namespace idx::detail::host
