// The AVX2 and AVX-512 instructions that the engines name. <immintrin.h> declares thousands more,
// and would cost each file that includes idx more than any other header.
//
// Each is spelt `{AT&T|Intel}`, for either `-masm`.
#pragma once

#include "isa.hpp"

#ifdef __x86_64__

#include <emmintrin.h>

namespace idx::detail::host::x86 {

using xmm = __m128i;
using ymm [[gnu::vector_size(32)]] = uint64_t;
using zmm [[gnu::vector_size(64)]] = uint64_t;

IDX_MELT inline xmm load_xmm(const void* at) {
  return _mm_loadu_si128(static_cast<const xmm*>(at));
}

[[IDX_AVX2]] inline ymm load_ymm(const void* at) {
  ymm all;
  std::memcpy(&all, at, sizeof all);
  return all;
}

[[IDX_AVX512]] inline zmm load_zmm(const void* at) {
  zmm all;
  std::memcpy(&all, at, sizeof all);
  return all;
}

IDX_MELT inline void put(void* at, xmm all) { std::memcpy(at, &all, sizeof all); }
[[IDX_AVX2]] inline void put(void* at, ymm all) { std::memcpy(at, &all, sizeof all); }
[[IDX_AVX512]] inline void put(void* at, zmm all) { std::memcpy(at, &all, sizeof all); }

// To an aligned place, past the caches.
[[IDX_AVX2]] inline void stream(void* at, ymm all) {
  asm("vmovntdq {%1, %0|%0, %1}" : "=m"(*static_cast<byte(*)[32]>(at)) : "x"(all));
}

[[IDX_AVX512]] inline void stream(void* at, zmm all) {
  asm("vmovntdq {%1, %0|%0, %1}" : "=m"(*static_cast<byte(*)[64]>(at)) : "v"(all));
}

// Writes the chosen words, and no others.
template <class Word>
[[IDX_AVX512]] inline void put_chosen(void* at, zmm words, uint64_t choice) {
  auto& place = *static_cast<byte(*)[64]>(at);
  if constexpr (sizeof(Word) == 1) {
    asm("vmovdqu8 {%1, %0%{%2%}|%0%{%2%}, %1}" : "+m"(place) : "v"(words), "Yk"(choice));
  } else if constexpr (sizeof(Word) == 2) {
    asm("vmovdqu16 {%1, %0%{%2%}|%0%{%2%}, %1}" : "+m"(place) : "v"(words), "Yk"(choice));
  } else if constexpr (sizeof(Word) == 4) {
    asm("vmovdqu32 {%1, %0%{%2%}|%0%{%2%}, %1}" : "+m"(place) : "v"(words), "Yk"(choice));
  } else {
    asm("vmovdqu64 {%1, %0%{%2%}|%0%{%2%}, %1}" : "+m"(place) : "v"(words), "Yk"(choice));
  }
}

// Eight at a time.
[[IDX_AVX2]] inline void widen_halves(void* to, const void* from) {
  ymm floats;
  asm("vcvtph2ps {%1, %0|%0, %1}" : "=x"(floats) : "x"(load_xmm(from)));
  put(to, floats);
}

// To the nearest. Every NaN becomes the plain one.
[[IDX_AVX2]] inline void round_to_halves(void* to, const void* from) {
  xmm halves;
  asm("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=x"(halves) : "x"(load_ymm(from)));
  using words [[gnu::vector_size(16)]] = int16_t;
  const auto bits = __builtin_bit_cast(words, halves);
  const words is_nan = (bits & 0x7fff) > 0x7c00;
  put(to, __builtin_bit_cast(xmm, (bits & ~is_nan) | (0x7e00 & is_nan)));
}

// Each comparison gives a bit for each element.

[[IDX_AVX2]] inline uint32_t zero_bytes(ymm bytes) {
  uint32_t bits = 0;
  asm("vpcmpeqb {%1, %0, %0|%0, %0, %1}" : "+x"(bytes) : "x"(ymm{}));
  asm("vpmovmskb {%1, %0|%0, %1}" : "=r"(bits) : "x"(bytes));
  return bits;
}

[[IDX_AVX512]] inline uint64_t nonzero_bytes(zmm bytes) {
  uint64_t bits = 0;
  asm("vptestmb {%1, %1, %0|%0, %1, %1}" : "=k"(bits) : "v"(bytes));
  return bits;
}

[[IDX_AVX2]] inline uint64_t signed_above(ymm words, uint64_t limit) {
  uint64_t bits = 0;
  asm("vpcmpgtq {%1, %0, %0|%0, %0, %1}" : "+x"(words) : "x"(ymm{} + limit));
  asm("vmovmskpd {%1, %k0|%k0, %1}" : "=r"(bits) : "x"(words));
  return bits;
}

[[IDX_AVX512]] inline uint8_t at_most(zmm words, uint64_t limit) {
  uint8_t bits = 0;
  asm("vpcmpleuq {%2, %1, %0|%0, %1, %2}" : "=k"(bits) : "v"(words), "v"(zmm{} + limit));
  return bits;
}

[[IDX_AVX512]] inline uint8_t at_least(zmm words, uint64_t limit) {
  uint8_t bits = 0;
  asm("vpcmpnltuq {%2, %1, %0|%0, %1, %2}" : "=k"(bits) : "v"(words), "v"(zmm{} + limit));
  return bits;
}

[[IDX_AVX512]] inline uint16_t joined(uint8_t low, uint8_t high) {
  uint16_t bits = 0;
  asm("kunpckbw {%1, %2, %0|%0, %2, %1}" : "=k"(bits) : "k"(low), "k"(high));
  return bits;
}

[[IDX_AVX512]] inline zmm maxima(zmm a, zmm b) {
  asm("vpmaxuq {%1, %0, %0|%0, %0, %1}" : "+v"(a) : "v"(b));
  return a;
}

// The chosen words, of 4 or 8 bytes, move to the front.
template <class Word, class Bits>
[[IDX_AVX512]] inline zmm packed(zmm words, Bits choice) {
  if constexpr (sizeof(Word) == 4) {
    asm("vpcompressd {%0, %0%{%1%}|%0%{%1%}, %0}" : "+v"(words) : "Yk"(choice));
  } else {
    asm("vpcompressq {%0, %0%{%1%}|%0%{%1%}, %0}" : "+v"(words) : "Yk"(choice));
  }
  return words;
}

// The same for sixteen words of 2 bytes, by way of 4.
[[IDX_AVX512]] inline ymm packed_pairs(ymm words, uint16_t choice) {
  zmm wide;
  asm("vpmovzxwd {%1, %0|%0, %1}" : "=v"(wide) : "v"(words));
  asm("vpmovdw {%1, %0|%0, %1}" : "=v"(words) : "v"(packed<uint32_t>(wide, choice)));
  return words;
}

// The 32-bit lanes that the bytes of `order` name.
[[IDX_AVX2]] inline ymm permuted(ymm lanes, const uint64_t& order) {
  ymm wide;
  asm("vpmovzxbd {%1, %0|%0, %1}" : "=x"(wide) : "m"(order));
  asm("vpermd {%1, %0, %0|%0, %0, %1}" : "+x"(wide) : "x"(lanes));
  return wide;
}

// In each 16 bytes, those that the bytes of `order` name.

[[IDX_AVX2]] inline xmm shuffled(xmm bytes, xmm order) {
  asm("vpshufb {%1, %0, %0|%0, %0, %1}" : "+x"(bytes) : "x"(order));
  return bytes;
}

[[IDX_AVX2]] inline ymm shuffled(ymm bytes, xmm order) {
  ymm orders;
  asm("vinserti128 {$1, %1, %t1, %0|%0, %t1, %1, 1}" : "=x"(orders) : "x"(order));
  asm("vpshufb {%1, %0, %0|%0, %0, %1}" : "+x"(bytes) : "x"(orders));
  return bytes;
}

[[IDX_AVX512]] inline zmm shuffled(zmm bytes, xmm order) {
  zmm orders;
  asm("vshufi64x2 {$0, %g1, %g1, %0|%0, %g1, %g1, 0}" : "=v"(orders) : "v"(order));
  asm("vpshufb {%1, %0, %0|%0, %0, %1}" : "+v"(bytes) : "v"(orders));
  return bytes;
}

// The 16-byte pieces, last first.

[[IDX_AVX2]] inline ymm turned(ymm pieces) {
  asm("vpermq {$0x4e, %0, %0|%0, %0, 0x4e}" : "+x"(pieces));
  return pieces;
}

[[IDX_AVX512]] inline zmm turned(zmm pieces) {
  asm("vshufi64x2 {$0x1b, %0, %0, %0|%0, %0, %0, 0x1b}" : "+v"(pieces));
  return pieces;
}

}  // namespace idx::detail::host::x86

#endif
