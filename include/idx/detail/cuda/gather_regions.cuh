// Gathers from a table that L2 cannot hold. Where each part of it is read several times, it pays to
// read one region at a time, so that memory supplies each part once.
#pragma once

#include "move.cuh"

namespace idx::detail::gpu {

// Single elements cannot be written out of order, which would leave sectors partly written. They
// wait in `fetched` until a block puts each tile back in order.
template <class Word>
struct element_route {
  spread_sample sample;
  region_list list;
  Word* fetched;
  Word* dense;
};

// Where the index is not spread there is no list, and elements go straight to their places.
template <class Word>
struct fetch_elements : element_route<Word> {
  static constexpr int threads = 256;
  static constexpr int resident_threads = 2048;
  static constexpr int each = 4;
  slot_reader reader;
  const Word* table;
  Word fill;

  __device__ void operator()() const {
    const int64_t first = block() * threads * each + thread();
    const int left = left_of(reader.size, first);
    const bool is_listed = this->sample.is_spread();
    uint32_t keys[each];
    if (is_listed) {
#pragma unroll
      for (int i = 0; i < each; ++i)
        keys[i] = i * threads < left ? __ldcs(this->list.keys + first + i * threads) : dropped;
    } else {
      reader.read(first, threads, left, keys);
    }
    Word words[each];
#pragma unroll
    for (int i = 0; i < each; ++i) words[i] = keys[i] == dropped ? fill : table[keys[i]];
    Word* to = (is_listed ? this->fetched : this->dense) + first;
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (i * threads < left) stream_out(to + i * threads, words[i]);
    }
  }
};

template <class Word>
struct restore_elements : element_route<Word> {
  static constexpr int threads = dealer::threads;
  static constexpr int each = dealer::each;
  int64_t size;

  __device__ void operator()() const {
    if (!this->sample.is_spread()) return;
    const int first = this->list.own();
    const int step = this->list.step();
    const int left = left_of(size, first);
    Word words[each] = {};
    uint32_t origins[each] = {};
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (i * step >= left) continue;
      words[i] = stream_in<Word>(reinterpret_cast<const byte*>(this->fetched + first + i * step));
      origins[i] = __ldcs(this->list.origins + first + i * step);
    }
    Word* tile = dynamic_shared<Word>();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (i * step < left) tile[origins[i]] = words[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (i * step < left) stream_out(this->dense + first + i * step, tile[thread() + i * threads]);
    }
  }
};

template <class Word, device_call C>
void gather_elements_by_region(C& c, const row_geometry& rows, const slot_reader& reader,
                               const constant_item& fill) {
  using fetch = fetch_elements<Word>;
  const int64_t cached = c.settings.always_deals ? tuning::mib : c.device().l2_bytes;
  const spread_sample sample{
      c.template scratch<uint32_t>(spread_sample::stretches),
      static_cast<uint32_t>(spread_sample::pairs * tuning::line_bytes / cached)};
  c.launch(take_sample{reader, sample, bit_width(tuning::line_bytes / size_of<Word>) - 1},
           spread_sample::stretches);
  const element_route<Word> route{sample, order_by_region(c, reader, rows.slots.size, sample),
                                  c.template scratch<Word>(reader.size),
                                  reinterpret_cast<Word*>(rows.dense)};
  c.launch(fetch{route, reader, reinterpret_cast<const Word*>(rows.table), load<Word>(fill.near)},
           divide_up(reader.size, fetch::threads * fetch::each));
  c.launch(restore_elements<Word>{route, reader.size}, route.list.tiles.by.value,
           dealer::tile * size_of<Word>);
}

inline bool suits_elements_by_region(const context& c, const row_geometry& rows) {
  const int64_t table_bytes = rows.slots.size * rows.item;
  const int64_t size = rows.positions.size;
  return moves_single_words(rows) &&
         (c.settings.always_deals ||
          (table_bytes > c.device().l2_bytes && size >= tuning::least_positions_to_deal &&
           table_bytes <= tuning::line_bytes * size));
}

// Rows are written out of order, so they must be whole sectors, or long. One word is no row.
inline bool suits_rows_by_region(const context& c, const row_geometry& rows) {
  const int64_t bytes = rows.inner.size * rows.item;
  const int64_t size = rows.positions.size;
  const bool whole =
      (address_of(rows.dense) | rows.positions.stride_bits(0) | bytes) % sector_bytes == 0;
  return rows.inner.rank == 1 && rows.inner.stride(0, row_geometry::in_table) == rows.item &&
         rows.inner.stride(0, row_geometry::in_dense) == rows.item && bytes > size_of<uint4> &&
         (c.settings.always_deals ||
          (bytes >= (whole ? tuning::least_row_bytes_by_region : tuning::least_ragged_row_bytes) &&
           rows.slots.size * bytes >= c.device().l2_bytes / 5 * 2 &&
           size * bytes >= tuning::least_bytes_by_region && 2 * size >= 3 * rows.slots.size));
}

// Returns false, with nothing done, where the positions' own order is the better one.
template <device_call C>
bool try_regions(C& c, const row_geometry& rows, const key_source& keys,
                 const constant_item& fill) {
  const slot_reader& reader = keys.reader;
  constexpr int64_t most_bytes_each = 16;  // a key, its origin and an element
  if (rows.outer.size != 1 || rows.slots.size == 0 || rows.slots.size > window_slots ||
      reader.size > tuning::most_sorted_positions ||
      most_bytes_each * reader.size > c.scratch_left())
    return false;
  if (suits_elements_by_region(c, rows)) {
    with_word(rows.item, [&]<class Word>(Word) {
      if constexpr (sizeof(Word) <= 8) gather_elements_by_region<Word>(c, rows, reader, fill);
    });
    return true;
  }
  if (!suits_rows_by_region(c, rows)) return false;
  const region_list list = order_by_region(c, reader, rows.slots.size);
  move(c, rows, key_source::of_list(list.keys, reader.size, rows.slots.size, reader.report),
       movement::read, fill, list);
  return true;
}

}  // namespace idx::detail::gpu
