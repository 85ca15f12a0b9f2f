// What the host's strategies need to know about a fold.
#pragma once

#include "../rules.hpp"
#include "isa.hpp"

namespace idx::detail::host {

// A state that leaves the bits of any other unchanged when joined with it. A complex product has
// none, because of its zeros' signs and its infinities.
template <plain_number A>
A identity_of(const sum_rule<A>& /*rule*/) {
  if constexpr (integer<A>) {
    return 0;
  } else if constexpr (is_complex<A>) {
    return {identity_of(sum_rule<decltype(A::re)>{}), identity_of(sum_rule<decltype(A::re)>{})};
  } else {
    return bit_cast<A>(typename format_of<A>::bits{format_of<A>::sign});
  }
}

template <class A>
  requires integer<A> || real_float<A>
A identity_of(const product_rule<A>& /*rule*/) {
  return 1;
}

template <class A>
typename integer_mean_rule<A>::state identity_of(const integer_mean_rule<A>& /*rule*/) {
  return 0;
}

template <class A>
typename keyed_extreme_rule<A>::state identity_of(const keyed_extreme_rule<A>& /*rule*/) {
  return 0;
}

template <class Fold>
concept has_identity = requires(const Fold& fold) { identity_of(fold.rule); };

// Whether an element can hold its own running state, so that updating it in place loses nothing.
// A user's operation could tell a stored NaN from the one that it returned.
template <class Fold, class Value = typename Fold::value>
inline constexpr bool is_lossless =
    !number<Value> || (built_in_number<Value> && sizeof(Value) == sizeof(typename Fold::state) &&
                       (!Fold::opaque || integer<typename Fold::state>));

// Whether an element is its own state, with nothing to convert.
template <class Fold>
inline constexpr bool keeps_state =
    std::same_as<typename Fold::value, typename Fold::state> && Fold::native != native_atomic::max;

// Each vector form costs compile time, so only those that gain get one.
template <class Fold>
concept has_vector_form =
    has_identity<Fold> && built_in_number<typename Fold::value> &&
    !is_complex<typename Fold::value> &&
    sizeof(typename Fold::state) <= sizeof(accumulator_t<typename Fold::value>);

template <class Fold, class Value = typename Fold::value>
inline constexpr bool is_real_fold = real_float<Value> || is_float16<Value>;

template <class Fold>
inline constexpr bool converts = !std::same_as<typename Fold::source, typename Fold::state>;

// `load` and `store`, but a complex value goes part by part, and so stays out of integer registers.
template <class T>
IDX_MELT inline T load_number(const byte* at) {
  if constexpr (is_complex<T>) {
    return {load<decltype(T::re)>(at), load<decltype(T::re)>(at + sizeof(T::re))};
  } else {
    return load<T>(at);
  }
}

template <class T>
IDX_MELT inline void store_number(byte* at, const T& value) {
  if constexpr (is_complex<T>) {
    store(at, value.re);
    store(at + sizeof value.re, value.im);
  } else {
    store(at, value);
  }
}

// For a fold that is known to have no `alpha`: a copy in which the compiler knows it too.
template <class Fold>
IDX_MELT inline Fold without_alpha(Fold fold) {
  if constexpr (requires { fold.rule.weighted; }) fold.rule.weighted = false;
  return fold;
}

#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(precise, on, push)
#endif
// Cheaper than a test of the bits for a value that is in a floating-point register.
template <class State>
IDX_MELT inline bool is_unordered(const State& x) {
  if constexpr (is_complex<State>) {
    return __builtin_isunordered(x.re, x.im);
  } else {
    return __builtin_isunordered(x, x);
  }
}
#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(pop)
#endif

// `with_plain_nan`, likewise.
template <class State>
IDX_MELT inline State plain_if_nan(const State& x) {
  if constexpr (real_float<State> && has_exact_math<State>) {
    return is_unordered(x) ? quiet_nan<State>() : x;
  } else {
    return with_plain_nan(x);
  }
}

// A sum's flags would keep its loops from vectorising, so these two call `body` with a copy of
// the fold in which the compiler knows one of them.
template <class Fold, class Body>
IDX_MELT inline void with_known_weighting(const Fold& fold, const Body& body) {
  Fold known = fold;
  if constexpr (requires { known.rule.weighted; }) {
    known.rule.weighted = true;
    if (fold.rule.weighted) return body(known);
    known.rule.weighted = false;
  }
  body(known);
}

template <class Fold, class Body>
IDX_MELT inline void with_known_averaging(const Fold& fold, const Body& body) {
  Fold known = fold;
  if constexpr (requires { known.rule.averages; } && !integer<typename Fold::state>) {
    known.rule.averages = true;
    if (fold.rule.averages) return body(known);
    known.rule.averages = false;
  }
  body(known);
}

}  // namespace idx::detail::host
