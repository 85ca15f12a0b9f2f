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
  static constexpr int64_t absent = INT64_MIN;

  slot_reader reader;
  movement kind;
  const byte* from;
  byte* to;
  layout<1> slots;
  layout<1> positions;
  layout<2> inner;
  layout<2> outer;
  constant_item fill;
  int64_t fill_period;
  splitter tiles{};     // of positions
  int64_t outers_each = 1;  // a block

  [[nodiscard]] __device__ bool is_called_off() const {
    return kind != movement::read && reader.report.is_shut();
  }

  // An absent source means the fill, and an absent target nothing to do.
  [[nodiscard]] __device__ offsets<2> ends(int64_t position, int64_t slot) const {
    if (slot < 0 && kind != movement::read) return {{absent, absent}};
    const int64_t in_table = slot < 0 ? absent : locate(slots, slot)[0];
    const int64_t in_dense = locate(positions, position)[0];
    return kind == movement::write ? offsets<2>{{in_dense, in_table}} : offsets<2>{{in_table, in_dense}};
  }
};

// Rows of one word. A thread keeps a few positions in registers while it walks the outer columns.
template <class Word>
struct move_elements : mover {
  static constexpr int each = 4;

  __device__ void operator()() const {
    if (is_called_off()) return;
    int64_t group = block();
    const int64_t first = tiles.split(group) * threads * each + thread();
    int64_t found[each];
    reader.read(first, threads, reader.size, found);
    offsets<2> at[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const int64_t position = first + i * threads;
      at[i] = position < reader.size ? ends(position, found[i]) : offsets<2>{{absent, absent}};
    }
    const Word filler = load<Word>(fill.get());
    for (int64_t o = group * outers_each; o < lesser((group + 1) * outers_each, outer.size); ++o) {
      const offsets<2> base = outer.at(o);
      Word words[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        words[i] = at[i][0] == absent ? filler : load<Word>(from + base[0] + at[i][0]);
      }
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (at[i][1] != absent) store(to + base[1] + at[i][1], words[i]);
      }
    }
  }
};

// Longer rows. A block finds the ends of a tile of rows, then moves a piece of each, a word a thread.
template <class Word>
struct move_rows : mover {
  static constexpr int each = sizeof(Word) > 4 ? 4 : 8;
  static constexpr int most_rows = 512;
  static constexpr int tile_words = 2 * threads * each;

  splitter pieces;
  int rows;
  int piece_words;
  uint32_t reciprocal;  // of piece_words, exact for a tile's words

  __device__ void operator()() const {
    if (is_called_off()) return;
    __shared__ pack<int64_t, 2> row_ends[most_rows];
    int64_t group = block();
    const int64_t first_word = pieces.split(group) * piece_words;
    const int64_t first = tiles.split(group) * rows;
    const int present = static_cast<int>(lesser<int64_t>(rows, reader.size - first));
    if (thread() < present) {
      int64_t found[most_rows / threads];
      reader.read(first + thread(), threads, first + present, found);
#pragma unroll
      for (int i = 0; i < most_rows / threads; ++i) {
        const int row = thread() + i * threads;
        if (row >= present) continue;
        const offsets<2> at = ends(first + row, found[i]);
        row_ends[row] = {{at[0], at[1]}};
      }
    }
    __syncthreads();
    const int width = static_cast<int>(lesser<int64_t>(piece_words, inner.size - first_word));
    for (int64_t o = group * outers_each; o < lesser((group + 1) * outers_each, outer.size); ++o) {
      const offsets<2> base = outer.at(o);
      for (int start = thread(); start < present * piece_words; start += threads * each) {
        Word words[each];
        byte* places[each];
#pragma unroll
        for (int i = 0; i < each; ++i) {
          const int item = start + i * threads;
          const int row = static_cast<int>(__umulhi(item, reciprocal));
          const int word = item - row * piece_words;
          places[i] = nullptr;
          if (row >= present || word >= width) continue;
          const pack<int64_t, 2> at = row_ends[row];
          if (at.item[1] == absent) continue;
          const offsets<2> within = locate(inner, first_word + word);
          places[i] = to + base[1] + at.item[1] + within[1];
          words[i] = at.item[0] == absent ? filler(first_word + word)
                                          : load<Word>(from + base[0] + at.item[0] + within[0]);
        }
#pragma unroll
        for (int i = 0; i < each; ++i) {
          if (places[i] != nullptr) store(places[i], words[i]);
        }
      }
    }
  }

  [[nodiscard]] __device__ __noinline__ Word filler(int64_t word) const {
    return load<Word>(fill.get() + word * size_of<Word> % fill_period);
  }
};

inline layout<2> swapped(layout<2> walk) {
  for (int d = 0; d < walk.rank; ++d) std::swap(walk.axes[d].stride.of[0], walk.axes[d].stride.of[1]);
  return walk;
}

// Shares the outer columns among enough blocks to fill the device a few times. Returns all blocks.
inline int64_t share_outers(const context& c, int64_t blocks, int64_t outers, int64_t& outers_each) {
  outers_each = std::clamp<int64_t>(blocks * outers / (2 * c.full_grid(mover::threads)), 1,
                                    tuning::most_outers_a_block);
  return blocks * divide_up(outers, outers_each);
}

template <class Word, device_call C>
void move_as(C& c, mover m) {
  if (m.inner.size == 1) {
    using body = move_elements<Word>;
    m.tiles = splitter::of(divide_up(m.reader.size, body::threads * body::each));
    const int64_t blocks = share_outers(c, m.tiles.by.value, m.outer.size, m.outers_each);
    return c.launch(body{m}, blocks);
  }
  using body = move_rows<Word>;
  const int64_t all_words = m.reader.size * m.inner.size * m.outer.size;
  const int64_t tile_words = std::clamp<int64_t>(all_words / c.full_grid(body::threads),
                                                 body::threads, body::tile_words);
  const int64_t pieces = divide_up(m.inner.size, tile_words);
  const int64_t piece_words = divide_up(m.inner.size, pieces);
  const int64_t rows = lesser<int64_t>(tile_words / piece_words, body::most_rows);
  m.tiles = splitter::of(divide_up(m.reader.size, rows));
  const int64_t blocks = share_outers(c, m.tiles.by.value * pieces, m.outer.size, m.outers_each);
  c.launch(body{m, splitter::of(pieces), static_cast<int>(rows), static_cast<int>(piece_words),
                static_cast<uint32_t>(divide_up(int64_t{1} << 32, piece_words))},
           blocks);
}

template <device_call C>
void move(C& c, const row_geometry& rows, const slot_reader& reader, movement kind,
          const constant_item& fill = {}) {
  int64_t stretch = rows.item;
  const layout<2> inner = absorb_contiguous(rows.inner, stretch);
  const bool fill_tiles = size_of<decltype(fill.near)> % rows.item == 0;
  const int64_t word = word_size(address_of(rows.table) | address_of(rows.dense) | stretch |
                                 (fill_tiles || kind != movement::read ? 0 : rows.item) |
                                 rows.slots.stride_bits(0) | rows.positions.stride_bits(0) |
                                 inner.stride_bits(0) | inner.stride_bits(1) |
                                 rows.outer.stride_bits(0) | rows.outer.stride_bits(1));
  mover m{reader, kind, rows.table, rows.dense, rows.slots, rows.positions, in_words(inner, stretch, word),
          rows.outer, fill, greater(rows.item, word)};
  if (kind == movement::write) {
    m.from = rows.dense;
    m.to = rows.table;
    m.inner = swapped(m.inner);
    m.outer = swapped(m.outer);
  }
  with_word(word, [&]<class Word>(Word) { move_as<Word>(c, m); });
}

}  // namespace idx::detail::gpu
