// The few vector operations that a compiler cannot derive from a plain loop. Each works on 64
// elements and a bit for each, and has a portable form that the others refine.
#pragma once

#include <array>

#include "../atomics.hpp"
#include "isa.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace idx::detail::host {

template <class Body>
IDX_MELT inline void for_each_one(uint64_t bits, const Body& body) {
  for (; bits != 0; bits &= bits - 1) body(int64_t{__builtin_ctzll(bits)});
}

// The lowest `count` bits, for a count from 1 to 64.
IDX_MELT inline uint64_t low_bits(int64_t count) { return ~uint64_t{0} >> (64 - count); }

// Bit i is set if byte i is not zero.
template <class Tag>
IDX_MELT inline uint64_t nonzero_bits(Tag /*isa*/, const byte* bytes) {
  uint64_t bits = 0;
#ifdef __x86_64__
  for (int i = 0; i < 64; i += 16) {
    const __m128i part = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + i));
    bits |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(part, _mm_setzero_si128())))
            << i;
  }
  return ~bits;
#else
  for (int i = 0; i < 64; ++i) bits |= static_cast<uint64_t>(bytes[i] != byte{0}) << i;
  return bits;
#endif
}

// Whether all values lie in [begin, end).
template <class Tag>
IDX_MELT inline bool all_within(Tag /*isa*/, const int64_t* values, int64_t begin, int64_t end) {
  const auto sign_if_outside = [=](int64_t i) IDX_MELT {
    const auto value = static_cast<uint64_t>(values[i]);
    return (value - static_cast<uint64_t>(begin)) | (static_cast<uint64_t>(end - 1) - value);
  };
  uint64_t signs = 0;
  for_lanes<16>([&](int64_t i) IDX_MELT {
    signs |= sign_if_outside(i) | sign_if_outside(i + 16) | sign_if_outside(i + 32) |
             sign_if_outside(i + 48);
  });
  return signs >> 63 == 0;
}

// Packs the chosen words. All 64 may be read, and as many places written.
template <class Word, class Tag>
IDX_MELT inline void compress(Tag /*isa*/, byte* to, const byte* from, uint64_t bits) {
  for_each_one(bits, [&](int64_t i) IDX_MELT {
    store(to, load<Word>(from + i * size_of<Word>));
    to += sizeof(Word);
  });
}

// Copies the chosen words to the same places in `to`, and writes to no other.
template <class Word, class Tag>
IDX_MELT inline void store_chosen(Tag /*isa*/, byte* to, const byte* from, uint64_t bits) {
  for_each_one(bits, [&](int64_t i) IDX_MELT {
    store(to + i * size_of<Word>, load<Word>(from + i * size_of<Word>));
  });
}

#ifdef __x86_64__

[[IDX_AVX2]] inline uint64_t nonzero_bits(isa_tag<isa::avx2> /*isa*/, const byte* bytes) {
  uint64_t bits = 0;
  for (int i = 0; i < 64; i += 32) {
    const __m256i part = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + i));
    const int zeros = _mm256_movemask_epi8(_mm256_cmpeq_epi8(part, _mm256_setzero_si256()));
    bits |= uint64_t{static_cast<uint32_t>(zeros)} << i;
  }
  return ~bits;
}

[[IDX_AVX512]] inline uint64_t nonzero_bits(isa_tag<isa::avx512> /*isa*/, const byte* bytes) {
  const __m512i all = _mm512_loadu_si512(bytes);
  return _mm512_test_epi8_mask(all, all);
}

[[IDX_AVX512]] inline bool all_within(isa_tag<isa::avx512> /*isa*/, const int64_t* values,
                                      int64_t begin, int64_t end) {
  __m512i furthest = _mm512_setzero_si512();
  IDX_UNROLLED
  for (int i = 0; i < 64; i += 8) {
    const __m512i part = _mm512_sub_epi64(_mm512_loadu_si512(values + i), _mm512_set1_epi64(begin));
    furthest = _mm512_maskz_max_epu64(0xff, furthest, part);
  }
  return _mm512_cmpge_epu64_mask(furthest, _mm512_set1_epi64(end - begin)) == 0;
}

// For each choice among the words of an AVX2 vector, their 32-bit lanes in order, a byte each.
template <int Lanes>
inline constexpr auto packing_orders = [] {
  std::array<uint64_t, size_t{1} << Lanes> orders{};
  for (size_t choice = 0; choice < orders.size(); ++choice) {
    for (unsigned lane = 8; lane-- > 0;) {
      if ((choice >> (lane * Lanes / 8) & 1U) != 0) orders[choice] = orders[choice] << 8 | lane;
    }
  }
  return orders;
}();

// `compress` for one AVX2 vector.
template <class Word>
[[IDX_AVX2]] inline void pack_vector(void* to, const void* from, uint64_t choice) {
  const auto order = static_cast<long long>(packing_orders<32 / sizeof(Word)>[choice]);
  const __m256i words = _mm256_loadu_si256(static_cast<const __m256i*>(from));
  _mm256_storeu_si256(
      static_cast<__m256i*>(to),
      _mm256_permutevar8x32_epi32(words, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(order))));
}

template <class Word>
  requires(sizeof(Word) >= 4)
[[IDX_AVX2]] inline void compress(isa_tag<isa::avx2> /*isa*/, byte* to, const byte* from,
                                  uint64_t bits) {
  constexpr int lanes = 32 / sizeof(Word);
  IDX_UNROLLED
  for (int i = 0; i < 64 / lanes; ++i, bits >>= lanes, from += 32) {
    pack_vector<Word>(to, from, bits & low_bits(lanes));
    to += count_ones(bits & low_bits(lanes)) * size_of<Word>;
  }
}

// Compressing straight to memory is microcoded on Zen 4, so this goes through a register.
template <class Word>
  requires(sizeof(Word) >= 4)
[[IDX_AVX512]] inline void compress(isa_tag<isa::avx512> /*isa*/, byte* to, const byte* from,
                                    uint64_t bits) {
  constexpr int lanes = 64 / sizeof(Word);
  IDX_UNROLLED
  for (int i = 0; i < 64 / lanes; ++i, bits >>= lanes, from += 64) {
    const __m512i words = _mm512_loadu_si512(from);
    if constexpr (sizeof(Word) == 4) {
      _mm512_storeu_si512(to,
                          _mm512_mask_compress_epi32(words, static_cast<__mmask16>(bits), words));
    } else {
      _mm512_storeu_si512(to,
                          _mm512_mask_compress_epi64(words, static_cast<__mmask8>(bits), words));
    }
    to += count_ones(bits & low_bits(lanes)) * size_of<Word>;
  }
}

template <class Word>
[[IDX_AVX512]] inline void store_chosen(isa_tag<isa::avx512> /*isa*/, byte* to, const byte* from,
                                        uint64_t bits) {
  for (size_t i = 0; i < sizeof(Word); ++i) {
    const uint64_t choice = bits >> (i * 64 / sizeof(Word));
    const __m512i words = _mm512_loadu_si512(from + 64 * i);
    if constexpr (sizeof(Word) == 1) {
      _mm512_mask_storeu_epi8(to + 64 * i, choice, words);
    } else if constexpr (sizeof(Word) == 2) {
      _mm512_mask_storeu_epi16(to + 64 * i, static_cast<__mmask32>(choice), words);
    } else if constexpr (sizeof(Word) == 4) {
      _mm512_mask_storeu_epi32(to + 64 * i, static_cast<__mmask16>(choice), words);
    } else {
      _mm512_mask_storeu_epi64(to + 64 * i, static_cast<__mmask8>(choice), words);
    }
  }
}

#endif

// Copies a vector to an aligned place, past the caches, and so without first reading its line.
// `finish_streaming` must follow before another thread may read it.
template <class Tag>
IDX_MELT inline void stream_vector(Tag /*isa*/, byte* to, const byte* from) {
#ifdef __x86_64__
  _mm_stream_si128(reinterpret_cast<__m128i*>(to),
                   _mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#else
  std::memcpy(to, from, 16);
#endif
}

#ifdef __x86_64__
[[IDX_AVX2]] inline void stream_vector(isa_tag<isa::avx2> /*isa*/, byte* to, const byte* from) {
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to),
                      _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
}

[[IDX_AVX512]] inline void stream_vector(isa_tag<isa::avx512> /*isa*/, byte* to, const byte* from) {
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), _mm512_loadu_si512(from));
}
#endif

inline void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

// Calls `body` with an unsigned word of `bytes`, and returns whether there is one.
template <class Body>
IDX_MELT inline bool with_word(int64_t bytes, const Body& body) {
  switch (bytes) {
    case 1:
      return body(uint8_t{}), true;
    case 2:
      return body(uint16_t{}), true;
    case 4:
      return body(uint32_t{}), true;
    case 8:
      return body(uint64_t{}), true;
    default:
      return false;
  }
}

// 0, 1, 2 and so on: what `compress` turns into the places of the ones.
template <size_t Size, class Word = int64_t>
alignas(64) inline constexpr auto counting_to = [] {
  std::array<Word, Size> words{};
  for (size_t i = 0; i < words.size(); ++i) words[i] = static_cast<Word>(i);
  return words;
}();

// Writes `first` plus the place of each one, and returns how many. 64 places may be written.
template <class Word, class Tag>
IDX_MELT inline int64_t list_ones(Tag tag, Word* places, uint64_t bits, Word first) {
  const int64_t ones = count_ones(bits);
  if (Tag::level == isa::baseline || ones <= 2) {
    for_each_one(bits, [&](int64_t i) IDX_MELT { *places++ = first + static_cast<Word>(i); });
  } else {
    alignas(64) Word all[64];
    for_lanes<64>([&](int64_t i)
                      IDX_MELT { all[i] = first + counting_to<64, Word>[static_cast<size_t>(i)]; });
    compress<Word>(tag, reinterpret_cast<byte*>(places), reinterpret_cast<byte*>(all), bits);
  }
  return ones;
}

}  // namespace idx::detail::host
