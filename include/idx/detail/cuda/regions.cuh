// An order of a gather's positions that visits the table one region after another.
#pragma once

#include "dealing.cuh"

namespace idx::detail::gpu {

// Tiles of positions are woven together, a strand of each in turn. Each is then a sample of the
// whole index, so once each is ordered by region, the whole list nearly is.
struct region_list {
  static constexpr int strand = 64;
  splitter tiles{};
  uint32_t* keys = nullptr;
  uint16_t* origins = nullptr;  // within the tile

  // With no list, the entry's own.
  [[nodiscard]] __device__ int64_t position_of(int64_t entry) const {
    if (origins == nullptr) return entry;
    auto strands = static_cast<uint32_t>(entry / strand);
    return woven(tiles.split(strands), origins[entry]);
  }

  // Where a block has a tile, a thread has the entries own() + i * step().
  [[nodiscard]] __device__ int own() const { return woven(blockIdx.x, thread()); }
  [[nodiscard]] __device__ int step() const { return woven(0, dealer::threads); }

 private:
  [[nodiscard]] __device__ int woven(uint32_t tile, uint32_t place) const {
    const auto count = static_cast<uint32_t>(tiles.by.value);
    return static_cast<int>((place / strand * count + tile) * strand + place % strand);
  }
};

// How often a few stretches of the index return to a line of the table. Of n reads spread over m
// lines about n^2 / 2m do, so few repeats mean more lines than L2 holds.
struct spread_sample {
  static constexpr int stretches = 16;
  static constexpr int size = 2048;  // of each
  static constexpr int64_t pairs = int64_t{stretches} * size * size / 2;
  uint32_t* repeats = nullptr;  // if there is no sample, the index counts as spread
  uint32_t most_repeats = 0;

  // For a whole warp.
  [[nodiscard]] __device__ bool is_spread() const {
    if (repeats == nullptr) return true;
    uint32_t all = 0;
    warp_prefix(lane() < stretches ? repeats[lane()] : 0, all);
    return all <= most_repeats;
  }
};

struct take_sample {
  static constexpr int threads = 1024;
  static constexpr int each = spread_sample::size / threads;
  static constexpr int entry_bits = 13;
  slot_reader reader;
  spread_sample sample;
  int line_shift;

  __device__ void operator()() const {
    __shared__ uint32_t lines[1 << entry_bits];
    const int64_t first = reader.size * block() / spread_sample::stretches + thread();
    uint32_t keys[each];
    reader.read(first, threads, left_of(reader.size, first), keys);
    for (int e = thread(); e < 1 << entry_bits; e += threads) lines[e] = dropped;
    __syncthreads();
    int repeats = 0;
#pragma unroll
    for (const uint32_t key : keys)
      repeats += __syncthreads_count(key != dropped && !is_new(lines, key >> line_shift));
    if (thread() == 0) sample.repeats[block()] = repeats;
  }

  // Adds it to a hash set.
  __device__ static bool is_new(uint32_t* lines, uint32_t line) {
    for (uint32_t e = line * 0x9e3779b1U >> (32 - entry_bits);; ++e) {
      const uint32_t found = atomicCAS(lines + e % (1 << entry_bits), dropped, line);
      if (found == dropped || found == line) return found == dropped;
    }
  }
};

// Checks the indices and makes the list, if they are spread.
struct list_by_region : dealer {
  static constexpr int shared_bytes = tile * (sizeof(uint32_t) + sizeof(uint16_t));
  slot_reader reader;
  spread_sample sample;
  region_list list;

  __device__ void operator()() const {
    if (!sample.is_spread()) return;
    const int first = list.own();
    const int step = list.step();
    const int left = left_of(reader.size, first);
    const auto has = [&](int i) { return i * step < left; };
    uint32_t keys[each];
    reader.read(first, step, left, keys);
    count(keys, has);
    auto* dealt = dynamic_shared<uint32_t>();
    auto* origins = reinterpret_cast<uint16_t*>(dealt + tile);
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (!has(i)) continue;
      const uint32_t place = draw_place(keys[i]);
      dealt[place] = keys[i];
      origins[place] = static_cast<uint16_t>(thread() + i * threads);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (!has(i)) continue;
      list.keys[first + i * step] = dealt[thread() + i * threads];
      list.origins[first + i * step] = origins[thread() + i * threads];
    }
  }
};

template <device_call C>
region_list order_by_region(C& c, const slot_reader& reader, int64_t slots,
                            const spread_sample& sample = {}) {
  region_list list{splitter::of(divide_up(reader.size, dealer::tile))};
  c.carve(std::pair{&list.keys, reader.size}, std::pair{&list.origins, reader.size});
  const int shift = greater(bit_width(slots - 1) - bit_width(dealer::bins - 1), 0);
  c.launch(list_by_region{{shift}, reader, sample, list}, list.tiles.by.value,
           list_by_region::shared_bytes);
  return list;
}

}  // namespace idx::detail::gpu
