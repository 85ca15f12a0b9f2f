// The typed loops of the reduction through cells.
#pragma once

#include "fold_traits.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// For each slot, the state of its current run and that run's length. A run that fills up moves to
// the end of the spill list, and leaves the identity behind.
struct cells {
  byte* states;
  uint8_t* lengths;
  int64_t* spilled_slots;
  byte* spilled_states;
  int64_t spilled;
  int64_t ahead;  // the prefetch distance
};

static_assert(run_length == 256, "a run is full when its 8-bit length wraps");

template <class Rule>
void accumulate(const void* erased, cells& given, const int64_t* slots, const byte* amounts,
                int64_t count) {
  using state = typename Rule::state;
  const Rule rule = *static_cast<const Rule*>(erased);
  byte* const states = given.states;
  uint8_t* const lengths = given.lengths;
  for_each_prefetched(
      count, given.ahead,
      [&](int64_t i) IDX_MELT {
        __builtin_prefetch(states + slots[i] * size_of<state>, 1);
        __builtin_prefetch(lengths + slots[i], 1);
      },
      [&](int64_t i) IDX_MELT {
        const int64_t slot = slots[i];
        byte* const cell = states + slot * size_of<state>;
        const state total = rule.join(load<state>(cell), load<state>(amounts + i * size_of<state>));
        store(cell, total);
        if (++lengths[slot] != 0) [[likely]] {
          return;
        }
        store(cell, identity_of(rule));
        given.spilled_slots[given.spilled] = slot;
        store(given.spilled_states + given.spilled++ * size_of<state>, total);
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
  void (*accumulate)(const void* rule, cells&, const int64_t*, const byte*, int64_t);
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
