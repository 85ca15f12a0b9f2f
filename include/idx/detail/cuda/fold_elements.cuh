// The routes of an ordered reduction of single elements, whose values travel with their keys.
#pragma once

#include "fold_in_turns.cuh"
#include "fold_owned.cuh"

namespace idx::detail::gpu {

// Checks the indices and narrows them, for a route that needs no pass.
struct list_keys {
  static constexpr int threads = 256;
  static constexpr int each = 8;
  slot_reader reader;
  uint32_t* keys;

  __device__ void operator()() const {
    const int64_t first = block() * threads * each + thread();
    const int left = left_of(reader.size, first);
    uint32_t own[each];
    reader.read(first, threads, left, own);
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (i * threads < left) keys[first + i * threads] = own[i];
    }
  }

  template <device_call C>
  void launch(C& c) const {
    c.launch(*this, divide_up(reader.size, threads * each));
  }
};

// Whether single elements lie evenly spaced and aligned in the source, so that they can travel.
template <class Fold>
bool can_carry(const addressing& a) {
  return a.columns() == 1 && is_even(a.positions) &&
         (address_of(a.dense) | a.positions.stride_bits(0)) % sizeof(typename Fold::source) == 0;
}

template <class Fold>
payloads values_of(const addressing& a) {
  return {a.dense, static_cast<int>(a.positions.stride(0)), sizeof(typename Fold::source)};
}

// How blocks would own whole batches. It has no slots where they should not.
template <class Owner>
owner_share share_of_batches(const context& c, const addressing& a) {
  const int64_t most_slots = Owner::limits(c.device()).slots;
  if (a.batch_slots > most_slots || a.slots.size > window_slots ||
      (a.batch_positions > tuning::most_batch_positions &&
       a.positions.size / a.batch_positions < c.device().multiprocessors))
    return {};
  const int64_t together =
      greater(lesser(most_slots / a.batch_slots, Owner::tile / a.batch_positions), 1);
  return {static_cast<int>(together * a.batch_slots),
          static_cast<int>(together * a.batch_positions)};
}

// Turns are quick only while lanes seldom clash and no slot starts a second run.
template <class Fold>
bool suits_turns(const addressing& a, const owner_share& share, const Fold& fold) {
  return share.slots >= tuning::least_slots_for_turns && fold.include_self &&
         a.positions.size <= tuning::most_repeats_for_turns * a.slots.size;
}

template <device_call C, class Fold>
void fold_elements(C& c, const addressing& a, const key_source& keys, fold_target<Fold> target) {
  using sorting = fold_owned<Fold>;
  using turning = fold_in_turns<Fold, 1>;
  const slot_reader& reader = keys.reader;
  const payloads values = values_of<Fold>(a);
  owner_share share = if_chosen(c, share_of_batches<sorting>(c, a), true);
  if (share.slots > 0) {
    auto* listed = c.template scratch<uint32_t>(reader.size);
    list_keys{reader, listed}.launch(c);
    return launch_owners(
        c, sorting{target, share, {}, {listed, values}, static_cast<uint32_t>(reader.size)});
  }
  if constexpr (takes_turns<Fold>) share = share_of_bins<turning>(c, a);
  const bool turns = suits_turns(a, share, target.fold);
  if (!turns) share = share_of_bins<sorting>(c, a);
  share = if_chosen(c, share, reader.size >= tuning::least_positions_to_own_bins);
  grouping<carried_word<Fold>> g{c, reader.size, a.slots.size, values, share};
  const upper_folds<Fold> upper{c, target, g.found(), reader.size};
  const int64_t tiles = divide_up(reader.size, fold_tiles<Fold>::tile);
  auto* slot_starts = c.template scratch<uint32_t>(tiles);
  keys.for_windows(c, a.slots.size, [&](int64_t start, const slot_reader& window) {
    target.first_slot = start;
    g.begin(window);
    if constexpr (takes_turns<Fold>) {
      if (share.slots > 0 && turns)
        launch_owners(c, turning{target, share, g.after_pass(0), values});
    }
    if (share.slots > 0 && !turns) launch_owners(c, sorting{target, share, g.after_pass(0)});
    g.complete();
    fold_order(c, target, g.order(), upper.lists(), slot_starts, tiles);
    upper.launch(target);
  });
}

}  // namespace idx::detail::gpu
