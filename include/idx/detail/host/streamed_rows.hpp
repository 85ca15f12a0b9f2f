// Gathers and scatters of contiguous rows that write past the caches, and so need not first read
// the lines that they fill. `finish_streaming` must follow.
#pragma once

#include "line_stream.hpp"
#include "movers.hpp"

namespace idx::detail::host {

// Into rows that follow each other from `to`, at any alignment. It is a template only so that a
// file that does not call it does not compile it.
template <std::same_as<listed> From>
[[IDX_OUT_OF_LINE]] void stream_gathered(isa level, byte* to, const From from, int64_t count,
                                         int64_t row, int64_t ahead) {
  if (row < cache_line) {
    alignas(cache_line) byte staged[8192];
    const auto pass_on = [&](range part) {
      move_between(stepped{staged, row}, listed{from.base, from.stride, from.list + part.begin},
                   part.size(), row, ahead);
      stream_bytes(level, to + part.begin * row, staged, part.size() * row, 0);
    };
    return for_each_block({0, count}, pass_on, size_of<decltype(staged)> / row);
  }
  prefetch_first(from, lesser(ahead, count), row);
  line_stream out{to};
  dispatch(level, [=, &out](auto tag) IDX_MELT {
    constexpr int64_t most = line_stream::most_bytes;
    for (int64_t i = 0; i < count; ++i) {
      if (ahead > 0 && i + ahead < count) prefetch_item(from[i + ahead], row);
      for (int64_t done = 0, piece = 0; done < row; done += piece) {
        piece = row - done > most ? most / 2 : row - done;  // the last is no shorter than a line
        for_each_vector<cache_line, 0>(
            piece, [room = out.room(), source = from[i] + done](int64_t /*line*/, int64_t b)
                       IDX_MELT { std::memcpy(room + b, source + b, cache_line); });
        out.append(tag, piece);
      }
    }
  });
  out.finish();
}

// Into rows of whole, aligned lines. The last of several for one place stays.
template <std::same_as<listed> To>
[[IDX_OUT_OF_LINE]] void stream_scattered(isa level, const To to, const places from, int64_t count,
                                          int64_t row) {
  const int64_t ahead = items_ahead(row);
  prefetch_first(from, lesser(ahead, count), row);
  dispatch(level, [=](auto tag) IDX_MELT {
    for (int64_t i = 0; i < count; ++i) {
      if (i + ahead < count) prefetch_item(from[i + ahead], row);
      byte* const target = to[i];
      const byte* const source = from[i];
      for (int64_t b = 0; b < row; b += decltype(tag)::vector_bytes) {
        stream_vector(tag, target + b, source + b);
      }
    }
  });
}

}  // namespace idx::detail::host
