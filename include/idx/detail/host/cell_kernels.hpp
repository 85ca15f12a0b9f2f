// The typed loops of the reduction through cells.
#pragma once

#include "fold_traits.hpp"
#include "row_loops.hpp"

namespace idx::detail::host {

// For each slot, a row of states for its current run, and that run's length. A run that fills up
// moves to the end of the spill list, and leaves the identity behind.
struct cells {
  byte* states;
  uint8_t* lengths;
  int64_t* spilled_slots;
  byte* spilled_states;
  int64_t spilled;
  int64_t width;
  int64_t item;
  const byte* identity;
  int64_t ahead;                // the prefetch distance for single elements
  bool far;                     // whether to prefetch rows
  bool needs_runs;              // or else a length need only tell that its slot has been touched
  uint64_t limit = UINT64_MAX;  // for the slots of single elements
  bool has_met_stray = false;   // a slot past the limit, which was passed over
  int64_t base = 0;             // which the slots being added count from
  // In a relay, each slot has its own place in the list, and its head spills one by one.
  int64_t* next_item = nullptr;
  uint8_t* head_left = nullptr;

  [[nodiscard]] stepped rows() const { return {states, width * item}; }

  void clear(int64_t slot) const {
    if (width > 1) return move_line({rows()[slot], item}, {identity, 0}, width, item);
    copy_state(rows()[slot], identity);
  }

  void move_out(int64_t slot, byte* to) const {
    copy_state(to, rows()[slot]);
    clear(slot);
  }

  [[gnu::noinline]] void spill(int64_t relative_slot) {
    const int64_t slot = base + relative_slot;
    if (next_item == nullptr) {
      spilled_slots[spilled] = slot;
      return move_out(slot, spilled_states + spilled++ * width * item);
    }
    move_out(slot, spilled_states + next_item[slot]++ * width * item);
    const uint8_t left = head_left[slot];
    head_left[slot] = static_cast<uint8_t>(left - (left > 0 ? 1 : 0));
    lengths[slot] = left > 1 ? run_length - 1 : 0;
  }

 private:
  IDX_MELT void copy_state(byte* to, const byte* from) const {
    const int64_t bytes = width * item;
    if (bytes == 4) return exact_mover<4>{}(to, from);
    if (bytes == 8) return exact_mover<8>{}(to, from);
    long_mover{bytes}(to, from);
  }
};

static_assert(run_length == 256, "a run is full when its 8-bit length wraps");

// Whether most slots are the same as the one before, from a sample.
inline bool mostly_repeats(const int64_t* slots, int64_t count) {
  if (count < 64) return false;
  int repeats = 0;
  for (int64_t i = 0; i < 8; ++i) repeats += slots[i] == slots[i + 1] ? 1 : 0;
  if (repeats < 3) return false;
  for (int64_t i = 8; i < 63; ++i) repeats += slots[i] == slots[i + 1] ? 1 : 0;
  return repeats >= 45;
}

template <class Rule>
void accumulate_elements(const Rule rule, cells& given, const int64_t* slots, const byte* amounts,
                         int64_t count) {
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
  // Through memory, each contribution to a hot slot would wait for the last one's store.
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
  const auto add_all = [&](const auto& note) IDX_MELT {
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
          note(slot);
        },
        [&](int64_t i) IDX_MELT {
          prefetch_stream<8>(slots + i);
          prefetch_stream<8>(reinterpret_cast<const state*>(amounts) + i);
        });
  };
  if (!given.needs_runs) return add_all([&](int64_t slot) IDX_MELT { lengths[slot] = 1; });
  add_all([&](int64_t slot) IDX_MELT {
    if (__builtin_expect(++lengths[slot] == 0, 0)) given.spill(slot);
  });
}

// NaNs are made plain at once, so that these cells can be the destination itself.
template <int64_t VectorBytes, class Rule>
IDX_MELT inline void accumulate_rows(const Rule rule, cells& given, const int64_t* slots,
                                     const places amounts, int64_t count) {
  using state = typename Rule::state;
  constexpr int64_t item = size_of<state>;
  const int64_t width = given.width;
  uint8_t* const lengths = given.lengths + given.base;
  for_each_row({given.rows()[given.base], width * item, slots}, width * item, amounts, width * item,
               count, given.far, [&](int64_t i, byte* cell, const byte* amount) IDX_MELT {
                 prefetch_far(lengths + slots[lesser(i + most_ahead, count - 1)]);
                 for_each_column<VectorBytes, item>(width, [&](int64_t j) IDX_MELT {
                   store(cell + j * item, plain_if_nan(rule.join(load<state>(cell + j * item),
                                                                 load<state>(amount + j * item))));
                 });
                 if (__builtin_expect(++lengths[slots[i]] == 0, 0)) given.spill(slots[i]);
               });
}

// Single elements must be contiguous.
template <class Rule>
void accumulate(const void* erased, isa level, cells& given, const int64_t* slots,
                const places& amounts, int64_t count) {
  constexpr int64_t item = size_of<typename Rule::state>;
  const Rule& rule = *static_cast<const Rule*>(erased);
  if (given.width == 1) return accumulate_elements(rule, given, slots, amounts.base, count);
  dispatch<item == 4 || item == 8 ? isa::avx512 : isa::baseline>(level, [&](auto tag) IDX_MELT {
    accumulate_rows<decltype(tag)::vector_bytes>(rule, given, slots, amounts, count);
  });
}

// `to[i] = convert(from[i])`, over contiguous elements.
template <class To, class From, class Convert>
IDX_MELT inline void convert_all(byte* to, const byte* from, int64_t count,
                                 const Convert& convert) {
  vector_for<32>(count, [&](int64_t i) IDX_MELT {
    store<To>(to + i * size_of<To>, convert(load<From>(from + i * size_of<From>)));
  });
}

// Calls `kernel(fold)`, with a copy of the fold that no store can change.
template <class Fold, class Kernel>
void dispatch_fold(const void* erased, isa level, Kernel kernel) {
  // The widest vectors repay their build time only where types are converted.
  constexpr bool converts = !std::same_as<typename Fold::source, typename Fold::state>;
  constexpr isa useful = converts ? isa::avx512 : isa::avx2;
  dispatch<is_real_fold<Fold> ? useful : isa::baseline>(level, [=](any_isa) IDX_MELT {
    Fold fold = *static_cast<const Fold*>(erased);
    kernel(fold);
  });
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
  void (*seed)(const void* fold, isa, byte* states, const byte* values, int64_t);
  // Null where a source element is its own state.
  void (*take)(const void* fold, isa, byte* states, const byte* sources, int64_t);
  // `counts` is null unless the fold needs them.
  void (*finish)(const void* fold, isa, byte* values, const byte* states, const int64_t* counts,
                 int64_t);

  template <class Fold>
  static constexpr bool accepts =
      has_identity<Fold> && sizeof(typename Fold::value) <= largest_item &&
      sizeof(typename Fold::source) <= largest_item;

  template <class Fold>
  static cell_folder of(const Fold& fold) {
    using state = typename Fold::state;
    cell_folder folder{&fold,
                       &fold.rule,
                       size_of<typename Fold::source>,
                       size_of<state>,
                       fold.include_self,
                       fold.rule.needs_count(),
                       {},
                       host::accumulate<decltype(Fold::rule)>,
                       seed_all<Fold>,
                       take_all<Fold>,
                       finish_all<Fold>};
    store(folder.identity, identity_of(fold.rule));
    if constexpr (std::same_as<typename Fold::source, state> && requires { fold.rule.weighted; }) {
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

 private:
  template <class Fold, class Value = typename Fold::value>
  static void seed_all(const void* erased, isa level, byte* states, const byte* values, int64_t n) {
    dispatch_fold<Fold>(erased, level, [=](const Fold& fold) IDX_MELT {
      convert_all<typename Fold::state, Value>(
          states, values, n, [&](const Value& value) IDX_MELT { return fold.seed(value); });
    });
  }

  template <class Fold, class Source = typename Fold::source>
  static void take_all(const void* erased, isa level, byte* states, const byte* sources,
                       int64_t n) {
    dispatch_fold<Fold>(erased, level, [=](const Fold& fold) IDX_MELT {
      with_known_weighting(fold, [&](const Fold& known) IDX_MELT {
        convert_all<typename Fold::state, Source>(
            states, sources, n, [&](const Source& source) IDX_MELT { return known.take(source); });
      });
    });
  }

  template <class Fold, class Value = typename Fold::value, class State = typename Fold::state>
  static void finish_all(const void* erased, isa level, byte* values, const byte* states,
                         const int64_t* counts, int64_t n) {
    if (counts != nullptr) {
      const Fold& fold = *static_cast<const Fold*>(erased);
      for (int64_t i = 0; i < n; ++i) {
        const auto total = load<State>(states + i * size_of<State>);
        store(values + i * size_of<Value>, fold.finish(total, greater(counts[i], 1)));
      }
      return;
    }
    dispatch_fold<Fold>(erased, level, [=](Fold& fold) IDX_MELT {
      if constexpr (requires { fold.rule.averages; }) fold.rule.averages = false;
      convert_all<Value, State>(values, states, n,
                                [&](const State& total) IDX_MELT { return fold.finish(total, 1); });
    });
  }
};

}  // namespace idx::detail::host
