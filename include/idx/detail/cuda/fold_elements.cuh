// The routes of an ordered reduction of single elements, whose values travel with their keys.
#pragma once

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

inline bool suits_batches(const context& c, const addressing& a) {
  return a.batch_slots <= int64_t{1} << tile_ranking::most_bits(c.device()) &&
         a.slots.size <= window_slots &&
         (a.batch_positions <= tuning::most_batch_positions ||
          a.positions.size / a.batch_positions >= c.device().multiprocessors);
}

template <device_call C, class Fold>
void fold_batches(C& c, const addressing& a, const slot_reader& reader,
                  const fold_target<Fold>& target) {
  using body = fold_owned<Fold>;
  const int64_t batches = a.positions.size / a.batch_positions;
  const int64_t most_slots = int64_t{1} << tile_ranking::most_bits(c.device());
  const int64_t together =
      greater(lesser(most_slots / a.batch_slots, body::tile / a.batch_positions), 1);
  auto* keys = c.template scratch<uint32_t>(reader.size);
  list_keys{reader, keys}.launch(c);
  const batch_list list{keys, values_of<Fold>(a), reader.size, together * a.batch_positions};
  const body owners{{{}, list, static_cast<int>(together * a.batch_slots), body::tile_bytes},
                    target};
  c.launch(owners, divide_up(batches, together), owners.shared_bytes());
}

template <device_call C, class Fold>
void fold_elements(C& c, const addressing& a, const key_source& keys, fold_target<Fold> target) {
  const slot_reader& reader = keys.reader;
  using groups = grouping<carried_word<Fold>>;
  if (suits_batches(c, a) && c.settings.choose(route::owned, true))
    return fold_batches(c, a, reader, target);
  const bool owned =
      groups::can_own_bins(c, a.slots.size) &&
      c.settings.choose(route::owned, reader.size >= tuning::least_positions_to_own_bins);
  groups g{c, reader.size, a.slots.size, values_of<Fold>(a), owned};
  const upper_folds<Fold> upper{c, target, g.found(), reader.size};
  keys.for_windows(c, a.slots.size, [&](int64_t start, const slot_reader& window) {
    target.first_slot = start;
    g.begin(window);
    if (owned) {
      using body = fold_owned<Fold>;
      const body owners{{g.after_pass(0), {}, g.slots_a_bin(), body::tile_bytes}, target};
      c.launch(owners, g.bins_in_use(), owners.shared_bytes());
    }
    g.complete();
    c.launch(fold_tiles<Fold>{target, g.list(), upper.lists()},
             divide_up(reader.size, tile_runs::tile));
    upper.launch(target);
  });
}

}  // namespace idx::detail::gpu
