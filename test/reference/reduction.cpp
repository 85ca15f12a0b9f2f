#include "reference/reduction.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace reference {
namespace {

constexpr std::size_t run_length = 256;

__extension__ using wide = __int128;
__extension__ using unsigned_wide = unsigned __int128;

template <class T>
auto widen(T value) {
  if constexpr (std::same_as<T, boolean>) {
    return boolean{static_cast<std::uint8_t>(value.byte != 0)};
  } else if constexpr (std::integral<T>) {
    return static_cast<wide>(value);
  } else if constexpr (is_short_float<T>) {
    return static_cast<float>(value);
  } else {
    return value;
  }
}

// Orders by value, with -0 below +0.
template <std::floating_point F>
auto rank(F value) {
  return std::pair{value, !std::signbit(value)};
}

// Scaling by a power of two is exact, and long double has the exponent range to undo it.
template <class F>
long double magnitude(std::complex<F> value) {
  const double largest = std::max(std::fabs(value.real()), std::fabs(value.imag()));
  if (largest == 0 || std::isinf(largest)) return largest;
  const int exponent = std::ilogb(largest);
  const double re = std::ldexp(static_cast<double>(value.real()), -exponent);
  const double im = std::ldexp(static_cast<double>(value.imag()), -exponent);
  return std::ldexp(static_cast<long double>((re * re) + (im * im)), 2 * exponent);
}

template <class F>
auto rank(std::complex<F> value) {
  return std::tuple{magnitude(value), rank(value.real()), rank(value.imag())};
}

template <class F>
bool has_nan(std::complex<F> value) {
  return std::isnan(value.real()) || std::isnan(value.imag());
}

bool is_extreme(operation op) { return op == operation::amax || op == operation::amin; }

template <class A>
A extreme(operation op, A a, A b) {
  return (rank(a) < rank(b)) == (op == operation::amax) ? b : a;
}

boolean combine(operation op, boolean a, boolean b) {
  const bool any = op == operation::sum || op == operation::amax;
  return {static_cast<std::uint8_t>(any ? a.byte | b.byte : a.byte & b.byte)};
}

wide combine(operation op, wide a, wide b) {
  if (op == operation::amax) return std::max(a, b);
  if (op == operation::amin) return std::min(a, b);
  if (op != operation::prod) return a + b;
  return static_cast<wide>(static_cast<unsigned_wide>(a) * static_cast<unsigned_wide>(b));
}

template <std::floating_point F>
F combine(operation op, F a, F b) {
  if (!is_extreme(op)) return op == operation::prod ? a * b : a + b;
  return std::isnan(a) || std::isnan(b) ? std::numeric_limits<F>::quiet_NaN() : extreme(op, a, b);
}

template <class F>
std::complex<F> combine(operation op, std::complex<F> a, std::complex<F> b) {
  if (is_extreme(op)) return has_nan(a) ? a : has_nan(b) ? b : extreme(op, a, b);
  if (op != operation::prod) return {a.real() + b.real(), a.imag() + b.imag()};
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}

boolean finish(operation /*op*/, boolean total, std::int64_t /*count*/) { return total; }

wide finish(operation op, wide total, std::int64_t count) {
  if (op != operation::mean) return total;
  return (total / count) - (total % count < 0 ? 1 : 0);
}

template <std::floating_point F>
F finish(operation op, F total, std::int64_t count) {
  if (op == operation::mean) total /= static_cast<F>(count);
  return std::isnan(total) ? std::numeric_limits<F>::quiet_NaN() : total;
}

template <class F>
std::complex<F> finish(operation op, std::complex<F> total, std::int64_t count) {
  constexpr F nan = std::numeric_limits<F>::quiet_NaN();
  if (is_extreme(op) && has_nan(total)) return {nan, nan};
  return {finish(op, total.real(), count), finish(op, total.imag(), count)};
}

// Folds `terms` in place, level by level.
template <class A>
A fold(operation op, const A* old, std::span<A> terms) {
  if (old != nullptr) terms[0] = combine(op, *old, terms[0]);
  while (terms.size() > 1) {
    std::size_t runs = 0;
    for (std::size_t first = 0; first < terms.size(); first += run_length) {
      A total = terms[first];
      for (auto i = first + 1; i < std::min(first + run_length, terms.size()); ++i) {
        total = combine(op, total, terms[i]);
      }
      terms[runs++] = total;
    }
    terms = terms.first(runs);
  }
  return terms[0];
}

template <class T>
auto contribution(T value, std::optional<double> alpha) {
  using accumulator = decltype(widen(value));
  if constexpr (!std::same_as<T, boolean>) {
    if (alpha) return combine(operation::prod, static_cast<accumulator>(*alpha), widen(value));
  }
  return widen(value);
}

template <class T>
void reduce_as(T* x, const integers& positions, const T* values, const reduction& how) {
  if (positions.empty()) return;
  integers starts(*std::ranges::max_element(positions) + 2);
  for (const auto position : positions) {
    if (position != left_out) ++starts[position + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  std::vector<decltype(widen(T{}))> terms(starts.back());
  auto next = starts;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] != left_out) terms[next[positions[i]]++] = contribution(values[i], how.alpha);
  }

  for (std::size_t slot = 0; slot + 1 < starts.size(); ++slot) {
    const auto count = starts[slot + 1] - starts[slot];
    if (count == 0) continue;
    const auto old = widen(x[slot]);
    const auto total = fold(how.op, how.include_self ? &old : nullptr,
                            std::span{terms}.subspan(starts[slot], count));
    x[slot] = static_cast<T>(finish(how.op, total, count + (how.include_self ? 1 : 0)));
  }
}

}  // namespace

void reduce(number type, void* x, const selection& to, const void* values, const reduction& how) {
  with_type(type, [&]<class T>(T /*zero*/) {
    reduce_as(static_cast<T*>(x), to.positions, static_cast<const T*>(values), how);
  });
}

}  // namespace reference
