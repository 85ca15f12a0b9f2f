// Keeps the contributions whose slots lie in a range.
#pragma once

#include "movers.hpp"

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
[[IDX_OUT_OF_LINE]] inline int64_t sieve_each(sieved kept, const int64_t* slots, const byte* words,
                                              slot_window own, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (i % 8 == 0) prefetch_stream<1>(slots + i);
    kept.slots[kept.size] = slots[i];
    any_mover{kept.word}(kept.words + kept.size * kept.word, words + i * kept.word);
    kept.size += static_cast<uint64_t>(slots[i]) - own.first <= own.span ? 1 : 0;
  }
  return kept.size;
}

#ifdef __x86_64__

// `pack_vector` for eight words of one or two bytes.
template <class Word>
[[IDX_AVX2]] inline void pack_narrow(byte* to, const byte* from, uint64_t choice) {
  const x86::xmm order = _mm_cvtsi64_si128(static_cast<int64_t>(packing_orders<8>[choice]));
  if constexpr (sizeof(Word) == 1) {
    store(to, _mm_cvtsi128_si64(x86::shuffled(_mm_cvtsi64_si128(load<int64_t>(from)), order)));
  } else {
    const x86::xmm low = _mm_slli_epi64(order, 1);
    const x86::xmm pairs = _mm_unpacklo_epi8(low, _mm_or_si128(low, _mm_set1_epi8(1)));
    x86::put(to, x86::shuffled(x86::load_xmm(from), pairs));
  }
}

// `sieve_each` for `sieve_step` slots.
[[IDX_AVX2]] inline void sieve(isa_tag<isa::avx2> /*isa*/, sieved& kept, const int64_t* slots,
                               const byte* words, slot_window own) {
  // With their top bits flipped, unsigned numbers compare as signed ones.
  constexpr uint64_t top = uint64_t{1} << 63;
  IDX_UNROLLED
  for (int i = 0; i < sieve_step; i += 8) {
    const int64_t before = kept.size;
    uint64_t both = 0;
    IDX_UNROLLED
    for (int half = 0; half < 8; half += 4) {
      const x86::ymm part = x86::load_ymm(slots + i + half);
      const uint64_t choice = x86::signed_above(part - (own.first ^ top), own.span ^ top) ^ 15;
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
  uint8_t choices[2];
  IDX_UNROLLED
  for (int64_t half = 0; half < 2; ++half) {
    const x86::zmm part = x86::load_zmm(slots + 8 * half);
    const uint8_t choice = choices[half] = x86::at_most(part - own.first, own.span);
    x86::put(kept.slots + kept.size, x86::packed<int64_t>(part, choice));
    kept.size += count_ones(choice);
  }
  const int64_t in_low = count_ones(choices[0]);
  if (kept.word == 4) {
    x86::put(kept_words,
             x86::packed<uint32_t>(x86::load_zmm(words), x86::joined(choices[0], choices[1])));
  } else if (kept.word == 8) {
    x86::put(kept_words, x86::packed<uint64_t>(x86::load_zmm(words), choices[0]));
    x86::put(kept_words + 8 * in_low, x86::packed<uint64_t>(x86::load_zmm(words + 64), choices[1]));
  } else if (kept.word == 2) {
    x86::put(kept_words,
             x86::packed_pairs(x86::load_ymm(words), x86::joined(choices[0], choices[1])));
  } else {
    pack_narrow<uint8_t>(kept_words, words, choices[0]);
    pack_narrow<uint8_t>(kept_words + in_low, words + 8, choices[1]);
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
