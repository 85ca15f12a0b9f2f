// The kernels that move longer rows.
#pragma once

#include "move_elements.cuh"

namespace idx::detail::gpu {

// Long contiguous rows that are not aligned alike. A warp takes a piece of one, cut at the target's
// sectors. It stores four bytes a lane, shifted together from two loads, and the ends word by word.
template <class Word>
struct move_stretches : mover {
  static constexpr int resident_threads = 1536;
  static constexpr int warps = threads / warp_size;
  static constexpr int each = sizeof(Word) == 4 ? 8 : 6;
  static constexpr int piece = 4 * each * warp_size;  // bytes
  splitter pieces;

  __device__ void operator()() const {
    if (is_called_off()) return;
    uint32_t position = blockIdx.x * warps + warp();
    const auto number = static_cast<int>(pieces.split(position));
    if (position >= reader.size) return;
    uint32_t key[1];
    reader.read(position, 1, 1, key);
    const bool absent = key[0] == dropped;
    if (absent && kind != movement::read) return;
    const int64_t in_table = locate(slots, absent ? 0 : key[0])[0];
    const int64_t in_dense = locate(positions, reordered.position_of(position))[0];
    const byte* source = from + (kind == movement::write ? in_dense : in_table);
    byte* target = to + (kind == movement::write ? in_table : in_dense);
    const auto bytes = static_cast<int>(inner.size * size_of<Word>);
    if (!absent) return move_piece(source, target, bytes, number);
#pragma unroll 1
    for (int at = number * piece + lane() * sizeof(Word); at < lesser((number + 1) * piece, bytes);
         at += warp_size * sizeof(Word)) {
      store(target + at, load<Word>(fill.get() + at % fill_period));
    }
  }

 private:
  __device__ __forceinline__ static void move_piece(const byte* source, byte* target, int bytes,
                                                    int number) {
    constexpr bool shifts = sizeof(Word) < 4;
    const int head = shifts ? static_cast<int>(-address_of(target) % 4) : 0;
    const int shift = shifts ? static_cast<int>((address_of(source) + head) % 4) : 0;
    const int begin = head < shift ? head + 4 : head;  // no load reaches outside the row
    const int fours = (bytes - begin - (shift > 0 ? 4 - shift : 0)) / 4;
    const int first = number * (piece / 4) + lane() -
                      static_cast<int>(address_of(target + begin) % sector_bytes / 4);
    const auto has = [&](int i) {
      return static_cast<uint32_t>(first + i * warp_size) < static_cast<uint32_t>(fours);
    };
    const uint32_t* loads = reinterpret_cast<const uint32_t*>(source + begin - shift) + first;
    uint32_t low[each] = {};
    uint32_t high[each] = {};
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (has(i)) low[i] = loads[i * warp_size];
      if (has(i) && shift > 0) high[i] = loads[i * warp_size + 1];
    }
    const int own = lane() * sizeof(Word);
    const int edge = own < begin ? own : own + 4 * fours;
    const bool has_edge = shifts && number == 0 && edge < bytes;
    const Word at_edge = has_edge ? load<Word>(source + edge) : Word{};
    uint32_t* stores = reinterpret_cast<uint32_t*>(target + begin) + first;
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (has(i)) stores[i * warp_size] = __funnelshift_r(low[i], high[i], 8 * shift);
    }
    if (has_edge) store(target + edge, at_edge);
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
      const int64_t in_dense = positions.at(reordered.position_of(first + row))[0];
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
      byte* place =
          stepped(target + targets()[row_of(item)], item, static_cast<int>(inner.stride(0, 1)));
      stream_out(reinterpret_cast<Word*>(place), moved[i]);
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

}  // namespace idx::detail::gpu
