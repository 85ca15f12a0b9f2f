// The scatter engine's reductions: the choice among its routes.
#pragma once

#include "atomic.cuh"
#include "fold_chunks.cuh"
#include "fold_small.cuh"

namespace idx::detail::gpu {

// Single elements that would be fetched from beyond L2 are quicker to sort again, and a short
// search is quicker than the second launch that more than one run may need.
template <class Fold>
bool suits_prepared(const context& c, const addressing& a) {
  return a.prepared != nullptr &&
         (a.positions.size <= run_length ||
          !suits_search(a, tuning::most_steps_despite_a_grouping)) &&
         (!carries_values<Fold> || a.columns() > 1 || a.prepared->positions == nullptr ||
          a.positions.size * size_of<typename Fold::source> <= c.device().l2_bytes / 2);
}

template <device_call C, class Fold, bool MayReorder>
void run_reduce(C& c, const addressing& a, const Fold& fold,
                std::bool_constant<MayReorder> /*may_reorder*/) {
  if (c.settings.taken != nullptr) *c.settings.taken = route::grouped;
  if (a.positions.size > c.settings.most_sorted) return fold_chunks(c, a, fold);
  const bool automatic = c.settings.forced == route::automatic;
  if (automatic && suits_prepared<Fold>(c, a)) {
    return fold_groups<false>(c, group_job{a, *a.prepared, a.prepared->positions}, fold);
  }
  const key_source keys = key_source::of(c, a);
  const slot_reader& reader = keys.reader;
  const fold_target<Fold> target = target_of(a, fold, reader.report);
  bool few_slots = false;
  if constexpr (carries_values<Fold>) few_slots = automatic && suits_block_a_slot<Fold>(c, a);
  const bool searches = automatic && suits_search(a);
  if (searches && !few_slots) return fold_small(c, a, reader, target);
  if (c.settings.unique) return fold_unique(c, a, keys, target);
  if constexpr (MayReorder) {
    if (!searches && try_atomics(c, a, keys, fold)) return;
  }
  if constexpr (carries_values<Fold>) {
    if (few_slots) return fold_few_slots(c, a, reader, target);
    if (can_carry<Fold>(a)) return fold_elements(c, a, keys, target);
  }
  fold_rows(c, a, keys, target);
}

}  // namespace idx::detail::gpu
