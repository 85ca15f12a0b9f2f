// The scatter engine's reductions: the choice among its routes.
#pragma once

#include "atomic.cuh"
#include "fold_rows.cuh"
#include "fold_small.cuh"

namespace idx::detail::gpu {

// Places in a grouped list have 32 bits.
inline constexpr int64_t most_reduced_indices = 4'000'000'000;

template <device_call C, class Fold, bool MayReorder>
void run_reduce(C& c, const addressing& a, const Fold& fold,
                std::bool_constant<MayReorder> /*may_reorder*/) {
  if (a.positions.size > most_reduced_indices) {
    fail<value_error>(c.operation, "a reduction on the GPU takes at most ", most_reduced_indices,
                      " indices, not ", a.positions.size);
  }
  const key_source keys = key_source::of(c, a);
  const slot_reader& reader = keys.reader;
  const fold_target<Fold> target{fold, reader.report, a.table, a.slots, all_columns(a), 0,
                                 0,    a.columns()};
  if (c.settings.taken != nullptr) *c.settings.taken = route::grouped;
  const bool automatic = c.settings.forced == route::automatic;
  bool few_slots = false;
  bool batches = false;
  if constexpr (carries_values<Fold>) {
    few_slots = automatic && suits_block_a_slot<Fold>(c, a);
    batches = automatic && can_carry<Fold>(a) && suits_batches(c, a) &&
              a.batch_positions < reader.size &&
              a.batch_positions >= tuning::least_batch_to_beat_atomics;
  }
  const bool searches = automatic && suits_search(a);
  if (searches && !few_slots) return fold_small(c, a, reader, target);
  if (c.settings.unique) return fold_unique(c, a, keys, target);
  if constexpr (MayReorder) {
    if (!searches && !batches && try_atomics(c, a, keys, fold)) return;
  }
  if constexpr (carries_values<Fold>) {
    if (few_slots) return fold_few_slots(c, a, reader, target);
    if (can_carry<Fold>(a)) return fold_elements(c, a, keys, target);
  }
  fold_rows(c, a, keys, target);
}

}  // namespace idx::detail::gpu
