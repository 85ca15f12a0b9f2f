// The typed loops of the reduction through cells.
#pragma once

#include "fold_traits.hpp"
#include "movers.hpp"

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
  int64_t ahead;     // the prefetch distance
  int64_t base = 0;  // which the slots being added count from

  [[nodiscard]] stepped rows() const { return {states, width * item}; }

  [[gnu::noinline]] void spill(int64_t relative_slot) {
    const int64_t slot = base + relative_slot;
    spilled_slots[spilled] = slot;
    std::memcpy(spilled_states + spilled++ * width * item, rows()[slot],
                static_cast<size_t>(width * item));
    move_line({rows()[slot], item}, {identity, 0}, width, item);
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
  // Through memory, each contribution to a hot slot would wait for the last one's store.
  if (mostly_repeats(slots, count)) {
    for (int64_t i = 0; i < count;) {
      const int64_t slot = slots[i];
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
  for_each_prefetched(
      count, given.ahead,
      [&](int64_t i) IDX_MELT {
        __builtin_prefetch(states + slots[i] * size_of<state>, 1);
        __builtin_prefetch(lengths + slots[i], 1);
      },
      [&](int64_t i) IDX_MELT {
        const int64_t slot = slots[i];
        byte* const cell = states + slot * size_of<state>;
        store(cell, joined(load<state>(cell), i));
        if (__builtin_expect(++lengths[slot] == 0, 0)) given.spill(slot);
      },
      [&](int64_t i) IDX_MELT {
        prefetch_stream<1>(slots + i);
        prefetch_stream<1>(reinterpret_cast<const state*>(amounts) + i);
      });
}

template <int64_t Lanes, class Rule>
IDX_MELT inline void accumulate_rows(const Rule rule, cells& given, const int64_t* slots,
                                     const places amounts, int64_t count) {
  using state = typename Rule::state;
  constexpr int64_t item = size_of<state>;
  cells own = given;
  own.states = given.rows()[given.base];
  own.lengths += given.base;
  const int64_t ahead = std::clamp(2048 / (own.width * item), int64_t{2}, int64_t{24});
  for (int64_t i = 0; i < count; ++i) {
    const int64_t soon = lesser(i + ahead, count - 1);
    const byte* const next_cell = own.rows()[slots[soon]];
    const byte* const next_amount = amounts[soon];
    byte* const cell = own.rows()[slots[i]];
    const byte* const amount = amounts[i];
    const auto join = [&](int64_t j) IDX_MELT {
      store(cell + j * item,
            rule.join(load<state>(cell + j * item), load<state>(amount + j * item)));
    };
    int64_t j = 0;
    for (; j + Lanes <= own.width; j += Lanes) {
      __builtin_prefetch(next_cell + j * item, 1);
      __builtin_prefetch(next_amount + j * item);
      for_lanes<Lanes>([&](int64_t k) IDX_MELT { join(j + k); });
    }
    __builtin_prefetch(next_cell + own.width * item - 1, 1);
    __builtin_prefetch(next_amount + own.width * item - 1);
    if constexpr (Lanes * item > 16) {
      for (; j + 16 / item <= own.width; j += 16 / item) {
        for_lanes<16 / item>([&](int64_t k) IDX_MELT { join(j + k); });
      }
    }
    for (; j < own.width; ++j) {
      join(j);
      stay_scalar();
    }
    if (__builtin_expect(++own.lengths[slots[i]] == 0, 0)) given.spill(slots[i]);
  }
}

// Single elements must be contiguous.
template <class Rule>
void accumulate(const void* erased, isa level, cells& given, const int64_t* slots,
                const places& amounts, int64_t count) {
  constexpr int64_t item = size_of<typename Rule::state>;
  const Rule& rule = *static_cast<const Rule*>(erased);
  if (given.width == 1) return accumulate_elements(rule, given, slots, amounts.base, count);
  dispatch<item == 4 || item == 8 ? isa::avx512 : isa::baseline>(level, [&](auto tag) IDX_MELT {
    accumulate_rows<decltype(tag)::vector_bytes / item>(rule, given, slots, amounts, count);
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
  dispatch<is_real_fold<Fold> ? isa::avx512 : isa::baseline>(level, [=](auto /*isa*/) IDX_MELT {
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
