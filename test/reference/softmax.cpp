#include "reference/softmax.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "reference/reduction.hpp"

namespace reference {
namespace {

template <class F>
constexpr F by_type(float narrow, double wide) {
  return static_cast<F>(sizeof(F) == sizeof(float) ? narrow : wide);
}

template <class F>
constexpr F ln2_high = by_type<F>(0x1.62e4p-1F, 0x1.62e42feep-1);
template <class F>
constexpr F ln2_low = by_type<F>(0x1.7f7d1cp-20F, 0x1.a39ef35793c76p-33);

template <class F>
F inverse_factorial(int n) {
  double product = 1;
  for (int i = 2; i <= n; ++i) product *= i;
  return static_cast<F>(1 / product);
}

template <class F>
F exponential(F x) {
  if (std::isnan(x)) return x;
  x = std::clamp(x, -by_type<F>(104, 746), by_type<F>(104, 746));
  const F k = std::nearbyint(x * static_cast<F>(1.4426950408889634));
  const F r = (x - (k * ln2_high<F>)) - (k * ln2_low<F>);
  F series = 0;
  for (int n = sizeof(F) == sizeof(float) ? 6 : 12; n >= 2; n -= 2) {
    series = (inverse_factorial<F>(n) + (r * inverse_factorial<F>(n + 1))) + (r * r * series);
  }
  return std::ldexp(1 + (r + (r * r * series)), static_cast<int>(k));
}

template <class F>
F logarithm(F x) {
  if (x <= 0 || !std::isfinite(x)) return std::log(x);
  int exponent = 0;
  if (std::frexp(x, &exponent) < static_cast<F>(0.7071067811865476)) --exponent;
  const auto k = static_cast<F>(exponent);
  const F f = std::ldexp(x, -exponent) - 1;
  const F s = f / (2 + f);
  F series = 0;
  for (int n = sizeof(F) == sizeof(float) ? 5 : 11; n >= 1; --n) {
    series = s * s * (static_cast<F>(2.0 / ((2 * n) + 1)) + series);
  }
  const F half_square = f / 2 * f;
  const F small = (s * (half_square + series)) + (k * ln2_low<F>);
  return ((small - half_square) + f) + (k * ln2_high<F>);
}

template <class F>
F with_plain_nan(F value) {
  return std::isnan(value) ? std::numeric_limits<F>::quiet_NaN() : value;
}

}  // namespace

template <class F>
softmax_results<F> softmax(const std::vector<F>& x, const selection& by, std::int64_t groups) {
  constexpr F infinity = std::numeric_limits<F>::infinity();
  constexpr number type = sizeof(F) == sizeof(float) ? number::f32 : number::f64;
  std::vector<F> tops(groups, -infinity);
  reduce(type, tops.data(), by, x.data(), {operation::amax});

  auto shifted = picked(tops, by);
  std::vector<F> powers(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    shifted[i] = x[i] - shifted[i];
    powers[i] = exponential(shifted[i]);
  }
  std::vector<F> totals(groups);
  reduce(type, totals.data(), by, powers.data(), {.include_self = false});

  softmax_results<F> results;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto g = by.positions[i];
    results.softmax.push_back(g == left_out ? 0 : with_plain_nan(powers[i] / totals[g]));
    results.log_softmax.push_back(
        g == left_out ? -infinity : with_plain_nan(shifted[i] - logarithm(totals[g])));
  }
  for (std::int64_t g = 0; g < groups; ++g) {
    results.logsumexp.push_back(std::isfinite(tops[g]) ? tops[g] + logarithm(totals[g]) : tops[g]);
  }
  return results;
}

template softmax_results<float> softmax(const std::vector<float>&, const selection&, std::int64_t);
template softmax_results<double> softmax(const std::vector<double>&, const selection&,
                                         std::int64_t);

}  // namespace reference
