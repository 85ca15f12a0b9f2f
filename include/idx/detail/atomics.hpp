// Relaxed atomic operations on plain memory, in either space.
#pragma once

#include "config.hpp"

namespace idx::detail {

// 4- and 8-byte words, under the names that CUDA's atomics take.
template <size_t Bytes>
using atomic_word = std::conditional_t<Bytes <= 4, unsigned, unsigned long long>;

template <class Word>
IDX_INLINE Word observe(const Word* word) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile Word*>(word);
#else
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

// Returns the bits that were there.
template <class Word>
IDX_INLINE Word compare_and_swap(Word* word, Word expected, Word desired) {
#ifdef __CUDA_ARCH__
  return atomicCAS(word, expected, desired);
#else
  __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

template <class Word>
IDX_INLINE void atomic_add(Word* word, Word amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<atomic_word<sizeof(Word)>*>(word), amount);
#else
  __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
#endif
}

#ifdef __CUDACC__
// Atomics on global memory that send no reply, which nvcc asks for in any kernel that has a fence.
#define IDX_SEND(name, type, instruction, constraint)                                    \
  __device__ inline void name(type* target, type value) {                                \
    asm volatile("red.global." instruction " [%0], %1;" ::"l"(target), constraint(value) \
                 : "memory");                                                            \
  }
IDX_SEND(send_add, unsigned, "add.u32", "r")
IDX_SEND(send_add, unsigned long long, "add.u64", "l")
IDX_SEND(send_add, float, "add.f32", "f")
IDX_SEND(send_add, double, "add.f64", "d")
IDX_SEND(send_max, int, "max.s32", "r")
IDX_SEND(send_max, unsigned, "max.u32", "r")
IDX_SEND(send_max, unsigned long long, "max.u64", "l")
#undef IDX_SEND

__device__ inline void send_add(float* target, float first, float second) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(target), "f"(first), "f"(second)
               : "memory");
#else
  send_add(target, first);
  send_add(target + 1, second);
#endif
}

__device__ inline void send_add(float* target, float4 four) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(target), "f"(four.x),
               "f"(four.y), "f"(four.z), "f"(four.w)
               : "memory");
#else
  send_add(target, four.x, four.y);
  send_add(target + 2, four.z, four.w);
#endif
}
#endif

// Replaces the word by `change` of it. The loop compares bits, so a NaN cannot keep it spinning,
// and each attempt computes from the value that the last one found.
template <class Word, class Change>
IDX_INLINE void atomic_update(Word* word, const Change& change) {
  for (Word seen = observe(word);;) {
    const Word next = change(seen);
    if (next == seen) return;
    const Word found = compare_and_swap(word, seen, next);
    if (found == seen) return;
    seen = found;
  }
}

IDX_INLINE int count_ones(uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

}  // namespace idx::detail
