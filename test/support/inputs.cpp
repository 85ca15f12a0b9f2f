#include "support/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

namespace test {
namespace {

using reference::operation;

template <class T>
T one_of(dice& random, std::initializer_list<T> choices) {
  return std::data(choices)[random.below(std::ssize(choices))];
}

// No expression draws twice, because compilers differ on which draw would come first.
double unit_value(dice& random) {
  const double sign = one_of(random, {-1.0, 1.0});
  return sign * (random.below(50'000) == 0 ? 2 : 1);
}

template <std::floating_point F>
F draw_float(dice& random, flavour kind) {
  using limits = std::numeric_limits<F>;
  switch (kind) {
    case flavour::rough: {
      const auto exponent = static_cast<int>(random.below(7));
      return static_cast<F>(std::ldexp(random.fraction() - 0.5, exponent));
    }
    case flavour::near_one:
      return static_cast<F>(1 + ((random.fraction() - 0.5) / 64));
    case flavour::whole:
      return static_cast<F>(random.between(-2, 2));
    case flavour::unit:
      return static_cast<F>(unit_value(random));
    case flavour::special:
      break;
  }
  const F sign = one_of<F>(random, {-1, 1});
  return sign * one_of<F>(random, {0, 0, 1, 3, 4, 0.5, limits::denorm_min(), limits::min(),
                                   limits::min() / 4, limits::max(), limits::max() / 2,
                                   limits::infinity(), limits::quiet_NaN()});
}

template <std::integral I>
I draw_integer(dice& random, flavour kind) {
  using limits = std::numeric_limits<I>;
  if (kind == flavour::special) return one_of<I>(random, {0, 1, limits::min(), limits::max()});
  // Odd factors keep a long product from reaching zero.
  const bool factor = kind == flavour::near_one || kind == flavour::unit;
  return static_cast<I>(random.bits() | (factor ? 1U : 0U));
}

template <class T>
T draw_short_float(dice& random, flavour kind) {
  if (kind != flavour::special) return T{draw_float<float>(random, kind)};
  const int sign = one_of(random, {0, T::sign});
  T value;
  value.bits = static_cast<std::uint16_t>(
      sign + one_of(random, {0, 0, 1, 3, T::one, 0x3c01, 0x3f00, 0x4000, T::infinity - 1,
                             T::infinity, T::infinity + 1}));
  return value;
}

template <class F>
std::complex<F> draw_complex(dice& random, flavour kind) {
  const auto re = draw_float<F>(random, kind);
  const auto im = draw_float<F>(random, kind);
  if (kind == flavour::near_one) return {re, im - 1};
  if (kind == flavour::unit) return im > 0 ? std::complex<F>{re, 0} : std::complex<F>{0, re};
  return {re, im};
}

template <class T>
T draw(dice& random, flavour kind) {
  if constexpr (std::same_as<T, reference::boolean>) {
    return {one_of<std::uint8_t>(random, {0, 1})};
  } else if constexpr (std::integral<T>) {
    return draw_integer<T>(random, kind);
  } else if constexpr (reference::is_short_float<T>) {
    return draw_short_float<T>(random, kind);
  } else if constexpr (reference::is_complex<T>) {
    return draw_complex<typename T::value_type>(random, kind);
  } else {
    return draw_float<T>(random, kind);
  }
}

std::int64_t draw_index(dice& random, std::int64_t slots, spread kind) {
  const auto anywhere = random.below(slots);
  switch (kind) {
    case spread::zipf:
      return static_cast<std::int64_t>(std::pow(static_cast<double>(slots), random.fraction())) - 1;
    case spread::hot:
      return random.below(10) == 0 ? anywhere : slots / 3;
    case spread::few:
      return (slots - 1) * random.below(5) / 4;
    case spread::sparse:
      return anywhere / 97 * 97;
    case spread::padded:
      return random.below(3) == 0 ? -1 : anywhere;
    default:
      return anywhere;
  }
}

}  // namespace

std::uint64_t dice::bits() {
  auto z = state_ += 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

std::int64_t dice::below(std::int64_t limit) {
  return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(limit));
}

double dice::fraction() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

std::string name_of(spread kind) {
  constexpr std::array names{"uniform", "zipf", "sorted", "hot", "few", "sparse", "padded"};
  return names.at(static_cast<std::size_t>(kind));
}

integers random_indices(std::int64_t count, std::int64_t slots, spread kind) {
  dice random{static_cast<std::uint64_t>((count * 31) + slots)};
  integers indices(count);
  for (auto& index : indices) index = draw_index(random, slots, kind);
  if (kind != spread::sorted) return indices;

  integers counts(slots);
  for (const auto index : indices) ++counts[index];
  return reference::repeated({slots}, 0, counts).positions;
}

integers random_integers(std::int64_t count, std::int64_t low, std::int64_t high) {
  auto values = random_indices(count, high - low + 1);
  for (auto& value : values) value += low;
  return values;
}

integers permutation(std::int64_t size) {
  dice random{static_cast<std::uint64_t>(size)};
  integers indices(size);
  std::iota(indices.begin(), indices.end(), 0);
  for (auto i = size - 1; i > 0; --i) std::swap(indices[i], indices[random.below(i + 1)]);
  return indices;
}

flags random_flags(std::int64_t count, double density) {
  dice random{static_cast<std::uint64_t>(count)};
  flags truth(count);
  for (auto& flag : truth) {
    if (random.fraction() < density) flag = one_of<std::uint8_t>(random, {1, 1, 2, 128, 255});
  }
  return truth;
}

flavour order_sensitive(operation op) {
  return op == operation::prod ? flavour::near_one : flavour::rough;
}

flavour order_free(operation op) {
  if (op == operation::amax || op == operation::amin) return flavour::rough;
  return op == operation::prod ? flavour::unit : flavour::whole;
}

void fill_numbers(reference::number type, void* out, std::int64_t count, flavour kind,
                  std::uint64_t seed) {
  dice random{seed};
  reference::with_type(type, [&]<class T>(T /*zero*/) {
    std::generate_n(static_cast<T*>(out), count, [&] { return draw<T>(random, kind); });
  });
}

void fill_bytes(void* out, std::size_t size, std::uint64_t seed) {
  dice random{seed};
  std::generate_n(static_cast<std::uint8_t*>(out), size,
                  [&] { return static_cast<std::uint8_t>(random.bits()); });
}

}  // namespace test
