// The scatter engine's reductions: the choice among its routes.
#pragma once

#include "atomic.cuh"
#include "fold_rows.cuh"
#include "fold_small.cuh"

namespace idx::detail::gpu {

template <device_call C, class Fold, bool MayReorder>
void run_reduce(C& c, const addressing& a, const Fold& fold, std::bool_constant<MayReorder> /*may_reorder*/) {
  if (a.positions.size > UINT32_MAX) {
    fail<value_error>(c.operation, "a reduction on the GPU takes at most ", UINT32_MAX, " indices, not ", a.positions.size);
  }
  const slot_reader reader = reader_for(c, a);
  const fold_target<Fold> target{fold, reader.report, a.table, a.slots, all_columns(a), 0, 0, a.columns()};
  if (c.settings.taken != nullptr) *c.settings.taken = route::grouped;
  const bool automatic = c.settings.forced == route::automatic;
  if (automatic && suits_search(a)) return fold_small(c, a, reader, target);
  if (c.settings.unique) return fold_unique(c, a, reader, target);
  bool batches = false;
  if constexpr (carries_values<Fold>) {
    batches = automatic && can_carry<Fold>(a) && suits_batches(c, a) && a.batch_positions < reader.size;
  }
  if constexpr (MayReorder) {
    if (!batches && try_atomics(c, a, reader, fold)) return;
  }
  if constexpr (carries_values<Fold>) {
    if (can_carry<Fold>(a)) return fold_elements(c, a, reader, target);
  }
  fold_rows(c, a, reader, target);
}

}  // namespace idx::detail::gpu
