// What the kernels that move bits share, and those for rows of a word or a few.
#pragma once

#include "regions.cuh"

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
  region_list reordered;       // of a gather's long rows, if `reader` has its keys
  bool lays_out_fill = false;  // as the source, which spares a scalar its own launch
  splitter tiles{};            // of positions
  int64_t outers_each = 1;     // a block

  // All threads of a block start here.
  [[nodiscard]] __device__ __forceinline__ bool is_called_off() const {
    if (kind == movement::read) return false;
    if (lays_out_fill) {
      if (thread() == 0) store(const_cast<byte*>(from), load<uint4>(fill.near));
      __syncthreads();
    }
    return reader.forbids_writes<threads>();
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
          stream_out(reinterpret_cast<Word*>(stepped(target, i * threads, position_stride)),
                     words[i]);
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

}  // namespace idx::detail::gpu
