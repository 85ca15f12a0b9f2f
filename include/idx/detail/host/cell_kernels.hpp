// The typed loops of the reduction through cells.
#pragma once

#include "conversions.hpp"
#include "hot_slot.hpp"
#include "paired_sums.hpp"
#include "row_loops.hpp"

namespace idx::detail::host {

// Whether most slots are the same as the one before, from a sample.
inline bool mostly_repeats(const int64_t* slots, int64_t count) {
  if (count < 64) return false;
  int repeats = 0;
  for (int64_t i = 0; i < 8; ++i) repeats += slots[i] == slots[i + 1] ? 1 : 0;
  if (repeats < 3) return false;
  for (int64_t i = 8; i < 63; ++i) repeats += slots[i] == slots[i + 1] ? 1 : 0;
  return repeats >= 45;
}

// Without `Counts`, a length only tells that its slot has been touched.
template <bool Counts, class Rule>
[[IDX_TIGHT_LOOP]] void accumulate_elements(const Rule rule, cells& given, const int64_t* slots,
                                            const byte* amounts, int64_t count) {
  using state = typename Rule::state;
  byte* const states = given.rows()[given.base];
  uint8_t* const lengths = given.lengths + given.base;
  const auto joined = [&](const state& total, int64_t i) IDX_MELT {
    return rule.join(total, load<state>(amounts + i * size_of<state>));
  };
  const auto is_stray = [&given, limit = given.limit](int64_t slot) IDX_MELT {
    if (__builtin_expect(static_cast<uint64_t>(slot) < limit, 1)) return false;
    given.has_met_stray = true;
    return true;
  };
  // Through memory, each contribution to a repeated slot would wait for the last one's store.
  if (mostly_repeats(slots, count)) {
    for (int64_t i = 0; i < count;) {
      const int64_t slot = slots[i];
      if (is_stray(slot)) return;
      const int64_t first = i;
      const int64_t stop = lesser(i + run_length - lengths[slot], count);
      auto total = load<state>(states + slot * size_of<state>);
      for (; i < stop && slots[i] == slot; ++i) total = joined(total, i);
      store(states + slot * size_of<state>, total);
      lengths[slot] = static_cast<uint8_t>(lengths[slot] + i - first);
      if (lengths[slot] == 0) given.spill(slot);
    }
    return;
  }
#ifdef __x86_64__
  if constexpr (Counts && std::same_as<Rule, sum_rule<float>>) {
    if (paired_sums<state>::suits(given, count))
      return paired_sums<state>::accumulate(given, slots, amounts, count);
  }
#endif
  for_each_prefetched(
      count, given.ahead,
      [&](int64_t i) IDX_MELT {
        prefetch_far(states + slots[i] * size_of<state>);
        prefetch_far(lengths + slots[i]);
      },
      [&](int64_t i) IDX_MELT {
        const int64_t slot = slots[i];
        if (is_stray(slot)) return;
        byte* const cell = states + slot * size_of<state>;
        store(cell, joined(load<state>(cell), i));
        if constexpr (Counts) {
          if (__builtin_expect(++lengths[slot] == 0, 0)) given.spill(slot);
        } else {
          lengths[slot] = 1;
        }
      },
      [&](int64_t i) IDX_MELT {
        prefetch_stream<8>(slots + i);
        prefetch_stream<8>(reinterpret_cast<const state*>(amounts) + i);
      });
}

// The fold of states into states. NaNs are made plain at once, so that cells can be the destination
// itself.
template <class Rule>
struct fold_of_states {
  using state = typename Rule::state;
  using value = state;
  using source = state;
  Rule own;

  IDX_MELT static state seed(const state& x) { return x; }
  IDX_MELT static state take(const state& x) { return x; }
  [[nodiscard]] IDX_MELT state join(const state& a, const state& b) const { return own.join(a, b); }
  IDX_MELT static state finish(const state& x, int64_t /*count*/) { return plain_if_nan(x); }
};

template <class Rule>
[[IDX_OUT_OF_LINE]] void accumulate_rows(const Rule& rule, isa level, cells& given,
                                         const int64_t* slots, const places& amounts,
                                         int64_t count) {
  using state = typename Rule::state;
  const auto spill = [&](int64_t slot) { given.spill(slot); };
  const run_counter runs{given.lengths + given.base, spill};
  const listed rows{given.rows()[given.base], given.rows().stride, slots};
  constexpr isa highest = sizeof(state) == 4 || sizeof(state) == 8 ? isa::avx512 : isa::baseline;
  const auto update = [&](const auto& folding) {
    update_rows<highest>(folding, level, rows, amounts, count, given.width, given.far, runs);
  };
  if constexpr (real_float<state>) {  // the very kernel that updates in place
    update(without_alpha(fold<state, state, Rule>{rule, true}));
  } else {
    update(fold_of_states<Rule>{rule});
  }
}

// Single elements must be contiguous.
template <class Rule, bool AnyOrder>
void accumulate(const void* erased, isa level, cells& given, const int64_t* slots,
                const places& amounts, int64_t count) {
  const Rule& rule = *static_cast<const Rule*>(erased);
  if (given.width > 1) return accumulate_rows(rule, level, given, slots, amounts, count);
  using state = typename Rule::state;
  const auto add = [&](const int64_t* to, const byte* from, int64_t size) IDX_MELT {
    if constexpr (AnyOrder) {
      if (!given.needs_runs) return accumulate_elements<false>(rule, given, to, from, size);
    }
    accumulate_elements<true>(rule, given, to, from, size);
  };
  int64_t done = 0;
  if constexpr (real_float<state>) {
    for (int64_t size = 0;; done += size) {
      size = lesser(block_size, count - done);
      const int64_t hot = hot_slot_of(slots + done, size, given.limit);
      if (hot == left_out) break;
      set_aside<state> others;
      const int64_t aside = accumulate_hot(rule, given, hot, slots + done,
                                           amounts.base + done * size_of<state>, size, others);
      add(others.slots, reinterpret_cast<const byte*>(others.amounts), aside);
    }
  }
  add(slots + done, amounts.base + done * size_of<state>, count - done);
}

// A fold with an identity, with its types erased.
struct cell_folder {
  static constexpr int64_t largest_item = 16;

  const void* fold;
  const void* rule;
  int64_t source_item;
  int64_t state_item;
  bool include_self;
  bool needs_count;
  alignas(largest_item) byte identity[largest_item];
  void (*accumulate)(const void* rule, isa, cells&, const int64_t*, const places&, int64_t);
  // Null where an element is its own state.
  void (*seed)(const void* fold, isa, byte* states, const byte* values, int64_t);
  // Null where a source element is its own state.
  void (*take)(const void* fold, isa, byte* states, const byte* sources, int64_t);
  // `counts` is null unless the fold needs them.
  void (*finish)(const void* fold, isa, byte* values, const byte* states, const int64_t* counts,
                 int64_t);
  // `move_words_where` for an element, if it is a word.
  void (*move_touched)(isa, byte*, stepped, const byte*, int64_t) = nullptr;

  template <class Fold>
  static constexpr bool accepts =
      has_identity<Fold> && sizeof(typename Fold::value) <= largest_item &&
      sizeof(typename Fold::source) <= largest_item;

  template <bool AnyOrder, class Fold>
  static cell_folder of(const Fold& fold) {
    using value = typename Fold::value;
    using state = typename Fold::state;
    cell_folder folder{&fold,
                       &fold.rule,
                       size_of<typename Fold::source>,
                       size_of<state>,
                       fold.include_self,
                       fold.rule.needs_count(),
                       {},
                       host::accumulate<decltype(Fold::rule), AnyOrder>,
                       nullptr,
                       take_all<Fold>,
                       finish_all<Fold>};
    if constexpr (!keeps_state<Fold>) folder.seed = seed_all<Fold>;
    if constexpr (sizeof(value) == sizeof(unsigned_of<sizeof(value)>)) {
      folder.move_touched = move_words_where<unsigned_of<sizeof(value)>>;
    }
    store(folder.identity, identity_of(fold.rule));
    if constexpr (only_weighs<Fold>) {
      if (!fold.rule.weighted) folder.take = nullptr;
    }
    return folder;
  }

  // The runs' results are contributions in their turn, to the cells that they came from.
  void fold_spills(isa level, cells& space) const {
    space.base = 0;
    space.limit = UINT64_MAX;
    while (space.spilled > 0) {
      for (int64_t i = 0, full_runs = space.spilled; i < full_runs; ++i) {
        const int64_t slot = space.spilled_slots[i];
        if (std::exchange(space.lengths[slot], 0) != 0) space.spill(slot);
      }
      const int64_t results = std::exchange(space.spilled, 0);
      accumulate(rule, level, space, space.spilled_slots,
                 stepped{space.spilled_states, space.rows().stride}, results);
    }
  }
};

}  // namespace idx::detail::host
