// The reference's own number types, named at run time so that it is compiled only once.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

namespace reference {

// A 16-bit float, converted by arithmetic and not by the bit tricks that a library would use.
template <int FractionBits>
struct short_float {
  static constexpr int sign = 0x8000;
  static constexpr int one = 1 << FractionBits;
  static constexpr int infinity = sign - one;
  static constexpr int lowest_exponent = 2 - (1 << (14 - FractionBits));

  std::uint16_t bits = 0;

  short_float() = default;
  explicit short_float(float value) {
    int code = infinity + (one / 2);
    if (!std::isnan(value))
      code = magnitude_code(std::fabs(value)) + (std::signbit(value) ? sign : 0);
    bits = static_cast<std::uint16_t>(code);
  }

  explicit operator float() const {
    const int code = bits % sign;
    if (code > infinity) return std::numeric_limits<float>::quiet_NaN();
    const int binade = std::max((code / one) - 1, 0);
    const float magnitude = code == infinity ? std::numeric_limits<float>::infinity()
                                             : std::ldexp(static_cast<float>(code - (binade * one)),
                                                          binade + lowest_exponent - FractionBits);
    return bits >= sign ? -magnitude : magnitude;
  }

 private:
  static int magnitude_code(double magnitude) {
    if (std::isinf(magnitude)) return infinity;
    const int exponent = std::max(std::ilogb(magnitude), lowest_exponent);
    const auto steps = std::lrint(std::ldexp(magnitude, FractionBits - exponent));
    return std::min(((exponent - lowest_exponent) * one) + static_cast<int>(steps), infinity);
  }
};

using half = short_float<10>;
using bfloat16 = short_float<7>;

// A byte that stands for a bool: any value but zero is true.
struct boolean {
  std::uint8_t byte = 0;
};

enum class number : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128
};

// Calls `f` with a zero of the type that `type` names.
template <class F>
void with_type(number type, const F& f) {
  switch (type) {
    case number::boolean:
      return f(boolean{});
    case number::i8:
      return f(std::int8_t{});
    case number::u8:
      return f(std::uint8_t{});
    case number::i16:
      return f(std::int16_t{});
    case number::u16:
      return f(std::uint16_t{});
    case number::i32:
      return f(std::int32_t{});
    case number::u32:
      return f(std::uint32_t{});
    case number::i64:
      return f(std::int64_t{});
    case number::u64:
      return f(std::uint64_t{});
    case number::f16:
      return f(half{});
    case number::bf16:
      return f(bfloat16{});
    case number::f32:
      return f(float{});
    case number::f64:
      return f(double{});
    case number::c64:
      return f(std::complex<float>{});
    case number::c128:
      return f(std::complex<double>{});
  }
}

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

template <class T>
inline constexpr bool is_short_float = false;
template <int FractionBits>
inline constexpr bool is_short_float<short_float<FractionBits>> = true;

}  // namespace reference
