// Arithmetic that rounds once and keeps denormals under any compiler flags. On the host it runs
// inside a standard_float_mode; on the device it is PTX, which --use_fast_math does not rewrite.
#pragma once

#include "convert.hpp"

#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(precise, on, push)  // clang has no macro for some parts of -ffast-math
#endif

namespace idx::detail {

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ == 2
template <class>
inline constexpr bool has_exact_math = false;
#else
template <class>
inline constexpr bool has_exact_math = true;
#endif

// Zero bits that the compiler cannot see. XORed into a product, they keep it from fusing with an
// add, and unlike an asm barrier they let the loop vectorise.
struct fusion_barrier {
  uint64_t zero = 0;
  fusion_barrier() { asm("" : "+r"(zero)); }
};

#ifdef __CUDA_ARCH__
#define IDX_ROUNDED(instruction, host_expression)                      \
  F r;                                                                 \
  if constexpr (sizeof(F) == 4) {                                      \
    asm(instruction ".rn.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b)); \
  } else {                                                             \
    asm(instruction ".rn.f64 %0, %1, %2;" : "=d"(r) : "d"(a), "d"(b)); \
  }                                                                    \
  return r
#else
#define IDX_ROUNDED(instruction, host_expression)                        \
  static_assert(has_exact_math<F>,                                       \
                "idx: floating-point sums and products need IEEE math; " \
                "compile without -ffast-math and its parts");            \
  return host_expression
#endif

template <real_float F>
IDX_INLINE F add(F a, F b) {
  IDX_ROUNDED("add", a + b);
}

template <real_float F>
IDX_INLINE F subtract(F a, F b) {
  IDX_ROUNDED("sub", a - b);
}

template <real_float F>
IDX_INLINE F quotient(F a, F b) {
  IDX_ROUNDED("div", a / b);
}

template <real_float F>
IDX_INLINE F multiply(F a, F b, [[maybe_unused]] fusion_barrier barrier) {
  using bits [[maybe_unused]] = typename format_of<F>::bits;
  IDX_ROUNDED("mul", bit_cast<F>(bit_cast<bits>(a * b) ^ static_cast<bits>(barrier.zero)));
}

#undef IDX_ROUNDED

// Integers wrap, so they compute unsigned and at least as wide as int.
template <class I>
using wrapping_t = std::conditional_t<sizeof(I) <= 4, uint32_t, uint64_t>;

template <class A>
  requires(!real_float<A>)
IDX_INLINE A add(const A& a, const A& b) {
  if constexpr (integer<A>) {
    return static_cast<A>(static_cast<wrapping_t<A>>(+a) + static_cast<wrapping_t<A>>(+b));
  } else if constexpr (is_complex<A>) {
    return {add(a.re, b.re), add(a.im, b.im)};
  } else {
    return a + b;
  }
}

template <class A>
  requires(!real_float<A>)
IDX_INLINE A multiply(const A& a, const A& b, [[maybe_unused]] fusion_barrier barrier) {
  if constexpr (integer<A>) {
    return static_cast<A>(static_cast<wrapping_t<A>>(+a) * static_cast<wrapping_t<A>>(+b));
  } else if constexpr (is_complex<A>) {
    return {subtract(multiply(a.re, b.re, barrier), multiply(a.im, b.im, barrier)),
            add(multiply(a.re, b.im, barrier), multiply(a.im, b.re, barrier))};
  } else {
    return a * b;
  }
}

template <class A>
IDX_INLINE A mean_of(const A& total, int64_t count) {
  if constexpr (real_float<A>) {
    return quotient(total, static_cast<A>(count));
  } else if constexpr (is_complex<A>) {
    return {mean_of(total.re, count), mean_of(total.im, count)};
  } else {
    return total / count;
  }
}

template <class A>
IDX_INLINE bool is_nan(const A& a) {
  if constexpr (is_complex<A>) {
    return is_nan(a.re) || is_nan(a.im);
  } else {
    return format_of<A>::is_nan(bit_cast<typename format_of<A>::bits>(a));
  }
}

template <real_float F>
IDX_INLINE F quiet_nan() {
  return bit_cast<F>(typename format_of<F>::bits{format_of<F>::quiet_nan});
}

template <real_float F>
IDX_INLINE F infinity(bool negative) {
  using format = format_of<F>;
  return bit_cast<F>(format::infinity | (negative ? format::sign : 0));
}

// Each NaN becomes the positive quiet NaN with no payload.
template <class A>
IDX_INLINE A with_plain_nan(const A& a) {
  if constexpr (real_float<A>) {
    using format = format_of<A>;
    const auto bits = bit_cast<typename format::bits>(a);
    return bit_cast<A>(format::is_nan(bits) ? typename format::bits{format::quiet_nan} : bits);
  } else if constexpr (is_complex<A>) {
    return {with_plain_nan(a.re), with_plain_nan(a.im)};
  } else {
    return a;
  }
}

// An unsigned key that orders as the value does, with -0 below +0.
template <real_float F>
IDX_INLINE auto order_key(F value) {
  using format = format_of<F>;
  using bits = typename format::bits;
  const auto raw = bit_cast<bits>(value);
  return static_cast<bits>((raw & format::sign) != 0 ? ~raw : raw | format::sign);
}

template <real_float F>
IDX_INLINE F from_order_key(typename format_of<F>::bits key) {
  return bit_cast<F>((key & format_of<F>::sign) != 0 ? key ^ format_of<F>::sign : ~key);
}

// By magnitude, then real, then imaginary part. Neither value holds a NaN.
template <class Real>
IDX_INLINE bool precedes(complex<Real> a, complex<Real> b, fusion_barrier barrier) {
  double parts[] = {exactly<double>(a.re), exactly<double>(a.im), exactly<double>(b.re),
                    exactly<double>(b.im)};
  if constexpr (sizeof(Real) == 8) {  // one power of two keeps the larger squares in range
    uint64_t top = 0;
    for (const double part : parts) {
      top = greater(top, format_of<double>::magnitude(bit_cast<uint64_t>(part)));
    }
    const double down = top > bit_cast<uint64_t>(0x1p500) ? 0x1p-600 : 1.0;
    const double scale = top < bit_cast<uint64_t>(0x1p-400) ? 0x1p600 : down;
    for (double& part : parts) part = multiply(part, scale, barrier);
  }
  for (double& part : parts) part = multiply(part, part, barrier);
  const auto left = bit_cast<uint64_t>(add(parts[0], parts[1]));
  const auto right = bit_cast<uint64_t>(add(parts[2], parts[3]));
  if (left != right) return left < right;
  if (order_key(a.re) != order_key(b.re)) return order_key(a.re) < order_key(b.re);
  return order_key(a.im) < order_key(b.im);
}

}  // namespace idx::detail

#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(pop)
#endif
