// The gather engine.
#pragma once

#include "../packed_table.hpp"
#include "copy.cuh"
#include "gather_regions.cuh"

namespace idx::detail::gpu {

// Elements from short contiguous stretches of the table, one for each batch and outer column. A
// block keeps a tile of one batch's slots in registers, and takes each stretch through shared
// memory, where scattered reads are several times as fast as in the L1 cache.
template <class Word>
struct gather_staged {
  static constexpr int threads = 512;
  static constexpr int resident_threads = 1536;
  static constexpr int each = 8;

  slot_reader reader;
  const byte* table;
  byte* dense;
  layout<2> outer;
  constant_item fill;
  int64_t batch_positions;
  int batch_slots;
  splitter tiles;
  splitter batches;
  int64_t outers_each;

  __device__ void operator()() const {
    uint32_t group = blockIdx.x;
    const int64_t in_batch = int64_t{tiles.split(group)} * threads * each + thread();
    const int64_t batch = batches.split(group);
    const int64_t first = batch * batch_positions + in_batch;
    const int left = left_of(batch_positions, in_batch);
    const auto stretch_at = [&](int64_t o) {
      return reinterpret_cast<const Word*>(table + outer.at(o)[0]) + batch * batch_slots;
    };
    const auto fetch_ahead = [&](int64_t o) {
      prefetch_span(reinterpret_cast<const byte*>(stretch_at(o)), batch_slots * sizeof(Word));
    };
    fetch_ahead(group * outers_each);
    uint32_t local[each];
    reader.read(first, threads, left, local);
#pragma unroll
    for (uint32_t& key : local)
      key = lesser<uint32_t>(key - static_cast<uint32_t>(batch * batch_slots), batch_slots);
    Word* stretch = dynamic_shared<Word>();
    if (thread() == 0) stretch[batch_slots] = load<Word>(fill.get());
    const int64_t end = lesser((group + 1) * outers_each, outer.size);
#pragma unroll 1
    for (int64_t o = group * outers_each; o < end; ++o) {
      if (o + 1 < end) fetch_ahead(o + 1);
      const Word* from = stretch_at(o);
#pragma unroll 1
      for (int start = thread(); start < batch_slots; start += threads * each) {
        Word words[each] = {};
#pragma unroll
        for (int i = 0; i < each; ++i) {
          if (start + i * threads < batch_slots) words[i] = from[start + i * threads];
        }
#pragma unroll
        for (int i = 0; i < each; ++i) {
          if (start + i * threads < batch_slots) stretch[start + i * threads] = words[i];
        }
      }
      __syncthreads();
      Word* to = reinterpret_cast<Word*>(dense + outer.at(o)[1]) + first;
#pragma unroll
      for (int i = 0; i < each; ++i) {
        if (i * threads < left) to[i * threads] = stretch[local[i]];
      }
      __syncthreads();
    }
  }
};

inline bool suits_staging(const addressing& a) {
  return moves_single_words(a) && a.batch_slots * a.item <= tuning::most_staged_bytes &&
         a.batch_positions >= greater(a.batch_slots / 2, tuning::least_staged_positions) &&
         a.slots.size * a.outer.size > a.batch_slots && a.slots.size <= window_slots;
}

template <class Word, device_call C>
void stage_and_gather(C& c, const addressing& a, const slot_reader& reader,
                      const constant_item& fill) {
  using body = gather_staged<Word>;
  const int64_t tiles = divide_up(a.batch_positions, body::threads * body::each);
  const int64_t batches = a.positions.size / a.batch_positions;
  body staged{reader,
              a.table,
              a.dense,
              a.outer,
              fill,
              a.batch_positions,
              static_cast<int>(a.batch_slots),
              splitter::of(tiles),
              splitter::of(batches),
              1};
  const int64_t blocks = share_outers(c, tiles * batches, a.outer.size, staged.outers_each);
  c.launch(staged, blocks, (a.batch_slots + 1) * a.item);
}

// Rows that lie scattered in the table, and are each read many times, are first made contiguous.
inline bool suits_packing(const context& c, const addressing& a) {
  return a.outer.size == 1 && a.inner.size >= tuning::least_packed_columns && a.slots.size > 0 &&
         absolute(a.inner.stride(0, row_geometry::in_table)) > a.item &&
         a.positions.size >= tuning::least_reads_to_pack * a.slots.size &&
         a.positions.size * a.inner.size >= tuning::least_elements_to_pack &&
         a.slots.rank + a.inner.rank <= max_rank &&
         a.slots.size * a.inner.size * a.item <= c.scratch_left();
}

template <device_call C>
void run_gather(C& c, const addressing& a, const constant_item& fill) {
  const key_source keys = key_source::of(c, a);
  if (suits_staging(a)) {
    return with_word(a.item, [&]<class Word>(Word) {
      if constexpr (sizeof(Word) <= 8) stage_and_gather<Word>(c, a, keys.reader, fill);
    });
  }
  row_geometry rows = a;
  if (suits_packing(c, a)) pack_table(c, rows);
  if (!try_regions(c, rows, keys, fill)) move(c, rows, keys, movement::read, fill);
}

}  // namespace idx::detail::gpu
