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
  [[nodiscard]] stepped operator+(int64_t bytes) const { return {base + bytes, stride}; }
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
  places(const listed& irregular) : listed{irregular} {}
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
[[IDX_OUT_OF_LINE]] inline places places_of(const byte* origin, const layout<1>& walk,
                                            const int64_t* positions, int64_t count,
                                            int64_t* spare) {
  if (walk.rank == 1) return {origin, walk.stride(0), positions};
  for (int64_t i = 0; i < count; ++i) spare[i] = walk.at(positions[i])[0];
  return {origin, 1, spare};
}

[[IDX_OUT_OF_LINE]] inline places places_of(const byte* origin, const layout<1>& walk, range part,
                                            int64_t* spare) {
  if (is_one_line(walk, part)) return stepped{origin + offset_of(walk, part.begin), walk.stride(0)};
  list_offsets(walk, part, spare);
  return {origin, 1, spare};
}

template <int64_t Bytes>
struct exact_mover {
  static constexpr bool is_brief = true;

  IDX_MELT void operator()(byte* to, const byte* from) const { std::memcpy(to, from, Bytes); }
  IDX_MELT static void prefetch(const byte* item) { prefetch_far(item); }
};

// From `Least` bytes to twice as many, as two moves that overlap.
template <int64_t Least>
struct overlapping_mover {
  static constexpr bool is_brief = Least <= 8;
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
  static constexpr bool is_brief = false;
  int64_t bytes;

  IDX_MELT void operator()(byte* to, const byte* from) const {
    std::memcpy(to, from, static_cast<size_t>(bytes));
  }
  IDX_MELT void prefetch(const byte* item) const { prefetch_item(item, bytes); }
};

// Any size, by branches that a loop predicts. One such loop compiles in a tenth of the time that
// `with_mover` takes, and runs at about half the speed.
struct any_mover {
  int64_t bytes;

  IDX_MELT void operator()(byte* to, const byte* from) const {
    if (bytes > 16) return long_mover{bytes}(to, from);
    if (bytes >= 8) return overlapping_mover<8>{bytes}(to, from);
    if (bytes >= 4) return overlapping_mover<4>{bytes}(to, from);
    if (bytes >= 2) return overlapping_mover<2>{bytes}(to, from);
    *to = *from;
  }
};

// Calls `body` with the mover for items of `bytes`.
template <class Body>
IDX_MELT inline void with_mover(int64_t bytes, const Body& body) {
  if (bytes == 4) return body(exact_mover<4>{});
  if (bytes == 8) return body(exact_mover<8>{});
  if (bytes == 1) return body(exact_mover<1>{});
  if (bytes == 2) return body(exact_mover<2>{});
  if (bytes < 4) return body(exact_mover<3>{});
  if (bytes < 8) return body(overlapping_mover<4>{bytes});
  if (bytes <= 16) return body(overlapping_mover<8>{bytes});
  if (bytes <= 32) return body(overlapping_mover<16>{bytes});
  if (bytes <= 64) return body(overlapping_mover<32>{bytes});
  body(long_mover{bytes});
}

// The first items of a loop, which it reaches too soon to prefetch itself.
[[IDX_OUT_OF_LINE]] inline void prefetch_first(const places& items, int64_t count, int64_t bytes) {
  for (int64_t i = 0; i < count; ++i) {
    prefetch_item(items[i], bytes);
    stay_scalar();  // or g++ would drop the call
  }
}

template <class To, class From>
inline constexpr bool prefetches_source = std::same_as<From, listed> || !std::same_as<To, listed>;

// Prefetches the list that one side is read from, if there is one.
template <class To, class From>
IDX_MELT inline void prefetch_list(const To& to, const From& from, int64_t i) {
  if constexpr (std::same_as<To, listed>) {
    prefetch_stream<1>(to.list + i);
  } else if constexpr (std::same_as<From, listed>) {
    prefetch_stream<1>(from.list + i);
  }
}

// There are dozens of these loops, so only those with the least to do for an item are unrolled.
template <class Mover, class To, class From>
[[IDX_TIGHT_LOOP]] void move_each(const Mover move, const To& target, const From& source,
                                  int64_t count, int64_t ahead) {
  const To to = target;  // local copies, which no store can change
  const From from = source;
  const int64_t prefetched = ahead > 0 ? count - ahead : 0;
  int64_t i = 0;
  if constexpr (Mover::is_brief) {
    for (const int64_t whole = ahead > 0 ? 0 : count & -4; i < whole; i += 4) {
      prefetch_list(to, from, i);
      move(to[i], from[i]);
      move(to[i + 1], from[i + 1]);
      move(to[i + 2], from[i + 2]);
      move(to[i + 3], from[i + 3]);
    }
  }
  for (; i < count; ++i) {
    if (i < prefetched) {
      if constexpr (std::same_as<To, listed>) move.prefetch(to[i + ahead]);
      if constexpr (prefetches_source<To, From>) move.prefetch(from[i + ahead]);
    }
    prefetch_list(to, from, i);
    move(to[i], from[i]);
  }
}

// A plain gather or scatter of words needs no multiplication, and is worth unrolling.
template <int64_t Bytes, bool Gathers>
[[IDX_TIGHT_LOOP]] void move_words(byte* listed_side, const int64_t* list, byte* dense_side,
                                   int64_t count, int64_t ahead) {
  for_each_prefetched(
      count, ahead, [=](int64_t i) IDX_MELT { prefetch_far(listed_side + list[i] * Bytes); },
      [=](int64_t i) IDX_MELT {
        byte* const far = listed_side + list[i] * Bytes;
        std::memcpy(Gathers ? dense_side + i * Bytes : far, Gathers ? far : dense_side + i * Bytes,
                    Bytes);
      },
      [=](int64_t i) IDX_MELT { prefetch_stream<8>(list + i); });
}

template <class To, class From>
[[IDX_OUT_OF_LINE]] void move_between(const To& to, const From& from, int64_t count, int64_t bytes,
                                      int64_t ahead) {
  if constexpr (!std::same_as<To, From>) {
    const auto move_dense = [&](auto word) IDX_MELT {
      if constexpr (std::same_as<From, listed>) {
        move_words<sizeof word, true>(from.base, from.list, to.base, count, ahead);
      } else {
        move_words<sizeof word, false>(to.base, to.list, from.base, count, ahead);
      }
    };
    if (to.stride == bytes && from.stride == bytes && with_word(bytes, move_dense)) return;
  }
  if (ahead > 0) {
    if constexpr (std::same_as<To, listed>) prefetch_first(to, lesser(ahead, count), bytes);
    if constexpr (prefetches_source<To, From>) prefetch_first(from, lesser(ahead, count), bytes);
  }
  with_mover(bytes, [&](auto move) IDX_MELT { move_each(move, to, from, count, ahead); });
}

// Moves in order, so the last of several items for one place stays. Listed places are prefetched.
// It is a template only so that a file that does not call it does not compile it.
template <std::same_as<places> To>
[[IDX_OUT_OF_LINE]] void move_items(const To& to, const places& from, int64_t count, int64_t bytes,
                                    int64_t ahead = 0) {
  to.visit([&](auto target) IDX_MELT {
    from.visit([&](auto source) IDX_MELT { move_between(target, source, count, bytes, ahead); });
  });
}

// As `move_items`, with the short cuts that equal steps allow.
[[IDX_OUT_OF_LINE]] inline void move_line(stepped to, stepped from, int64_t count, int64_t bytes) {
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

// `move_items` in little code, for the buffers of a reduction: a file that only reduces then
// compiles no gather.
[[IDX_OUT_OF_LINE]] inline void stage_items(stepped to, places from, int64_t count, int64_t bytes) {
  const bool fills_line = from.list == nullptr && to.stride == bytes && count > 0;
  if (fills_line && from.stride == bytes) {
    long_mover{count * bytes}(to.base, from.base);
  } else if (fills_line && from.stride == 0) {
    long_mover{bytes}(to.base, from.base);
    for (int64_t done = 1, most = 1; done < count; done += most, most = lesser(done, block_size)) {
      long_mover{lesser(most, count - done) * bytes}(to[done], to.base);
    }
  } else if (bytes == 4) {
    for (int64_t i = 0; i < count; ++i) exact_mover<4>{}(to[i], from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) any_mover{bytes}(to[i], from[i]);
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

// Moves the contiguous words whose byte in `mask` is not zero. `count` is a multiple of 64, and
// with a stride of 0, `from` is the same 64 words each time.
template <class Word>
void move_words_where(isa level, byte* to, stepped from, const byte* mask, int64_t count) {
  dispatch(level, [=](auto tag) IDX_MELT {
    for (int64_t i = 0; i < count; i += 64) {
      store_chosen<Word>(tag, to + i * size_of<Word>, from[i], nonzero_bits(tag, mask + i));
    }
  });
}

// Lists the places in `block` whose byte in `mask` is not zero, and returns how many.
inline int64_t list_chosen(stepped mask, range block, int64_t* chosen) {
  int64_t found = 0;
  for (int64_t i = block.begin; i < block.end; ++i) {
    chosen[found] = i;
    found += *mask[i] != byte{0} ? 1 : 0;
  }
  return found;
}

// Moves the items whose byte in `mask` is not zero.
[[IDX_OUT_OF_LINE]] inline void move_where(isa level, stepped to, stepped from, stepped mask,
                                           int64_t count, int64_t bytes) {
  int64_t done = 0;
  if (count >= 64 && mask.stride == 1 && to.stride == bytes &&
      (from.stride == bytes || from.stride == 0)) {
    with_word(bytes, [&]<class Word>(Word /*word*/) {
      alignas(cache_line) byte same[64 * sizeof(Word)];
      if (from.stride == 0) move_line({same, bytes}, from, 64, bytes);
      done = count & -64;
      move_words_where<Word>(level, to.base, from.stride == 0 ? stepped{same, 0} : from, mask.base,
                             done);
    });
  }
  for_each_block({done, count}, [&](range block) {
    int64_t chosen[block_size];
    const int64_t found = list_chosen(mask, block, chosen);
    with_mover(bytes, [&](auto move) IDX_MELT {
      for (int64_t i = 0; i < found; ++i) move(to[chosen[i]], from[chosen[i]]);
    });
  });
}

}  // namespace idx::detail::host
