// The compact engine's second pass: from a bitmap to coordinates, or to moved elements.
#pragma once

#include "copy.hpp"

namespace idx::detail::host {

// A chunk's words, and the ranks of its ones that there is room for.
struct bitmap_chunk {
  range words;
  range ranks;
};

template <class Body>
void for_each_chunk(const context& c, const bitmap& ones, int64_t capacity, const Body& body) {
  c.parallel(divide_up(ones.size, ones.chunk), [&](int64_t i) {
    const range ranks{ones.starts[i], lesser(ones.starts[i + 1], capacity)};
    const int64_t end = lesser((i + 1) * ones.chunk, ones.size);
    if (ranks.size() > 0) body(bitmap_chunk{{i * ones.chunk / 64, divide_up(end, 64)}, ranks});
  });
}

// Calls `body(positions, rank of the first, count)` for up to `block_size + 64` ones at a time.
template <class Word, class Body>
void for_each_listing(isa level, const uint64_t* words, bitmap_chunk chunk, const Body& body) {
  alignas(cache_line) Word positions[block_size + 128];
  while (chunk.ranks.size() > 0) {
    const int64_t found = dispatch(level, [&chunk, words, list = +positions](auto tag) IDX_MELT {
      int64_t count = 0;
      int64_t w = chunk.words.begin;
      for (const int64_t end = chunk.words.end; w < end && count < block_size; ++w) {
        count += list_ones(tag, list + count, words[w], static_cast<Word>(w * 64));
      }
      chunk.words.begin = w;
      return count;
    });
    body(+positions, chunk.ranks.begin, lesser(found, chunk.ranks.size()));
    chunk.ranks.begin += found;
  }
}

// Writes the remainders of positions below 2^31 to a column, and leaves their quotients.
template <class Index>
void split_off_coordinate(isa level, uint32_t* positions, int64_t count, int64_t extent,
                          Index* column) {
  const auto size = static_cast<uint32_t>(extent);
  const int shift = 31 + bit_width(size - 1);
  const auto reciprocal = static_cast<uint32_t>(((uint64_t{1} << shift) + size - 1) / size);
  dispatch(level, [=](any_isa) IDX_MELT {
    vector_for(count, [=](int64_t i) IDX_MELT {
      const auto quotient = static_cast<uint32_t>(uint64_t{positions[i]} * reciprocal >> shift);
      column[i] = static_cast<Index>(positions[i] - quotient * size);
      positions[i] = quotient;
    });
  });
}

template <class Index>
void write_narrow_coordinates(isa level, const coordinates_job& job, uint32_t* positions,
                              int64_t row, int64_t count, bool streams) {
  for (int d = job.rank - 1; d >= 0; --d) {
    alignas(cache_line) Index buffer[block_size + 64];
    const stepped out{job.out + row * job.row_stride + d * job.column_stride, job.row_stride};
    const bool direct = out.stride == size_of<Index> && !streams;
    if (streams) prefetch_far(out[count]);  // a line that the next rows share
    Index* column = direct ? reinterpret_cast<Index*>(out.base) : buffer;
    if (d > 0) {
      split_off_coordinate(level, positions, count, job.extents[d].value, column);
    } else {
      dispatch(level, [=](any_isa) IDX_MELT {
        vector_for(count,
                   [=](int64_t i) IDX_MELT { column[i] = static_cast<Index>(positions[i]); });
      });
    }
    const stepped staged{reinterpret_cast<byte*>(buffer), job.item};
    if (streams) {
      stream_bytes(level, out.base, staged.base, count * job.item, 0);
    } else if (!direct) {
      move_line(out, staged, count, job.item);
    }
  }
}

inline void write_wide_coordinates(const coordinates_job& job, int64_t position, int64_t row) {
  for (int d = job.rank - 1; d >= 0; --d) {
    const divisor& extent = job.extents[d];
    const int64_t rest = extent.value > 1 ? extent.divide(position) : position;
    const int64_t coordinate = position - rest * extent.value;
    byte* out = job.out + row * job.row_stride + d * job.column_stride;
    job.item == 8 ? store(out, coordinate) : store(out, static_cast<int32_t>(coordinate));
    position = rest;
  }
}

inline void run_coordinates(context& c, const bitmap& ones, const coordinates_job& job) {
  const int64_t bytes = lesser(*ones.total, job.capacity) * job.rank * job.item;
  const bool streams = job.row_stride == job.item && bytes >= least_streamed_result;
  const auto narrow = [&](uint32_t* positions, int64_t row, int64_t count) {
    job.item == 8 ? write_narrow_coordinates<int64_t>(c.level, job, positions, row, count, streams)
                  : write_narrow_coordinates<int32_t>(c.level, job, positions, row, count, streams);
  };
  const auto wide = [&](const int64_t* positions, int64_t row, int64_t count) {
    for (int64_t i = 0; i < count; ++i) write_wide_coordinates(job, positions[i], row + i);
  };
  for_each_chunk(c, ones, job.capacity, [&](const bitmap_chunk& chunk) {
    ones.size <= INT32_MAX ? for_each_listing<uint32_t>(c.level, ones.words, chunk, narrow)
                           : for_each_listing<int64_t>(c.level, ones.words, chunk, wide);
    if (streams) finish_streaming();
  });
}

// Packs words while `compress` has room to overrun, and returns what is left to do.
template <class Word>
bitmap_chunk pack_words(isa level, const bitmap& ones, const transfer_job& job, bitmap_chunk left) {
  constexpr int64_t group = 8192 / 64 / sizeof(Word);
  const int64_t whole_words = lesser(left.words.end, ones.size / 64);
  while (left.ranks.size() >= 64 && left.words.begin < whole_words) {
    alignas(cache_line) byte buffer[group * 64 * sizeof(Word)];
    const range own{left.words.begin, lesser(left.words.begin + group, whole_words)};
    const byte* const from =
        lined_up(job.sparse, job.sparse_walk, sizeof(Word), {own.begin * 64, own.end * 64}, buffer);
    left = dispatch(level, [=, words = ones.words, to = job.packed](auto tag) IDX_MELT {
      bitmap_chunk rest = left;
      for (; rest.ranks.size() >= 64 && rest.words.begin < own.end; ++rest.words.begin) {
        const uint64_t bits = words[rest.words.begin];
        if (bits == 0) continue;
        compress<Word>(tag, to + rest.ranks.begin * size_of<Word>,
                       from + (rest.words.begin - own.begin) * 64 * size_of<Word>, bits);
        rest.ranks.begin += count_ones(bits);
      }
      return rest;
    });
  }
  return left;
}

inline void run_transfer(context& c, const bitmap& ones, const transfer_job& job) {
  const int64_t capacity = job.packed_walk.size;
  if (!job.packs && *ones.total > capacity) {
    raise(c.operation, {fault_kind::short_source, 0, *ones.total, 0, capacity});
  }
  const auto is_dense = [&](const layout<1>& walk) {
    return walk.rank == 1 && walk.stride(0) == job.item;
  };
  const auto move = [&](int64_t* positions, int64_t rank, int64_t count) {
    int64_t spare[block_size + 64];
    const places sparse = places_of(job.sparse, job.sparse_walk, positions, count, positions);
    const places packed = places_of(job.packed, job.packed_walk, {rank, rank + count}, spare);
    move_items(job.packs ? packed : sparse, job.packs ? sparse : packed, count, job.item);
  };
  for_each_chunk(c, ones, capacity, [&](bitmap_chunk chunk) {
    // Lining up all elements pays where a fair share of them is chosen.
    const bool lines_up = job.sparse_walk.extent(0) >= 16 &&
                          absolute(job.sparse_walk.stride(0)) <= cache_line &&
                          chunk.ranks.size() >= 16 * chunk.words.size();
    if (job.packs && (is_dense(job.sparse_walk) || lines_up) && is_dense(job.packed_walk)) {
      with_word(job.item,
                [&](auto word) { chunk = pack_words<decltype(word)>(c.level, ones, job, chunk); });
    }
    for_each_listing<int64_t>(c.level, ones.words, chunk, move);
  });
}

// Fills the rows of an output from the true count onwards.
inline void run_pad(context& c, const tensor& out, const bitmap& ones, const tensor& fill) {
  if (out.size() == 0 || *ones.total >= out.shape[0]) return;
  const tensor rest = narrowed(out, 0, *ones.total, out.shape[0] - *ones.total);
  run_copy(c, copy_job{rest, repeated(fill, rest.shape)});
}

}  // namespace idx::detail::host
