// Element types: the 16-bit floats, and the traits through which reductions see any number.
#pragma once

#include <concepts>

#include "detail/float_bits.hpp"

// Declared only, so that idx knows CUDA's 16-bit types without the cost of their headers.
struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace idx {

/// A 16-bit float for storage: it converts, rounding once to nearest, and has no arithmetic.
template <class Format>
struct basic_float16 {
  using format = Format;
  std::uint16_t bits;

  basic_float16() = default;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  IDX_HOST_DEVICE explicit basic_float16(Number number)
      : bits{detail::nearest_bits<Format>(number)} {}

  IDX_INLINE static basic_float16 from_bits(std::uint16_t bits) {
    return detail::bit_cast<basic_float16>(bits);
  }

  IDX_INLINE explicit operator float() const { return detail::widen_16<Format>(bits); }
};

using half = basic_float16<detail::binary16>;
using bfloat16 = basic_float16<detail::brain16>;

/// Specialise this to reduce a number type of your own:
///
///     template <> struct idx::scalar_traits<fixed> {
///       using accumulator = double;
///       IDX_HOST_DEVICE static double widen(fixed x);
///       IDX_HOST_DEVICE static fixed narrow(double x);
///     };
///
/// A built-in accumulator follows idx's rules. Any other supplies what its reductions use: `+`,
/// `*`, `<`, `/` by an `std::int64_t` count, and `!=` for `nonzero`.
template <class T>
struct scalar_traits {};

template <class T>
concept number = requires { typename scalar_traits<T>::accumulator; };

namespace detail {

template <class Real>
struct complex {
  Real re;
  Real im;
};

// bool as it lies in memory, where any byte but zero is true.
struct truth {
  uint8_t stored;
};

// The complex types of std, cuda::std and Thrust.
template <class T>
concept foreign_complex = requires(const T& z) {
  requires std::floating_point<typename T::value_type>;
  requires sizeof(T) == 2 * sizeof(typename T::value_type) && sizeof(T) <= 16;
  z.real();
  z.imag();
};

template <class T>
inline constexpr bool is_complex = false;
template <class Real>
inline constexpr bool is_complex<complex<Real>> = true;

template <class T>
inline constexpr bool is_float16 = std::same_as<T, half> || std::same_as<T, bfloat16>;

template <class T>
concept real_float = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8;

template <class T>
constexpr auto pick_canonical() {
  if constexpr (std::same_as<T, bool>) {
    return std::type_identity<truth>{};
  } else if constexpr (integer<T>) {
    using plain = unsigned_of<sizeof(T)>;
    return std::conditional<std::is_signed_v<T>, std::make_signed_t<plain>, plain>{};
  } else if constexpr (std::same_as<T, __half>) {
    return std::type_identity<half>{};
  } else if constexpr (std::same_as<T, __nv_bfloat16>) {
    return std::type_identity<bfloat16>{};
  } else if constexpr (foreign_complex<T>) {
    return std::type_identity<complex<typename T::value_type>>{};
  } else {
    return std::type_identity<T>{};
  }
}

// One type for all that have the same bits and meaning, so that they share kernels.
template <class T>
using canonical_t = typename decltype(pick_canonical<T>())::type;

template <class T>
concept plain_number = integer<T> || real_float<T> || is_complex<T>;

template <class T>
concept built_in_number = plain_number<canonical_t<T>> || is_float16<canonical_t<T>> ||
                          std::same_as<canonical_t<T>, truth>;

}  // namespace detail

template <detail::built_in_number T>
struct scalar_traits<T> {
 private:
  using stored = detail::canonical_t<T>;
  static constexpr bool is_bool = std::same_as<stored, detail::truth>;

 public:
  using accumulator = std::conditional_t<detail::is_float16<stored>, float,
                                         std::conditional_t<is_bool, std::int8_t, stored>>;

  IDX_INLINE static accumulator widen(const T& x) {
    if constexpr (detail::is_float16<stored>) {
      return detail::widen_16<typename stored::format>(detail::bit_cast<std::uint16_t>(x));
    } else if constexpr (is_bool) {
      return detail::bit_cast<std::uint8_t>(x) != 0 ? 1 : 0;
    } else {
      return detail::bit_cast<accumulator>(x);
    }
  }

  IDX_INLINE static T narrow(const accumulator& x) {
    if constexpr (detail::is_float16<stored>) {
      return detail::bit_cast<T>(detail::narrow_16<typename stored::format>(x));
    } else {
      return detail::bit_cast<T>(x);
    }
  }
};

}  // namespace idx
