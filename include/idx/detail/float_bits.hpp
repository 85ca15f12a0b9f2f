// Binary floating-point formats, in integer arithmetic that no flag or rounding mode can change.
#pragma once

#include <concepts>

#include "config.hpp"

namespace idx::detail {

template <int ExponentBits, int FractionBits>
struct binary_format {
  using bits = unsigned_of<(1 + ExponentBits + FractionBits) / 8>;
  static constexpr int fraction_bits = FractionBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr bits sign = bits{1} << (ExponentBits + FractionBits);
  static constexpr bits infinity = sign - (bits{1} << FractionBits);
  static constexpr bits quiet_nan = infinity | bits{1} << (FractionBits - 1);

  IDX_INLINE static constexpr bits magnitude(bits b) { return static_cast<bits>(b & (sign - 1)); }
  IDX_INLINE static constexpr bool is_nan(bits b) { return magnitude(b) > infinity; }
};

using binary16 = binary_format<5, 10>;
using brain16 = binary_format<8, 7>;
template <std::floating_point F>
using format_of = std::conditional_t<sizeof(F) == 4, binary_format<8, 23>, binary_format<11, 52>>;

// Shifts right by 1 or more, to nearest with ties to even. `value` must leave its top bit free.
template <class Unsigned>
IDX_INLINE constexpr Unsigned shift_to_nearest(Unsigned value, Unsigned by) {
  return (value + (Unsigned{1} << (by - 1)) - 1 + (value >> by & 1)) >> by;
}

// The format's nearest value to significand * 2^exponent, without a sign.
template <class Format>
IDX_HOST_DEVICE uint64_t nearest_magnitude(uint64_t significand, int exponent) {
  if (significand == 0) return 0;
  if (significand >> 62 != 0) {  // the lost bits only matter as a tie-breaker
    significand = significand >> 2 | static_cast<uint64_t>((significand & 3) != 0);
    exponent += 2;
  }
  const int leading = greater(exponent + bit_width(significand) - 1, 1 - Format::bias);
  if (leading > Format::bias) return Format::infinity;
  const int excess = leading - Format::fraction_bits - exponent;
  const uint64_t rounded =
      excess > 0 ? shift_to_nearest(significand, static_cast<uint64_t>(lesser(excess, 63)))
                 : significand << -excess;
  return (static_cast<uint64_t>(leading + Format::bias - 1) << Format::fraction_bits) + rounded;
}

// Any built-in number in the given format, rounded once.
template <class Format, class Number>
IDX_HOST_DEVICE typename Format::bits nearest_bits(Number number) {
  using bits = typename Format::bits;
  if constexpr (std::is_floating_point_v<Number> && sizeof(Number) > 8) {
    return nearest_bits<Format>(static_cast<double>(number));
  } else if constexpr (std::is_floating_point_v<Number>) {
    using from = format_of<Number>;
    if constexpr (std::is_same_v<from, Format>) return bit_cast<typename from::bits>(number);
    const auto raw = bit_cast<typename from::bits>(number);
    const uint64_t sign = (raw & from::sign) != 0 ? Format::sign : 0;
    if (from::is_nan(raw)) return static_cast<bits>(sign | Format::quiet_nan);
    if (from::magnitude(raw) == from::infinity) return static_cast<bits>(sign | Format::infinity);
    const uint64_t field = greater<uint64_t>(from::magnitude(raw) >> from::fraction_bits, 1);
    const uint64_t significand = from::magnitude(raw) - ((field - 1) << from::fraction_bits);
    const int exponent = static_cast<int>(field) - from::bias - from::fraction_bits;
    return static_cast<bits>(sign | nearest_magnitude<Format>(significand, exponent));
  } else {
    const auto wide = static_cast<uint64_t>(+number);
    if (std::is_signed_v<Number> && wide >> 63 != 0) {
      return static_cast<bits>(Format::sign | nearest_magnitude<Format>(0 - wide, 0));
    }
    return static_cast<bits>(nearest_magnitude<Format>(wide, 0));
  }
}

// The two conversions below sit in inner loops, so they have no branches. NaNs lose their payload
// on the way down.

template <class Format>
IDX_INLINE float widen_16(uint16_t b) {
  if constexpr (std::is_same_v<Format, brain16>) {
    return bit_cast<float>(uint32_t{b} << 16);
  } else {
#ifdef __CUDA_ARCH__
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(b));
    return wide;
#else
    const uint32_t size = Format::magnitude(b);
    const uint32_t normal = (size << 13) + (size >= Format::infinity ? 0x70000000U : 0x38000000U);
    const auto tiny = bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
    const uint32_t is_tiny = size < 0x400 ? ~0U : 0U;
    return bit_cast<float>((tiny & is_tiny) | (normal & ~is_tiny) | (uint32_t{b} & 0x8000U) << 16);
#endif
  }
}

template <class Format>
IDX_INLINE uint16_t narrow_16(float wide) {
  const auto b = bit_cast<uint32_t>(wide);
#if __CUDA_ARCH__ >= 800
  uint16_t narrow;
  if constexpr (std::is_same_v<Format, binary16>) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(wide));
  } else {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(wide));
  }
  return format_of<float>::is_nan(b) ? Format::quiet_nan : narrow;
#else
  const uint32_t size = format_of<float>::magnitude(b);
  uint32_t rounded = shift_to_nearest(size, 16U);
  if constexpr (std::is_same_v<Format, binary16>) {
    const uint32_t field = lesser(size >> 23, 113U);  // 113 is the smallest normal exponent
    const uint32_t rebased = size - ((greater(field, 1U) - 1) << 23);
    rounded = lesser(shift_to_nearest(rebased, lesser(126U - field, 31U)), Format::infinity);
  }
  return static_cast<uint16_t>(format_of<float>::is_nan(b) ? Format::quiet_nan
                                                           : rounded | (b >> 16 & 0x8000U));
#endif
}

}  // namespace idx::detail
