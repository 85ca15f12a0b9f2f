// The few vector operations that a compiler cannot derive from a plain loop. Each works on 64
// elements and a bit for each, and has a portable form that the others refine.
#pragma once

#include <array>

#include "../atomics.hpp"
#include "x86.hpp"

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
    const x86::xmm zeros = _mm_cmpeq_epi8(x86::load_xmm(bytes + i), _mm_setzero_si128());
    bits |= static_cast<uint64_t>(_mm_movemask_epi8(zeros)) << i;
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

// Copies the chosen words to the same places in `to`, and writes to no other. AVX2's masked store
// takes Zen 3 as long as five plain ones, so where most are chosen they go 16 bytes at a time.
template <class Word, class Tag>
IDX_MELT inline void store_chosen(Tag /*isa*/, byte* to, const byte* from, uint64_t bits) {
  if (count_ones(bits) > 48) {
    constexpr int lanes = 16 / sizeof(Word);
    uint64_t full = bits;
    for (int done = 1; done < lanes; done *= 2) full &= full >> done;
    full &= ~uint64_t{0} / low_bits(lanes);
    for_each_one(full, [&](int64_t i) IDX_MELT {
      std::memcpy(to + i * size_of<Word>, from + i * size_of<Word>, 16);
    });
    bits -= full * low_bits(lanes);
  }
  for_each_one(bits, [&](int64_t i) IDX_MELT {
    store(to + i * size_of<Word>, load<Word>(from + i * size_of<Word>));
  });
}

#ifdef __x86_64__

[[IDX_AVX2]] inline uint64_t nonzero_bits(isa_tag<isa::avx2> /*isa*/, const byte* bytes) {
  const uint64_t high = x86::zero_bytes(x86::load_ymm(bytes + 32));
  return ~(high << 32 | x86::zero_bytes(x86::load_ymm(bytes)));
}

[[IDX_AVX512]] inline uint64_t nonzero_bits(isa_tag<isa::avx512> /*isa*/, const byte* bytes) {
  return x86::nonzero_bytes(x86::load_zmm(bytes));
}

[[IDX_AVX512]] inline bool all_within(isa_tag<isa::avx512> /*isa*/, const int64_t* values,
                                      int64_t begin, int64_t end) {
  x86::zmm furthest{};
  IDX_UNROLLED
  for (int i = 0; i < 64; i += 8) {
    furthest = x86::maxima(furthest, x86::load_zmm(values + i) - static_cast<uint64_t>(begin));
  }
  return x86::at_least(furthest, static_cast<uint64_t>(end - begin)) == 0;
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
  x86::put(to, x86::permuted(x86::load_ymm(from), packing_orders<32 / sizeof(Word)>[choice]));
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
    x86::put(to, x86::packed<Word>(x86::load_zmm(from), bits));
    to += count_ones(bits & low_bits(lanes)) * size_of<Word>;
  }
}

template <class Word>
[[IDX_AVX512]] inline void store_chosen(isa_tag<isa::avx512> /*isa*/, byte* to, const byte* from,
                                        uint64_t bits) {
  for (size_t i = 0; i < sizeof(Word); ++i) {
    x86::put_chosen<Word>(to + 64 * i, x86::load_zmm(from + 64 * i),
                          bits >> (i * 64 / sizeof(Word)));
  }
}

#endif

// Copies a vector to an aligned place, past the caches, and so without first reading its line.
// `finish_streaming` must follow before another thread may read it.
template <class Tag>
IDX_MELT inline void stream_vector(Tag /*isa*/, byte* to, const byte* from) {
#ifdef __x86_64__
  _mm_stream_si128(reinterpret_cast<x86::xmm*>(to), x86::load_xmm(from));
#else
  std::memcpy(to, from, 16);
#endif
}

#ifdef __x86_64__
[[IDX_AVX2]] inline void stream_vector(isa_tag<isa::avx2> /*isa*/, byte* to, const byte* from) {
  x86::stream(to, x86::load_ymm(from));
}

[[IDX_AVX512]] inline void stream_vector(isa_tag<isa::avx512> /*isa*/, byte* to, const byte* from) {
  x86::stream(to, x86::load_zmm(from));
}
#endif

inline void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

// Turns a square of 4 by 4 words of 4 bytes. The pitches are the steps between their rows.
IDX_MELT inline void transpose_square(byte* to, int64_t to_pitch, const byte* from,
                                      int64_t from_pitch) {
#ifdef __x86_64__
  const auto row = [&](int i) IDX_MELT { return x86::load_xmm(from + i * from_pitch); };
  const x86::xmm top_left = _mm_unpacklo_epi32(row(0), row(1));
  const x86::xmm top_right = _mm_unpackhi_epi32(row(0), row(1));
  const x86::xmm bottom_left = _mm_unpacklo_epi32(row(2), row(3));
  const x86::xmm bottom_right = _mm_unpackhi_epi32(row(2), row(3));
  x86::put(to, _mm_unpacklo_epi64(top_left, bottom_left));
  x86::put(to + to_pitch, _mm_unpackhi_epi64(top_left, bottom_left));
  x86::put(to + 2 * to_pitch, _mm_unpacklo_epi64(top_right, bottom_right));
  x86::put(to + 3 * to_pitch, _mm_unpackhi_epi64(top_right, bottom_right));
#else
  for (int64_t i = 0; i < 4; ++i) {
    for (int64_t j = 0; j < 4; ++j)
      std::memcpy(to + i * to_pitch + 4 * j, from + j * from_pitch + 4 * i, 4);
  }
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
