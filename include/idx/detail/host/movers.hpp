// Moves items of any size, between places at equal steps or from a list.
#pragma once

#include "primitives.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// Item i lies at base + i * stride.
struct stepped {
  byte* base;
  int64_t stride;

  // Given only the const form, g++ -O0 warns that fresh memory is read.
  stepped(byte* first, int64_t step) : base{first}, stride{step} {}
  stepped(const byte* first, int64_t step) : stepped{const_cast<byte*>(first), step} {}
  IDX_MELT byte* operator[](int64_t i) const { return base + i * stride; }
};

// Item i lies at base + list[i] * stride.
struct listed {
  byte* base;
  int64_t stride;
  const int64_t* list;

  listed(const byte* origin, int64_t step, const int64_t* places)
      : base{const_cast<byte*>(origin)}, stride{step}, list{places} {}
  IDX_MELT byte* operator[](int64_t i) const { return base + list[i] * stride; }
};

// Either of them: `list` may be null.
struct places : listed {
  using listed::listed;
  places(stepped regular) : listed{regular.base, regular.stride, nullptr} {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): this one tests the list
  IDX_MELT byte* operator[](int64_t i) const {
    return base + (list != nullptr ? list[i] : i) * stride;
  }
  [[nodiscard]] places operator+(int64_t bytes) const { return {base + bytes, stride, list}; }

  [[nodiscard]] places from(int64_t i) const {
    return list != nullptr ? places{base, stride, list + i} : stepped{base + i * stride, stride};
  }

  template <class Body>
  IDX_MELT void visit(const Body& body) const {
    list != nullptr ? body(listed{*this}) : body(stepped{base, stride});
  }
};

// Where a walk puts some flat positions. `spare` has room for them, and may be where they lie.
inline places places_of(const byte* origin, const layout<1>& walk, const int64_t* positions,
                        int64_t count, int64_t* spare) {
  if (walk.rank == 1) return {origin, walk.stride(0), positions};
  for (int64_t i = 0; i < count; ++i) spare[i] = walk.at(positions[i])[0];
  return {origin, 1, spare};
}

inline places places_of(const byte* origin, const layout<1>& walk, range part, int64_t* spare) {
  if (is_one_line(walk, part)) return stepped{origin + walk.at(part.begin)[0], walk.stride(0)};
  list_offsets(walk, part, spare);
  return {origin, 1, spare};
}

template <int64_t Bytes>
struct exact_mover {
  IDX_MELT void operator()(byte* to, const byte* from) const { std::memcpy(to, from, Bytes); }
  IDX_MELT static void prefetch(const byte* item) { prefetch_far(item); }
};

// From `Least` bytes to twice as many, as two moves that overlap.
template <int64_t Least>
struct overlapping_mover {
  int64_t bytes;

  IDX_MELT void operator()(byte* to, const byte* from) const {
    std::memcpy(to, from, Least);
    std::memcpy(to + bytes - Least, from + bytes - Least, Least);
  }
  IDX_MELT void prefetch(const byte* item) const {
    prefetch_far(item);
    if (Least >= 8) prefetch_far(item + bytes - 1);
  }
};

struct long_mover {
  int64_t bytes;

  IDX_MELT void operator()(byte* to, const byte* from) const {
    std::memcpy(to, from, static_cast<size_t>(bytes));
  }
  IDX_MELT void prefetch(const byte* item) const { prefetch_item(item, bytes); }
};

template <class Body>
IDX_MELT inline void with_mover(int64_t bytes, const Body& body) {
  if (with_word(bytes, [&](auto word) IDX_MELT { body(exact_mover<sizeof word>{}); })) return;
  if (bytes < 4) return body(exact_mover<3>{});
  if (bytes < 8) return body(overlapping_mover<4>{bytes});
  if (bytes <= 16) return body(overlapping_mover<8>{bytes});
  if (bytes <= 32) return body(overlapping_mover<16>{bytes});
  if (bytes <= 64) return body(overlapping_mover<32>{bytes});
  body(long_mover{bytes});
}

template <class To, class From, class Mover>
IDX_MELT inline void move_each(const To to, const From from, int64_t count, const Mover move,
                               int64_t ahead) {
  constexpr bool writes_listed = std::same_as<To, listed>;
  constexpr bool reads_listed = std::same_as<From, listed>;
  for_each_prefetched(
      count, ahead,
      [&](int64_t i) IDX_MELT {
        if (writes_listed) move.prefetch(to[i]);
        if (reads_listed || !writes_listed) move.prefetch(from[i]);
      },
      [&](int64_t i) IDX_MELT { move(to[i], from[i]); },
      [&]([[maybe_unused]] int64_t i) IDX_MELT {
        if constexpr (writes_listed) {
          prefetch_stream<8>(to.list + i);
        } else if constexpr (reads_listed) {
          prefetch_stream<8>(from.list + i);
        }
      });
}

template <class To, class From>
[[gnu::noinline]] void move_between(const To target, const From source, int64_t count,
                                    int64_t bytes, int64_t ahead) {
  To to = target;  // local copies, which no store can change
  From from = source;
  // A plain gather or scatter of words needs no multiplication.
  if constexpr (!std::same_as<To, From>) {
    const auto move_words = [&](auto word) IDX_MELT {
      to.stride = from.stride = sizeof word;
      move_each(to, from, count, exact_mover<sizeof word>{}, ahead);
    };
    if (to.stride == bytes && from.stride == bytes && with_word(bytes, move_words)) return;
  }
  with_mover(bytes, [&](const auto move) IDX_MELT { move_each(to, from, count, move, ahead); });
}

// Moves in order, so the last of several items for one place stays. Listed places are prefetched.
inline void move_items(const places& to, const places& from, int64_t count, int64_t bytes,
                       int64_t ahead = 0) {
  to.visit([&](auto target) {
    from.visit([&](auto source) { move_between(target, source, count, bytes, ahead); });
  });
}

// As `move_items`, with the short cuts that equal steps allow.
inline void move_line(stepped to, stepped from, int64_t count, int64_t bytes) {
  if (to.stride == bytes && from.stride == bytes) {
    std::memcpy(to.base, from.base, static_cast<size_t>(count * bytes));
  } else if (to.stride == bytes && from.stride == 0 && count >= 32 && 32 % bytes == 0) {
    byte pattern[32] = {};
    move_between(stepped{pattern, bytes}, from, 32 / bytes, bytes, 0);
    const int64_t last = count * bytes - 32;
    for (int64_t b = 0; b < last; b += 32) std::memcpy(to.base + b, pattern, 32);
    std::memcpy(to.base + last, pattern, 32);
  } else {  // the hardware does not follow long items that run backwards, or lie apart
    const bool jumps = bytes > cache_line && from.stride != 0 && count * bytes >= near_bytes / 16;
    move_between(to, from, count, bytes, jumps ? items_ahead(bytes) : 0);
  }
}

// The items at some flat positions, next to each other: where they lie, or else in `buffer`.
inline const byte* lined_up(const byte* origin, const layout<1>& walk, int64_t item, range part,
                            byte* buffer) {
  if (walk.stride(0) == item && is_one_line(walk, part)) return origin + walk.at(part.begin)[0];
  for_each_line(walk, part, [&](offsets<1> start, int64_t done, int64_t length) {
    move_line({buffer + done * item, item}, {origin + start[0], walk.stride(0)}, length, item);
  });
  return buffer;
}

template <class Word>
void move_words_where(isa level, byte* to, stepped from, const byte* mask, int64_t count) {
  dispatch(level, [=](auto tag) IDX_MELT {
    alignas(64) Word same[64];
    if (from.stride == 0) std::fill_n(same, 64, load<Word>(from.base));
    for (int64_t i = 0; i < count; i += 64) {
      store_chosen<Word>(tag, to + i * size_of<Word>,
                         from.stride == 0 ? reinterpret_cast<byte*>(same) : from[i],
                         nonzero_bits(tag, mask + i));
    }
  });
}

// Moves the items whose byte in `mask` is not zero.
inline void move_where(isa level, stepped to, stepped from, stepped mask, int64_t count,
                       int64_t bytes) {
  int64_t done = 0;
  if (count >= 64 && mask.stride == 1 && to.stride == bytes &&
      (from.stride == bytes || from.stride == 0)) {
    with_word(bytes, [&](auto word) {
      done = count & -64;
      move_words_where<decltype(word)>(level, to.base, from, mask.base, done);
    });
  }
  for_each_block({done, count}, [&](range block) {
    int64_t chosen[block_size];
    int64_t found = 0;
    for (int64_t i = block.begin; i < block.end; ++i) {
      chosen[found] = i;
      found += *mask[i] != byte{0} ? 1 : 0;
    }
    if (found == 0) return;
    move_items({to.base, to.stride, chosen}, {from.base, from.stride, chosen}, found, bytes);
  });
}

}  // namespace idx::detail::host
