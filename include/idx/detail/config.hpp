// Annotations and small helpers that both spaces share.
#pragma once

#if __cplusplus < 202002L
#error "idx: compile with -std=c++20 or later"
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define IDX_HOST_DEVICE __host__ __device__
#else
#define IDX_HOST_DEVICE
#endif

// Inner-loop helpers must melt into the caller, which may target a wider instruction set.
#define IDX_INLINE IDX_HOST_DEVICE __attribute__((always_inline)) inline

// g++ spends a fifth of its time on the ranges and known bits of values, which gain idx nothing,
// and more on passes that gain only its tightest loops. A function with options of its own is only
// inlined by force, so they go with the marks that settle its inlining anyway.
#if __GNUC__ >= 16 && defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__CUDACC__)
#define IDX_NO_RANGES "no-tree-vrp,no-ipa-vrp,no-tree-bit-ccp,no-ipa-bit-cp"
#define IDX_NO_POLISH                                                                         \
  "no-schedule-insns2,no-expensive-optimizations,no-rerun-cse-after-loop,no-thread-jumps,"    \
  "no-gcse,no-tree-dominator-opts,no-late-combine-instructions,no-tree-pre,no-code-hoisting," \
  "no-tree-tail-merge,no-crossjumping,no-cse-follow-jumps"
#define IDX_MELT __attribute__((always_inline, optimize(IDX_NO_RANGES)))
#define IDX_TIGHT_LOOP gnu::noinline, gnu::optimize(IDX_NO_RANGES)
#define IDX_OUT_OF_LINE gnu::noinline, gnu::optimize(IDX_NO_RANGES, IDX_NO_POLISH)
#else
#define IDX_MELT __attribute__((always_inline))
#define IDX_TIGHT_LOOP gnu::noinline
#define IDX_OUT_OF_LINE gnu::noinline
#endif

namespace idx {

/// The largest rank of any argument or result.
inline constexpr int max_rank = 16;

namespace detail {

using std::byte;
using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

// The standard versions of these are not callable from device code.
template <class To, class From>
IDX_INLINE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}
template <class T>
IDX_INLINE constexpr T lesser(T a, std::type_identity_t<T> b) {
  return b < a ? b : a;
}
template <class T>
IDX_INLINE constexpr T greater(T a, std::type_identity_t<T> b) {
  return a < b ? b : a;
}
IDX_INLINE constexpr int64_t absolute(int64_t a) { return a < 0 ? -a : a; }
IDX_INLINE constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
IDX_INLINE constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

IDX_INLINE int bit_width(uint64_t x) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(x));
#else
  return x == 0 ? 0 : 64 - __builtin_clzll(x);
#endif
}

template <class T>
inline constexpr int64_t size_of = sizeof(T);

template <size_t Bytes>
using unsigned_of = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

// The engines see a user's element as an equivalent type, which only memcpy allows on the host.
template <class T>
IDX_INLINE T load(const byte* at) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const T*>(at);
#else
  T value;
  std::memcpy(static_cast<void*>(&value), at, sizeof(T));
  return value;
#endif
}

template <class T>
IDX_INLINE void store(byte* at, const T& value) {
#ifdef __CUDA_ARCH__
  *reinterpret_cast<T*>(at) = value;
#else
  std::memcpy(at, &value, sizeof(T));
#endif
}

IDX_INLINE uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace detail
}  // namespace idx
