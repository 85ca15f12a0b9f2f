// exp and log from exactly rounded steps, so that they have the same bits in both spaces and under
// any compiler flags. Every choice is made on the bits, and none is a branch, so both vectorise.
#pragma once

#include "arithmetic.hpp"

namespace idx::detail {

template <real_float F>
struct log_constants;

// The high part of ln 2 is short enough to multiply any exponent exactly.
template <>
struct log_constants<float> {
  static constexpr float ln2_high = 0x1.62e4p-1F;
  static constexpr float ln2_low = 0x1.7f7d1cp-20F;
  static constexpr float reach = 104;  // beyond it, exp is 0 or infinite
  static constexpr int exp_degree = 7;
  static constexpr int log_terms = 5;
};

template <>
struct log_constants<double> {
  static constexpr double ln2_high = 0x1.62e42feep-1;
  static constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  static constexpr double reach = 746;
  static constexpr int exp_degree = 13;
  static constexpr int log_terms = 11;
};

template <int N>
inline constexpr double factorial = N * factorial<N - 1>;
template <>
inline constexpr double factorial<0> = 1;

// 1/N! + r/(N + 1)! + ..., two terms a step, which halves the chain of dependent operations.
template <int N, real_float F>
IDX_INLINE F exp_series(F r, F square, fusion_barrier barrier) {
  constexpr auto even = static_cast<F>(1 / factorial<N>);
  constexpr auto odd = static_cast<F>(1 / factorial<N + 1>);
  const F pair = add(even, multiply(r, odd, barrier));
  if constexpr (N + 1 == log_constants<F>::exp_degree) {
    return pair;
  } else {
    return add(pair, multiply(square, exp_series<N + 2>(r, square, barrier), barrier));
  }
}

// z * 2/(2N + 1) + z^2 * 2/(2N + 3) + ..., the tail of the series of 2 atanh.
template <int N, real_float F>
IDX_INLINE F log_series(F z, fusion_barrier barrier) {
  constexpr auto coefficient = static_cast<F>(2.0 / (2 * N + 1));
  if constexpr (N == log_constants<F>::log_terms) {
    return multiply(z, coefficient, barrier);
  } else {
    return multiply(z, add(coefficient, log_series<N + 1>(z, barrier)), barrier);
  }
}

// x = k ln 2 + r with a whole k, so that exp(x) = 2^k exp(r).
template <real_float F>
IDX_INLINE F exponential(F given, fusion_barrier barrier) {
  using format = format_of<F>;
  using bits = typename format::bits;
  using constants = log_constants<F>;
  const auto raw = bit_cast<bits>(given);
  const auto reach = bit_cast<bits>(F{constants::reach});
  const bool far = format::magnitude(raw) - reach <= format::infinity - reach;
  const auto x = bit_cast<F>(far ? (raw & format::sign) | reach : raw);

  // Adding this rounds to a whole number, and leaves it in the low bits.
  constexpr auto rounder = static_cast<F>(bits{3} << (format::fraction_bits - 1));
  const F shifted = add(multiply(x, static_cast<F>(1.4426950408889634), barrier), rounder);
  const F k = subtract(shifted, rounder);
  const F r = subtract(subtract(x, multiply(k, F{constants::ln2_high}, barrier)),
                       multiply(k, F{constants::ln2_low}, barrier));
  const F square = multiply(r, r, barrier);
  const F near_one =
      add(F{1}, add(r, multiply(square, exp_series<2>(r, square, barrier), barrier)));

  // 2^k comes in two factors, of which only the second can leave the normal range.
  const bits fields = bit_cast<bits>(shifted) - bit_cast<bits>(F{rounder}) + 2 * format::bias;
  const auto first = bit_cast<F>(fields / 2 << format::fraction_bits);
  const auto second = bit_cast<F>((fields - fields / 2) << format::fraction_bits);
  return multiply(multiply(near_one, first, barrier), second, barrier);
}

// x = 2^k (1 + f) with 1 + f near 1, and log(1 + f) = 2 atanh(f / (2 + f)).
template <real_float F>
IDX_INLINE F logarithm(F x, fusion_barrier barrier) {
  using format = format_of<F>;
  using bits = typename format::bits;
  using constants = log_constants<F>;
  constexpr bits unit = bits{1} << format::fraction_bits;
  const auto given = bit_cast<bits>(x);
  const bool tiny = given < unit;
  auto raw = bit_cast<bits>(multiply(
      x, bit_cast<F>(bit_cast<bits>(F{1}) + (tiny ? format::fraction_bits * unit : 0)), barrier));
  const int exponent = -format::bias - (tiny ? format::fraction_bits : 0);
  const auto root_half = bit_cast<bits>(static_cast<F>(0.7071067811865476));
  raw += bit_cast<bits>(F{1}) - root_half;
  const auto k = static_cast<F>(exponent + static_cast<int>(raw >> format::fraction_bits));
  const F f = subtract(bit_cast<F>(raw % unit + root_half), F{1});

  const F s = quotient(f, add(F{2}, f));
  const F half_square = multiply(multiply(F{0.5}, f, barrier), f, barrier);
  const F tail = add(half_square, log_series<1>(multiply(s, s, barrier), barrier));
  const F small = add(multiply(s, tail, barrier), multiply(k, F{constants::ln2_low}, barrier));
  const auto usual = bit_cast<bits>(
      add(add(subtract(small, half_square), f), multiply(k, F{constants::ln2_high}, barrier)));

  const bits beyond = given == format::infinity ? given : bits{format::quiet_nan};
  const bits edge = format::magnitude(given) == 0 ? format::sign | format::infinity : beyond;
  const bits is_usual = given - 1 < format::infinity - 1 ? ~bits{0} : 0;
  return bit_cast<F>((usual & is_usual) | (edge & ~is_usual));
}

}  // namespace idx::detail
