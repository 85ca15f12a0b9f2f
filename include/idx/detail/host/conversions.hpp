// Turns contiguous elements into a fold's states, and back. The fold's type is erased, so that a
// driver can hold these as pointers.
#pragma once

#include "fold_traits.hpp"
#include "x86.hpp"

namespace idx::detail::host {

// `to[i] = convert(from[i])`, over contiguous elements.
template <class To, class From, class Convert>
IDX_MELT inline void convert_all(byte* to, const byte* from, int64_t count,
                                 const Convert& convert) {
  vector_for<32>(count, [&](int64_t i) IDX_MELT {
    store<To>(to + i * size_of<To>, convert(load<From>(from + i * size_of<From>)));
  });
}

// The same between half and float, by the CPU's own instruction. Returns false, with nothing done,
// for other types, without that instruction, or for less than a vector.
template <class To, class From>
bool convert_halves([[maybe_unused]] isa level, [[maybe_unused]] byte* to,
                    [[maybe_unused]] const byte* from, [[maybe_unused]] int64_t count) {
#ifdef __x86_64__
  constexpr bool widens = std::same_as<From, half> && std::same_as<To, float>;
  if constexpr (widens || (std::same_as<From, float> && std::same_as<To, half>)) {
    if (level == isa::baseline || count < 8) return false;
    in_avx2([=](any_isa) IDX_MELT {
      for_each_vector<8, 0>(count, [&](int64_t /*vector*/, int64_t i) IDX_MELT {
        (widens ? x86::widen_halves : x86::round_to_halves)(to + i * size_of<To>,
                                                            from + i * size_of<From>);
      });
    });
    return true;
  }
#endif
  return false;
}

// Calls `kernel(fold)`, with a copy of the fold that no store can change.
template <class Fold, class Kernel>
void dispatch_fold(const void* erased, isa level, Kernel kernel) {
  // Wide vectors repay their build time only where types are converted.
  dispatch<is_real_fold<Fold> && converts<Fold> ? isa::avx512 : isa::baseline>(
      level, [=](any_isa) IDX_MELT {
        Fold fold = *static_cast<const Fold*>(erased);
        kernel(fold);
      });
}

// Whether `alpha`, if there is one, is all that stands between a source element and its state.
template <class Fold>
concept only_weighs = std::same_as<typename Fold::source, typename Fold::state> &&
                      requires(const Fold& fold) { fold.rule.weighted; };

template <class Fold, class Value = typename Fold::value>
void seed_all(const void* erased, isa level, byte* states, const byte* values, int64_t n) {
  if (convert_halves<typename Fold::state, Value>(level, states, values, n)) return;
  dispatch_fold<Fold>(erased, level, [=](const Fold& fold) IDX_MELT {
    convert_all<typename Fold::state, Value>(
        states, values, n, [&](const Value& value) IDX_MELT { return fold.seed(value); });
  });
}

template <class Fold, class Source = typename Fold::source>
void take_all(const void* erased, isa level, byte* states, const byte* sources, int64_t n) {
  if (!static_cast<const Fold*>(erased)->is_weighted() &&
      convert_halves<typename Fold::state, Source>(level, states, sources, n)) {
    return;
  }
  dispatch_fold<Fold>(erased, level, [=](Fold& fold) IDX_MELT {
    const auto take_each = [&](const Fold& known) IDX_MELT {
      convert_all<typename Fold::state, Source>(
          states, sources, n, [&](const Source& source) IDX_MELT { return known.take(source); });
    };
    if constexpr (only_weighs<Fold>) {
      fold.rule.weighted = true;
      take_each(fold);
    } else {
      with_known_weighting(fold, take_each);
    }
  });
}

template <class Fold, class Value = typename Fold::value, class State = typename Fold::state>
[[IDX_OUT_OF_LINE]] void finish_all(const void* erased, isa level, byte* values, const byte* states,
                                    const int64_t* counts, int64_t n) {
  if (counts != nullptr) {
    const Fold fold = *static_cast<const Fold*>(erased);  // which no store can change
    for (int64_t i = 0; i < n; ++i) {
      const auto total = load<State>(states + i * size_of<State>);
      store(values + i * size_of<Value>, fold.finish(total, greater(counts[i], 1)));
    }
    return;
  }
  if (convert_halves<Value, State>(level, values, states, n)) return;
  dispatch_fold<Fold>(erased, level, [=](Fold& fold) IDX_MELT {
    if constexpr (requires { fold.rule.averages; }) fold.rule.averages = false;
    convert_all<Value, State>(values, states, n,
                              [&](const State& total) IDX_MELT { return fold.finish(total, 1); });
  });
}

}  // namespace idx::detail::host
