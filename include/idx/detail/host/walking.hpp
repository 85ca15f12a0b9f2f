// Loops over a layout, and over addresses that the hardware cannot predict.
#pragma once

#include "context.hpp"

namespace idx::detail::host {

// Indices are read, and their items moved, in blocks that stay in the first-level cache.
inline constexpr int64_t block_size = 512;

// Random access to more than this is worth prefetching. Sixteen times as much misses every cache.
inline constexpr int64_t near_bytes = int64_t{1} << 20;
inline constexpr int64_t cached_bytes = 16 * near_bytes;

template <class Body>
IDX_MELT inline void for_each_block(range whole, const Body& body, int64_t size = block_size) {
  for (int64_t begin = whole.begin; begin < whole.end; begin += size) {
    body(range{begin, lesser(begin + size, whole.end)});
  }
}

// Each part has counted its items by value. Gives each count the place where those items begin, in
// a list by value and then by part, and returns the list's length.
template <class Count>
[[IDX_OUT_OF_LINE]] Count counts_to_cursors(Count* counts, int64_t values, int64_t parts,
                                            int64_t pitch) {
  Count total = 0;
  for (Count* first = counts; first < counts + values; ++first) {
    total += std::exchange(*first, total);
    for (int64_t part = 1; part < parts; ++part) total += std::exchange(first[part * pitch], total);
  }
  return total;
}

// The part of some bytes that fills whole cache lines.
IDX_MELT inline range whole_lines(const byte* first, int64_t bytes) {
  const int64_t begin = lesser(static_cast<int64_t>((0 - address_of(first)) % cache_line), bytes);
  return {begin, begin + ((bytes - begin) & -cache_line)};
}

[[IDX_OUT_OF_LINE]] inline int64_t offset_among_lines(const layout<1>& walk, int64_t position) {
  return walk.at(position)[0];
}

// `walk.at(position)` in less code, for all but the loops that do little else.
inline int64_t offset_of(const layout<1>& walk, int64_t position) {
  return walk.rank == 1 ? position * walk.stride(0) : offset_among_lines(walk, position);
}

// Cuts flat positions into lines along the innermost axis: `body(offsets, done, length)`, where
// `done` counts the positions before the line.
template <int Operands, class Body>
IDX_MELT inline void for_each_line(const layout<Operands>& walk, range part, const Body& body) {
  int64_t line = 0;
  int64_t column = part.begin;
  if (walk.rank > 1) {
    line = walk.axes[0].extent.divide(part.begin);
    column -= line * walk.extent(0);
  }
  for (int64_t done = 0; done < part.size(); ++line, column = 0) {
    const int64_t length = lesser(walk.extent(0) - column, part.size() - done);
    offsets<Operands> start = walk.rank > 1 ? walk.at(line, 1) : offsets<Operands>{};
    for (int k = 0; k < Operands; ++k) start.of[k] += column * walk.stride(0, k);
    body(start, done, length);
    done += length;
  }
}

// Whether flat positions lie in one line, and so at equal steps.
template <int Operands>
bool is_one_line(const layout<Operands>& walk, range part) {
  const divisor& line = walk.axes[0].extent;
  return walk.rank == 1 || line.divide(part.begin) == line.divide(part.end - 1);
}

// The offsets of some flat positions.
[[IDX_OUT_OF_LINE]] inline void list_offsets(const layout<1>& walk, range part, int64_t* list) {
  // Short lines at equal steps repeat a pattern, which is quicker to shift than to work out.
  const bool repeats = walk.rank == 2 && walk.extent(0) < 128 && part.size() > 128;
  const int64_t lines = repeats ? walk.axes[0].extent.divide(64) + 1 : 0;
  const int64_t period = repeats ? lines * walk.extent(0) : part.size();
  const int64_t stride = walk.stride(0);
  for_each_line(walk, {part.begin, part.begin + period},
                [=](offsets<1> start, int64_t done, int64_t length) IDX_MELT {
                  vector_for<8>(
                      length, [=](int64_t i) IDX_MELT { list[done + i] = start[0] + i * stride; });
                });
  if (!repeats) return;
  const int64_t shift = lines * walk.stride(1);
  vector_for<8>(part.size() - period,
                [=](int64_t i) IDX_MELT { list[period + i] = list[i] + shift; });
}

// Into the second-level cache, which can wait for many more lines at once than the first.
IDX_MELT inline void prefetch_far(const void* line) { __builtin_prefetch(line, 0, 2); }

// An input that is read a block at a time, between other work, loses the hardware's prefetch. This
// asks for the `Count` items that lie two blocks on.
template <int Count, class Item>
IDX_MELT inline void prefetch_stream(const Item* now) {
  const uint64_t later = address_of(now) + 2 * block_size * sizeof(Item);
  IDX_UNROLLED
  for (size_t b = 0; b < Count * sizeof(Item); b += cache_line) {
    prefetch_far(reinterpret_cast<const void*>(later + b));
  }
}

// `vector_for`, which meanwhile prefetches as many items from `later`.
template <class Item, class Body>
IDX_MELT inline void streaming_for(const Item* later, int64_t count, const Body& body) {
  constexpr int line = cache_line / sizeof(Item);
  int64_t done = 0;
  for (; done + line <= count; done += line) {
    prefetch_far(later + done);
    IDX_INDEPENDENT
    for (int64_t i = 0; i < line; ++i) body(done + i);
  }
  for (; done < count; ++done) {
    body(done);
    stay_scalar();
  }
}

// Calls `body(i)` in order, each `ahead` calls after `prefetch(i)`; with 0, there is no prefetch.
// `now_and_then(i)` comes every eighth time, which is often enough to prefetch a stream.
template <class Prefetch, class Body, class Occasional>
IDX_MELT inline void for_each_prefetched(int64_t count, int64_t ahead, const Prefetch& prefetch,
                                         const Body& body, const Occasional& now_and_then) {
  int64_t i = 0;
  if (ahead > 0) {
    for (int64_t early = 0; early < lesser(ahead, count); ++early) prefetch(early);
    for (; i + ahead < count; ++i) {
      if (i % 8 == 0) now_and_then(i);
      prefetch(i + ahead);
      body(i);
    }
  }
  for (; i + 8 <= count; i += 8) {
    now_and_then(i);
    IDX_UNROLLED
    for (int k = 0; k < 8; ++k) body(i + k);
  }
  for (; i < count; ++i) body(i);
}

inline constexpr int64_t most_ahead = 48;

inline int64_t items_ahead(int64_t bytes) {
  return std::clamp<int64_t>(4096 / bytes, 2, most_ahead);
}

// How many items of `bytes` to prefetch ahead, within a table of `reach` bytes.
inline int64_t prefetch_distance(int64_t reach, int64_t bytes) {
  return reach > near_bytes ? items_ahead(bytes) : 0;
}

// The same for single elements. A loop of a few instructions looks far enough ahead by itself to
// hide the last-level cache.
inline int64_t element_prefetch_distance(int64_t reach) {
  return reach > cached_bytes / 3 ? most_ahead : 0;
}

// The hardware follows a longer item by itself once it has begun.
IDX_MELT inline void prefetch_item(const byte* item, int64_t bytes) {
  const int64_t wanted = lesser(bytes, 16 * cache_line);
  IDX_INDEPENDENT
  for (int64_t b = 0; b < wanted; b += cache_line) prefetch_far(item + b);
  prefetch_far(item + wanted - 1);
}

}  // namespace idx::detail::host
