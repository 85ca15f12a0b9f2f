// Keeps the contributions whose slots lie in a range.
#pragma once

#include "primitives.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// Slots, and a word that goes with each.
struct sieved {
  int64_t* slots;
  byte* words;
  int64_t word;  // 1, 2, 4 or 8 bytes
  int64_t size = 0;
};

// The slots from `first` to `first + span`, as unsigned numbers.
struct slot_window {
  uint64_t first;
  uint64_t span;
};

inline constexpr int64_t sieve_step = 16;

// Appends those of `count` slots that lie in `own`. As many places may be written.
[[gnu::noinline]] inline int64_t sieve_each(sieved kept, const int64_t* slots, const byte* words,
                                            slot_window own, int64_t count) {
  with_word(kept.word, [&]<class Word>(Word /*word*/) IDX_MELT {
    for (int64_t i = 0; i < count; ++i) {
      if (i % 8 == 0) {
        prefetch_stream<1>(slots + i);
        prefetch_stream<1>(reinterpret_cast<const Word*>(words) + i);
      }
      kept.slots[kept.size] = slots[i];
      store(kept.words + kept.size * size_of<Word>, load<Word>(words + i * size_of<Word>));
      kept.size += static_cast<uint64_t>(slots[i]) - own.first <= own.span ? 1 : 0;
    }
  });
  return kept.size;
}

#ifdef __x86_64__

// `pack_vector` for eight words of one or two bytes, by way of four.
template <class Word>
[[IDX_AVX2]] inline void pack_narrow(byte* to, const byte* from, uint64_t choice) {
  const auto* narrow = reinterpret_cast<const __m128i*>(from);
  __m128i words = sizeof(Word) == 1 ? _mm_loadl_epi64(narrow) : _mm_loadu_si128(narrow);
  __m256i wide = sizeof(Word) == 1 ? _mm256_cvtepu8_epi32(words) : _mm256_cvtepu16_epi32(words);
  pack_vector<uint32_t>(&wide, &wide, choice);
  words = _mm_packus_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
  if constexpr (sizeof(Word) == 1) words = _mm_packus_epi16(words, words);
  std::memcpy(to, &words, 8 * sizeof(Word));
}

// `sieve_each` for `sieve_step` slots.
[[IDX_AVX2]] inline void sieve(isa_tag<isa::avx2> /*isa*/, sieved& kept, const int64_t* slots,
                               const byte* words, slot_window own) {
  // With their top bits flipped, unsigned numbers compare as signed ones.
  const __m256i first = _mm256_set1_epi64x(static_cast<int64_t>(own.first) ^ INT64_MIN);
  const __m256i span = _mm256_set1_epi64x(static_cast<int64_t>(own.span) ^ INT64_MIN);
  IDX_UNROLLED
  for (int i = 0; i < sieve_step; i += 8) {
    const int64_t before = kept.size;
    uint64_t both = 0;
    IDX_UNROLLED
    for (int half = 0; half < 8; half += 4) {
      const __m256i part = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(slots + i + half));
      const __m256i outside = _mm256_cmpgt_epi64(_mm256_sub_epi64(part, first), span);
      const auto choice =
          static_cast<uint64_t>(_mm256_movemask_pd(_mm256_castsi256_pd(outside)) ^ 15);
      pack_vector<int64_t>(kept.slots + kept.size, slots + i + half, choice);
      kept.size += count_ones(choice);
      both |= choice << half;
    }
    if (kept.word == 4) {
      pack_vector<uint32_t>(kept.words + before * 4, words + i * 4, both);
    } else if (kept.word == 8) {
      pack_vector<uint64_t>(kept.words + before * 8, words + i * 8, both & 15);
      pack_vector<uint64_t>(kept.words + (before + count_ones(both & 15)) * 8, words + i * 8 + 32,
                            both >> 4);
    } else if (kept.word == 2) {
      pack_narrow<uint16_t>(kept.words + before * 2, words + i * 2, both);
    } else {
      pack_narrow<uint8_t>(kept.words + before, words + i, both);
    }
  }
}

[[IDX_AVX512]] inline void sieve(isa_tag<isa::avx512> /*isa*/, sieved& kept, const int64_t* slots,
                                 const byte* words, slot_window own) {
  byte* const kept_words = kept.words + kept.size * kept.word;
  __mmask8 choices[2];
  IDX_UNROLLED
  for (int64_t half = 0; half < 2; ++half) {
    const __m512i part = _mm512_loadu_si512(slots + 8 * half);
    const __mmask8 choice = choices[half] = _mm512_cmple_epu64_mask(
        _mm512_sub_epi64(part, _mm512_set1_epi64(static_cast<int64_t>(own.first))),
        _mm512_set1_epi64(static_cast<int64_t>(own.span)));
    _mm512_storeu_si512(kept.slots + kept.size, _mm512_mask_compress_epi64(part, choice, part));
    kept.size += count_ones(choice);
  }
  const __mmask16 both = _mm512_kunpackb(choices[1], choices[0]);
  if (kept.word == 4) {
    const __m512i all = _mm512_loadu_si512(words);
    _mm512_storeu_si512(kept_words, _mm512_mask_compress_epi32(all, both, all));
  } else if (kept.word == 8) {
    const __m512i low = _mm512_loadu_si512(words);
    const __m512i high = _mm512_loadu_si512(words + 64);
    _mm512_storeu_si512(kept_words, _mm512_mask_compress_epi64(low, choices[0], low));
    _mm512_storeu_si512(kept_words + 8 * count_ones(choices[0]),
                        _mm512_mask_compress_epi64(high, choices[1], high));
  } else if (kept.word == 2) {
    const __m512i all = _mm512_maskz_cvtepu16_epi32(
        0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words)));
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(kept_words),
        _mm512_maskz_cvtepi32_epi16(0xffff, _mm512_mask_compress_epi32(all, both, all)));
  } else {
    const __m512i all = _mm512_maskz_cvtepu8_epi32(
        0xffff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(words)));
    _mm_storeu_si128(
        reinterpret_cast<__m128i*>(kept_words),
        _mm512_maskz_cvtepi32_epi8(0xffff, _mm512_mask_compress_epi32(all, both, all)));
  }
}

#endif

// Keeps the slots in `own`, and their contiguous words. Returns how many.
inline int64_t keep_own(isa level, const int64_t* slots, const byte* words, int64_t count,
                        slot_window own, sieved room) {
  return dispatch(level, [=](auto tag) IDX_MELT {
    sieved kept = room;
    int64_t i = 0;
    if constexpr (decltype(tag)::level != isa::baseline) {
      for (; i + sieve_step <= count; i += sieve_step) {
        const uint64_t later =
            address_of(words) + static_cast<uint64_t>((i + 2 * block_size) * kept.word);
        prefetch_stream<sieve_step>(slots + i);
        prefetch_far(reinterpret_cast<const void*>(later));
        if (kept.word == 8) prefetch_far(reinterpret_cast<const void*>(later + cache_line));
        sieve(tag, kept, slots + i, words + i * kept.word, own);
      }
    }
    return sieve_each(kept, slots + i, words + i * kept.word, own, count - i);
  });
}

}  // namespace idx::detail::host
