// Keeps the contributions whose slots lie in a range.
#pragma once

#include "primitives.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// Slots, and a word that goes with each.
struct sieved {
  int64_t* slots;
  byte* words;
  int64_t size = 0;
};

inline constexpr int64_t sieve_step = 16;

// Appends those of `sieve_step` slots that lie in `own`. As many places may be written.
template <class Word, class Tag>
IDX_MELT inline void sieve(Tag /*isa*/, sieved& kept, const int64_t* slots, const byte* words,
                           range own, int64_t count = sieve_step) {
  for (int64_t i = 0; i < count; ++i) {
    kept.slots[kept.size] = slots[i];
    store(kept.words + kept.size * size_of<Word>, load<Word>(words + i * size_of<Word>));
    const uint64_t offset = static_cast<uint64_t>(slots[i]) - static_cast<uint64_t>(own.begin);
    kept.size += offset < static_cast<uint64_t>(own.size()) ? 1 : 0;
  }
}

#ifdef __x86_64__

template <class Word>
[[IDX_AVX2]] inline void sieve(isa_tag<isa::avx2> /*isa*/, sieved& kept, const int64_t* slots,
                               const byte* words, range own) {
  IDX_UNROLLED
  for (int i = 0; i < sieve_step; i += 8) {
    byte* const kept_words = kept.words + kept.size * size_of<Word>;
    uint64_t both = 0;
    IDX_UNROLLED
    for (int half = 0; half < 8; half += 4) {
      const __m256i part = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(slots + i + half));
      const __m256i signs =
          _mm256_andnot_si256(_mm256_sub_epi64(part, _mm256_set1_epi64x(own.begin)),
                              _mm256_sub_epi64(part, _mm256_set1_epi64x(own.end)));
      const auto choice = static_cast<uint64_t>(_mm256_movemask_pd(_mm256_castsi256_pd(signs)));
      pack_vector<int64_t>(kept.slots + kept.size, slots + i + half, choice);
      if constexpr (sizeof(Word) == 8) {
        pack_vector<Word>(kept.words + kept.size * 8, words + (i + half) * size_of<Word>, choice);
      }
      kept.size += count_ones(choice);
      both |= choice << half;
    }
    if constexpr (sizeof(Word) == 4) pack_vector<Word>(kept_words, words + i * size_of<Word>, both);
    if constexpr (sizeof(Word) == 2) {
      const auto* narrow = reinterpret_cast<const __m128i*>(words + i * size_of<Word>);
      __m256i wide = _mm256_cvtepu16_epi32(_mm_loadu_si128(narrow));
      pack_vector<uint32_t>(&wide, &wide, both);
      _mm_storeu_si128(
          reinterpret_cast<__m128i*>(kept_words),
          _mm_packus_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1)));
    }
  }
}

template <class Word>
[[IDX_AVX512]] inline void sieve(isa_tag<isa::avx512> /*isa*/, sieved& kept, const int64_t* slots,
                                 const byte* words, range own) {
  byte* const kept_words = kept.words + kept.size * size_of<Word>;
  __mmask8 choices[2];
  IDX_UNROLLED
  for (int64_t half = 0; half < 2; ++half) {
    const __m512i part = _mm512_loadu_si512(slots + 8 * half);
    const __mmask8 choice = choices[half] = _mm512_cmplt_epu64_mask(
        _mm512_sub_epi64(part, _mm512_set1_epi64(own.begin)), _mm512_set1_epi64(own.size()));
    _mm512_storeu_si512(kept.slots + kept.size, _mm512_mask_compress_epi64(part, choice, part));
    if constexpr (sizeof(Word) == 8) {
      const __m512i all = _mm512_loadu_si512(words + 64 * half);
      _mm512_storeu_si512(kept.words + kept.size * 8, _mm512_mask_compress_epi64(all, choice, all));
    }
    kept.size += count_ones(choice);
  }
  const __mmask16 both = _mm512_kunpackb(choices[1], choices[0]);
  if constexpr (sizeof(Word) == 4) {
    const __m512i all = _mm512_loadu_si512(words);
    _mm512_storeu_si512(kept_words, _mm512_mask_compress_epi32(all, both, all));
  } else if constexpr (sizeof(Word) == 2) {
    const __m512i all = _mm512_maskz_cvtepu16_epi32(
        0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words)));
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(kept_words),
        _mm512_maskz_cvtepi32_epi16(0xffff, _mm512_mask_compress_epi32(all, both, all)));
  }
}

#endif

// Keeps the slots in `own`, and their contiguous `Word`s. Returns how many.
template <class Word>
int64_t keep_own(isa level, const int64_t* slots, const byte* words, int64_t count, range own,
                 sieved room) {
  return dispatch(level, [=](auto tag) IDX_MELT {
    sieved kept = room;
    int64_t i = 0;
    for (; i + sieve_step <= count; i += sieve_step) {
      prefetch_stream<sieve_step>(slots + i);
      prefetch_stream<sieve_step>(reinterpret_cast<const Word*>(words) + i);
      sieve<Word>(tag, kept, slots + i, words + i * size_of<Word>, own);
    }
    sieve<Word>(tag, kept, slots + i, words + i * size_of<Word>, own, count - i);
    return kept.size;
  });
}

}  // namespace idx::detail::host
