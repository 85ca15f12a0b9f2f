// Moves rows between a table and a dense list, as bits: what gathering and assigning share.
#pragma once

#include "slots.cuh"

namespace idx::detail::gpu {

enum class movement : uint8_t {
  read,          // from the table, checking the indices; what is left out gets the fill
  read_present,  // from the table, only where there is a slot
  write          // to the table
};

// Layouts count words, and their operand 0 is the side that is read.
struct mover {
  static constexpr int threads = 256;

  slot_reader reader;
  const int64_t* wide_slots;  // read in its place, if not null
  movement kind;
  const byte* from;
  byte* to;
  layout<1> slots;
  layout<1> positions;
  layout<2> inner;
  layout<2> outer;
  constant_item fill;
  int64_t fill_period;
  splitter tiles{};         // of positions
  int64_t outers_each = 1;  // a block

  [[nodiscard]] __device__ bool is_called_off() const {
    return kind != movement::read && reader.report.is_shut();
  }

  template <class Visit>
  __device__ __forceinline__ void for_outers(uint32_t group, Visit visit) const {
#pragma unroll 1
    for (int64_t o = group * outers_each; o < lesser((group + 1) * outers_each, outer.size); ++o) {
      const offsets<2> base = outer.at(o);
      visit(from + base[0], to + base[1]);
    }
  }
};

// Rows of one word, evenly spaced on both sides. A thread keeps a few keys in registers while it
// walks the outer columns.
template <class Word>
struct move_elements : mover {
  static constexpr int resident_threads = 1280;
  static constexpr int each = 4;

  __device__ void operator()() const {
    if (is_called_off()) return;
    uint32_t group = blockIdx.x;
    const int64_t first = int64_t{tiles.split(group)} * threads * each + thread();
    const int left = left_of(reader.size, first);
    uint32_t keys[each];
    reader.read(first, threads, left, keys);
    const auto slot_stride = static_cast<int>(slots.stride(0));
    const auto position_stride = static_cast<int>(positions.stride(0));
    for_outers(group, [&](const byte* source, byte* target) {
      Word words[each] = {};
      if (kind == movement::write) {
        source += first * position_stride;
#pragma unroll
        for (int i = 0; i < each; ++i) {
          if (keys[i] != dropped)
            words[i] = load<Word>(stepped(source, i * threads, position_stride));
        }
#pragma unroll
        for (int i = 0; i < each; ++i) {
          if (keys[i] != dropped) store(stepped(target, keys[i], slot_stride), words[i]);
        }
        return;
      }
      target += first * position_stride;
#pragma unroll
      for (int i = 0; i < each; ++i) {
        words[i] = load<Word>(fill.near);
        if (keys[i] != dropped) words[i] = load<Word>(stepped(source, keys[i], slot_stride));
      }
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (kind == movement::read ? i * threads < left : keys[i] != dropped) {
          store(stepped(target, i * threads, position_stride), words[i]);
        }
      }
    });
  }
};

// A few positions under many outer columns, such as channels picked from pixels. A thread keeps to
// one word of one position, and a block's teams take turns along the columns.
template <class Word>
struct move_across : mover {
  static constexpr int each = 4;
  splitter row;  // by the words of one
  int team;

  __device__ void operator()() const {
    if (is_called_off()) return;
    uint32_t group = blockIdx.x;
    uint32_t position = tiles.split(group) * team + thread() % team;
    const uint32_t word = row.split(position);
    const int teams = threads / team;
    if (position >= reader.size || thread() >= teams * team) return;
    uint32_t key[1];
    reader.read(position, 1, 1, key);
    const bool absent = key[0] == dropped;
    if (absent && kind != movement::read) return;
    const int64_t in_table = slots.at(absent ? 0 : key[0])[0];
    const int64_t in_dense = positions.at(position)[0];
    const offsets<2> within = inner.at(word);
    const byte* source = from + within[0] + (kind == movement::write ? in_dense : in_table);
    byte* target = to + within[1] + (kind == movement::write ? in_table : in_dense);
    const Word filler =
        absent ? load<Word>(fill.get() + word * size_of<Word> % fill_period) : Word{};
    const int64_t end = lesser((group + 1) * outers_each, outer.size);
#pragma unroll 1
    for (int64_t first = group * outers_each + thread() / team; first < end;
         first += teams * each) {
      Word words[each];
      offsets<2> at[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        at[i] = outer.at(lesser(first + i * teams, end - 1));
        words[i] = absent ? filler : load<Word>(source + at[i][0]);
      }
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (first + i * teams < end) store(target + at[i][1], words[i]);
      }
    }
  }
};

// Any rows. A block finds the ends of a tile of rows, then moves a piece of each, a word a thread.
template <class Word>
struct move_rows : mover {
  static constexpr int resident_threads = 1280;
  static constexpr int each = sizeof(Word) > 4 ? 4 : sizeof(Word) > 2 ? 8 : 12;
  static constexpr int most_rows = 1024;
  static constexpr int tile_words = 2 * threads * each;
  static constexpr int64_t absent = INT64_MIN;  // a source that is the fill, or no target

  splitter pieces;
  int rows;
  int piece_words;
  uint32_t reciprocal;  // of piece_words, times 2^31, which is exact within a tile
  bool evenly;          // whether a row's words lie evenly and closely spaced

  __device__ void operator()() const {
    if (is_called_off()) return;
    uint32_t group = blockIdx.x;
    const int64_t first_word = int64_t{pieces.split(group)} * piece_words;
    const int64_t first = int64_t{tiles.split(group)} * rows;
    const int present = lesser(rows, left_of(reader.size, first));
    const int width = lesser(piece_words, left_of(inner.size, first_word));
    const bool complete = __syncthreads_and(find_ends(first, present)) != 0;
    for_outers(group, [&](const byte* source, byte* target) {
      // Only a tile of one row has a short piece.
      const int words = (present - 1) * piece_words + width;
      if (evenly)
        move_even(afresh(source + first_word * inner.stride(0, 0)),
                  afresh(target + first_word * inner.stride(0, 1)), words, complete);
      if (!evenly || (!complete && kind == movement::read))
        move_rest(source, target, words, first_word);
    });
  }

 private:
  // Each is offset so that a word's number in the tile, times the spacing, leads to the word.
  [[nodiscard]] __device__ static int64_t* sources() { return dynamic_shared<int64_t>(); }
  [[nodiscard]] __device__ int64_t* targets() const { return sources() + rows; }
  [[nodiscard]] __device__ int spacing(int operand) const {
    return evenly ? static_cast<int>(inner.stride(0, operand)) : 0;
  }
  [[nodiscard]] __device__ int row_of(int item) const {
    return static_cast<int>(__umulhi(2 * item, reciprocal));
  }

  // Returns whether all of the thread's rows have a slot.
  __device__ __forceinline__ bool find_ends(int64_t first, int present) const {
    if (thread() >= present) return true;
    uint32_t keys[most_rows / threads];
    if (wide_slots == nullptr) reader.read(first + thread(), threads, present - thread(), keys);
    bool complete = true;
#pragma unroll
    for (int i = 0; i < most_rows / threads; ++i) {
      const int row = thread() + i * threads;
      if (row >= present) break;
      const int64_t slot =
          wide_slots == nullptr ? static_cast<int32_t>(keys[i]) : wide_slots[first + row];
      const int64_t in_table = slots.at(slot < 0 ? 0 : slot)[0];
      const int64_t in_dense = positions.at(first + row)[0];
      const bool writes = kind == movement::write;
      sources()[row] =
          slot < 0 ? absent
                   : (writes ? in_dense : in_table) - int64_t{row * piece_words} * spacing(0);
      targets()[row] = (writes ? in_table : in_dense) - int64_t{row * piece_words} * spacing(1);
      complete &= slot >= 0;
    }
    return complete;
  }

  __device__ __forceinline__ void move_even(const byte* source, byte* target, int words,
                                            bool complete) const {
#pragma unroll 1
    for (int done = 0; done < words; done += threads * each) {
      const int start = afresh(done + thread());
      complete&& done + threads* each <= words ? move_some<true>(source, target, start, words)
                                               : move_some<false>(source, target, start, words);
    }
  }

  template <bool Whole>
  __device__ __forceinline__ void move_some(const byte* source, byte* target, int start,
                                            int words) const {
    Word moved[each] = {};
    unsigned loaded = 0;
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const int item = start + i * threads;
      const int64_t offset = Whole || item < words ? sources()[row_of(item)] : absent;
      if (!Whole && offset == absent) continue;
      moved[i] = load<Word>(stepped(source + offset, item, static_cast<int>(inner.stride(0, 0))));
      loaded |= 1U << i;
    }
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const int item = start + i * threads;
      if ((loaded >> i & 1U) == 0) continue;
      store(stepped(target + targets()[row_of(item)], item, static_cast<int>(inner.stride(0, 1))),
            moved[i]);
    }
  }

  // The fill, and words that are not evenly spaced.
  __device__ __forceinline__ void move_rest(const byte* source, byte* target, int words,
                                            int64_t first_word) const {
#pragma unroll 1
    for (int item = thread(); item < words; item += threads) {
      const int row = row_of(item);
      const int64_t offset = sources()[row];
      if (offset == absent ? kind != movement::read : evenly) continue;
      const int64_t word = first_word + item - row * piece_words;
      const offsets<2> within = inner.at(word);
      store(target + targets()[row] + int64_t{row * piece_words} * spacing(1) + within[1],
            load<Word>(offset == absent ? fill.get() + word * size_of<Word> % fill_period
                                        : source + offset + within[0]));
    }
  }
};

inline layout<2> swapped(layout<2> walk) {
  for (int d = 0; d < walk.rank; ++d)
    std::swap(walk.axes[d].stride.of[0], walk.axes[d].stride.of[1]);
  return walk;
}

// Shares the outer columns among enough blocks to fill the device a few times. Returns all blocks.
inline int64_t share_outers(const context& c, int64_t blocks, int64_t outers,
                            int64_t& outers_each) {
  outers_each = std::clamp<int64_t>(blocks * outers / (2 * c.full_grid(mover::threads)), 1,
                                    tuning::most_outers_a_block);
  return blocks * divide_up(outers, outers_each);
}

template <class Word, device_call C>
void move_as(C& c, mover m) {
  if (const int64_t words = m.reader.size * m.inner.size;
      words < tuning::most_words_across && m.outer.size > 1 && m.wide_slots == nullptr) {
    using body = move_across<Word>;
    m.tiles = splitter::of(divide_up(words, body::threads));
    const auto team = static_cast<int>(divide_up(words, m.tiles.by.value));
    const int64_t turn = body::threads / team * body::each;
    const int64_t blocks =
        share_outers(c, m.tiles.by.value, divide_up(m.outer.size, turn), m.outers_each);
    m.outers_each *= turn;
    return c.launch(body{m, splitter::of(m.inner.size), team}, blocks);
  }
  if (m.inner.size == 1 && is_even(m.slots) && is_even(m.positions) &&
      m.slots.size <= window_slots) {
    using body = move_elements<Word>;
    m.tiles = splitter::of(divide_up(m.reader.size, body::threads * body::each));
    const int64_t blocks = share_outers(c, m.tiles.by.value, m.outer.size, m.outers_each);
    return c.launch(body{m}, blocks);
  }
  using body = move_rows<Word>;
  const int64_t all_words = m.reader.size * m.inner.size * m.outer.size;
  const int64_t tile_words =
      std::clamp<int64_t>(all_words / c.full_grid(body::threads), body::threads, body::tile_words);
  const int64_t pieces = divide_up(m.inner.size, tile_words);
  const int64_t piece_words = divide_up(m.inner.size, pieces);
  const int64_t rows = pieces > 1 ? 1 : lesser<int64_t>(tile_words / piece_words, body::most_rows);
  m.tiles = splitter::of(divide_up(m.reader.size, rows));
  const int64_t blocks = share_outers(c, m.tiles.by.value * pieces, m.outer.size, m.outers_each);
  c.launch(body{m, splitter::of(pieces), static_cast<int>(rows), static_cast<int>(piece_words),
                static_cast<uint32_t>(divide_up(int64_t{1} << 31, piece_words)), is_even(m.inner)},
           blocks, 2 * rows * size_of<int64_t>);
}

template <device_call C>
void move(C& c, const row_geometry& rows, const key_source& keys, movement kind,
          const constant_item& fill = {}) {
  int64_t stretch = rows.item;
  row_geometry stretches = rows;
  const layout<2>& inner = stretches.inner = absorb_contiguous(rows.inner, stretch);
  const bool fill_tiles = size_of<decltype(fill.near)> % rows.item == 0;
  const int64_t word = word_size(stretches.address_bits(row_geometry::in_table) |
                                 stretches.address_bits(row_geometry::in_dense) | stretch |
                                 (fill_tiles || kind != movement::read ? 0 : rows.item));
  mover m{keys.reader,
          keys.wide_slots,
          kind,
          rows.table,
          rows.dense,
          rows.slots,
          rows.positions,
          in_words(inner, stretch, word),
          rows.outer,
          fill,
          greater(rows.item, word)};
  if (kind == movement::write) {
    m.from = rows.dense;
    m.to = rows.table;
    m.inner = swapped(m.inner);
    m.outer = swapped(m.outer);
  }
  with_word(word, [&]<class Word>(Word) { move_as<Word>(c, m); });
}

}  // namespace idx::detail::gpu
