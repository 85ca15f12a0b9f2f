// Conversions between element types: a caller's scalar, and sources that widen exactly.
#pragma once

#include <limits>
#include <optional>
#include <utility>

#include "../scalar.hpp"
#include "../view.hpp"

namespace idx::detail {

template <class T>
using accumulator_t = typename scalar_traits<T>::accumulator;

template <class From, class To>
constexpr bool canonical_widens() {
  if constexpr (std::same_as<From, To>) {
    return true;
  } else if constexpr (!built_in_number<From> || !built_in_number<To> || std::same_as<To, truth>) {
    return false;
  } else if constexpr (std::same_as<From, truth>) {
    return true;
  } else if constexpr (is_complex<To>) {
    if constexpr (is_complex<From>) {
      return sizeof(From) < sizeof(To);
    } else {
      return canonical_widens<From, decltype(To::re)>();
    }
  } else if constexpr (integer<From>) {
    return sizeof(From) < sizeof(To) && !(std::is_signed_v<From> && std::is_unsigned_v<To>);
  } else {
    return !is_complex<From> && real_float<To> && sizeof(From) < sizeof(To);
  }
}

template <class From, class To>
concept widens_to = canonical_widens<canonical_t<From>, canonical_t<To>>();

// Between accumulators, where `To` holds every `From`.
template <class To, class From>
IDX_INLINE To exactly(const From& from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (is_complex<To> && is_complex<From>) {
    return {exactly<double>(from.re), exactly<double>(from.im)};
  } else if constexpr (is_complex<To>) {
    return {exactly<decltype(To::re)>(from), 0};
#ifdef __CUDA_ARCH__
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>) {
    double wide;  // a cast would flush denormals under --use_fast_math
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(from));
    return wide;
#endif
  } else {
    return static_cast<To>(+from);
  }
}

template <class Number>
bool is_zero(Number number) {
  return format_of<double>::magnitude(nearest_bits<format_of<double>>(number)) == 0;
}

template <integer To, class Number>
std::optional<To> whole_number(Number number) {
  if constexpr (std::is_integral_v<Number>) {
    if (!std::in_range<To>(+number)) return std::nullopt;
    return static_cast<To>(+number);
  } else {
    using format = format_of<double>;
    const uint64_t bits = nearest_bits<format>(number);
    if (format::magnitude(bits) >= bit_cast<uint64_t>(0x1p64)) return std::nullopt;
    const auto size = static_cast<uint64_t>(bit_cast<double>(format::magnitude(bits)));
    if (nearest_bits<format>(size) != format::magnitude(bits)) return std::nullopt;
    if ((bits & format::sign) == 0) return whole_number<To>(size);
    if (size > format::sign) return std::nullopt;
    return whole_number<To>(static_cast<int64_t>(0 - size));
  }
}

template <real_float To, class Number>
To nearest_real(Number number) {
  return bit_cast<To>(nearest_bits<format_of<To>>(number));
}

// `number` as the canonical type `To`, or nothing if that type cannot hold it.
template <class To, class Number>
std::optional<To> converted(const Number& number) {
  if constexpr (is_complex<Number>) {
    if constexpr (is_complex<To>) {
      using part = decltype(To::re);
      return To{nearest_real<part>(number.re), nearest_real<part>(number.im)};
    } else {
      return is_zero(number.im) ? converted<To>(number.re) : std::nullopt;
    }
  } else if constexpr (!std::is_arithmetic_v<Number>) {
    return converted<To>(scalar_traits<Number>::widen(number));
  } else if constexpr (is_complex<To>) {
    return To{nearest_real<decltype(To::re)>(number), 0};
  } else if constexpr (std::same_as<To, truth>) {
    return truth{static_cast<uint8_t>(!is_zero(number))};
  } else if constexpr (integer<To>) {
    return whole_number<To>(number);
  } else if constexpr (real_float<To>) {
    return nearest_real<To>(number);
  } else {
    return To{number};
  }
}

// An array or a pointer converts to bool, but is not meant as one. A long double would round twice.
template <class S, class T>
concept scalar_for =
    std::same_as<S, T> ||
    (std::convertible_to<S, T> && !tensor_like<const S> &&
     !((std::is_pointer_v<S> || std::same_as<S, long double>) && built_in_number<T>)) ||
    (built_in_number<S> && built_in_number<T>) ||
    (built_in_number<S> && number<T> && plain_number<accumulator_t<T>>);

// A caller's scalar as a `T`. A failed conversion is raised by the call, which may only report it.
template <class T>
class scalar {
 public:
  scalar() = default;

  template <scalar_for<T> S>
  scalar(const S& given) : given_{true} {
    if constexpr (std::same_as<S, T> || !built_in_number<S> || !number<T>) {
      const T value = given;
      keep(std::optional{value});
    } else if constexpr (built_in_number<T>) {
      keep(converted<canonical_t<T>>(given));
    } else if constexpr (plain_number<accumulator_t<T>>) {
      const auto wide = converted<accumulator_t<T>>(given);
      keep(wide ? std::optional{scalar_traits<T>::narrow(*wide)} : std::nullopt);
    } else {
      keep(std::optional{static_cast<T>(given)});
    }
  }

  [[nodiscard]] bool given() const { return given_; }

  // Zeros unless a value was given.
  [[nodiscard]] const byte* bytes(const char* operation) const {
    if (!held_) fail<value_error>(operation, "the element type cannot hold the given scalar");
    return bytes_;
  }

 private:
  template <class Value>
  void keep(const std::optional<Value>& value) {
    held_ = value.has_value();
    if (value) std::memcpy(bytes_, &*value, sizeof(T));
  }

  alignas(T) byte bytes_[sizeof(T)] = {};
  bool given_ = false;
  bool held_ = true;
};

}  // namespace idx::detail
