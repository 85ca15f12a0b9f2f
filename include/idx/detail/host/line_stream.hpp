// Writes contiguous memory past the caches, from pieces of any size and alignment.
// `finish_streaming` must follow.
#pragma once

#include "primitives.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// A result of this size would push what it is made from out of the caches.
inline constexpr int64_t least_streamed_result = cached_bytes / 2;
// A shorter stretch would have too many lines that it fills only in part.
inline constexpr int64_t least_streamed = 2048;

// One long piece. What lies `lead` bytes from the source is prefetched.
inline void stream_bytes(isa level, byte* target, const byte* source, int64_t bytes, int64_t lead) {
  const range lines = whole_lines(target, bytes);
  std::memcpy(target, source, static_cast<size_t>(lines.begin));
  dispatch(level, [=](auto tag) IDX_MELT {
    for (int64_t b = lines.begin; b < lines.end; b += decltype(tag)::vector_bytes) {
      prefetch_far(source + b + lead);
      stream_vector(tag, target + b, source + b);
    }
  });
  std::memcpy(target + lines.end, source + lines.end, static_cast<size_t>(bytes - lines.end));
}

// Pieces gather in a buffer, and leave it as whole lines. The first and last lines may be shared
// with another thread, and are written in the usual way.
class line_stream {
 public:
  static constexpr int64_t most_bytes = 8 * cache_line;  // of a piece

  explicit line_stream(byte* first)  // NOLINT(*-member-init)
      : first_{first},
        begin_{static_cast<int64_t>(address_of(first) % cache_line)},
        sent_{round_up(begin_, cache_line)},
        end_{begin_} {}

  // Where the next piece is to be put.
  IDX_MELT byte* room() { return buffer_ + end_; }

  template <class Tag>
  IDX_MELT void append(Tag tag, int64_t bytes) {
    end_ += bytes;
    const bool is_full = end_ >= capacity;
    send(tag, is_full ? end_ : end_ - lag);
    if (is_full) start_again();
  }

  void finish() {
    send(isa_tag<isa::baseline>{}, end_);
    start_again();
    std::memcpy(first_, buffer_, static_cast<size_t>(end_));
  }

 private:
  static constexpr int64_t capacity = 8192;
  // A line that is read just after it was stored in parts would have to wait for them.
  static constexpr int64_t lag = 1024;

  template <class Tag>
  IDX_MELT void send(Tag tag, int64_t stop) {
    byte* const first = first_;
    int64_t b = sent_;
    for (const int64_t begin = begin_; b < (stop & -cache_line); b += Tag::vector_bytes) {
      stream_vector(tag, first + (b - begin), buffer_ + b);
    }
    sent_ = b;
  }

  // Writes the part of a line before those that were sent, and keeps the part after them.
  [[IDX_OUT_OF_LINE]] void start_again() {
    const int64_t done = lesser(sent_, end_);
    const int64_t head = lesser(round_up(begin_, cache_line), done) - begin_;
    std::memcpy(first_, buffer_ + begin_, static_cast<size_t>(head));
    std::memmove(buffer_, buffer_ + done, static_cast<size_t>(end_ - done));
    first_ += done - begin_;
    end_ -= done;
    begin_ = sent_ = 0;
  }

  byte* first_;  // where the buffer's byte `begin_` goes
  int64_t begin_;
  int64_t sent_;
  int64_t end_;
  alignas(cache_line) byte buffer_[capacity + most_bytes];
};

}  // namespace idx::detail::host
