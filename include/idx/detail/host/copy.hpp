// The copy engine: tiles of two axes, each copied line by line.
#pragma once

#include <optional>

#include "line_stream.hpp"
#include "movers.hpp"
#include "shuffle.hpp"

namespace idx::detail::host {

using masked_mover = decltype(&move_where);

class tiled_copy {
 public:
  [[IDX_OUT_OF_LINE]] tiled_copy(const copy_job& job, isa level, masked_mover move_masked)
      : job_{job}, level_{level}, move_masked_{move_masked}, item_{job.item} {
    const layout<3>& walk = job.walk;
    const int first = absorb_first_axis() ? 1 : 0;
    along_ = axis_of(first);
    if (first == 0) plan_shuffle(item_, 1, false, along_);
    // A source that jumps along the line is read in square tiles, across its own nearest axis.
    int second = first + 1;
    const auto source_step = [&](int d) { return absolute(walk.stride(d, from)); };
    for (int d = second + 1; d < walk.rank && source_step(first) > cache_line; ++d) {
      if (source_step(d) != 0 && source_step(d) < source_step(second)) second = d;
    }
    across_ = axis_of(second);
    for (int d = first + 1; d < walk.rank; ++d) {
      if (d != second) rest_.wrap(walk.extent(d), walk.axes[d].stride);
    }
    transposes_ = across_.extent > 1 && source_step(second) != 0 && item_ < cache_line &&
                  source_step(first) > greater(source_step(second), cache_line);
    along_.cut(transposes_ ? 64 : greater(line_bytes / item_, 1));
    across_.cut(greater(tile_bytes / (along_.tile * item_), 1));
    if (along_.tile < 8 && across_.tile > along_.tile && !shuffle_) {
      std::swap(along_, across_);
      transposes_ = false;
    }
    const int64_t step = along_.stride[from];
    if (step > item_ && step <= cache_line && across_.stride[from] < 0) {
      gapped_span_ = along_.tile * step;
    }
    streams_ = walk.size * job.item >= least_streamed_result && along_.stride[to] == item_ &&
               along_.tile * item_ >= least_streamed;
    if (shuffle_ || gapped_span_ > 0) lead_ = prefetch_lead();
  }

  [[nodiscard]] bool streams() const { return streams_; }
  [[nodiscard]] int64_t tiles() const { return along_.tiles * across_.tiles * rest_.size; }
  [[nodiscard]] int64_t tile_work() const {
    return along_.tile * across_.tile * (along_.stride[to] == item_ ? item_ : greater(item_, 8));
  }

  [[IDX_OUT_OF_LINE]] void copy_tile(int64_t tile) const {
    const int64_t column = tile % along_.tiles * along_.tile;
    const int64_t row = tile / along_.tiles % across_.tiles * across_.tile;
    offsets<3> at = rest_.at(tile / along_.tiles / across_.tiles);
    for (int k = 0; k < 3; ++k) at.of[k] += column * along_.stride[k] + row * across_.stride[k];
    const int64_t rows = lesser(across_.tile, across_.extent - row);
    const int64_t count = lesser(along_.tile, along_.extent - column);
    if (transposes_ && job_.selected == nullptr && rows >= 8) return transpose(at, rows, count);
    for (int64_t i = 0; i < rows; ++i) {
      if (gapped_span_ > 0) prefetch_item(job_.source + at[from] + lead_, gapped_span_);
      copy_line(at, count);
      for (int k = 0; k < 3; ++k) at.of[k] += across_.stride[k];
    }
  }

 private:
  static constexpr int to = copy_job::to;
  static constexpr int from = copy_job::from;
  static constexpr int mask = copy_job::mask;
  static constexpr int64_t line_bytes = int64_t{128} << 10;
  static constexpr int64_t tile_bytes = int64_t{16} << 10;

  struct axis {
    int64_t extent = 1;
    offsets<3> stride{};
    int64_t tile = 1;
    int64_t tiles = 1;

    void cut(int64_t longest) {
      tile = lesser(longest, extent);
      tiles = tile == extent ? 1 : divide_up(extent, tile);
    }
  };

  [[nodiscard]] axis axis_of(int d) const {
    return d < job_.walk.rank ? axis{job_.walk.extent(d), job_.walk.axes[d].stride} : axis{};
  }

  // A short first axis becomes part of the item, so that lines are long.
  bool absorb_first_axis() {
    const axis inner = axis_of(0);
    if (job_.walk.rank == 1 || inner.stride[to] != item_ || inner.stride[mask] != 0) return false;
    if (inner.extent * item_ > tile_bytes || absolute(inner.stride[from]) != item_) return false;
    const bool reversed = inner.stride[from] < 0;
    plan_shuffle(item_, inner.extent, reversed, axis_of(1));
    if (reversed && !shuffle_) return false;
    item_ *= inner.extent;
    return true;
  }

  void plan_shuffle(int64_t part, int64_t parts, bool parts_reversed, const axis& line) {
    const int64_t item = part * parts;
    if (level_ == isa::baseline || job_.selected != nullptr || item > 16) return;
    if (line.stride[to] != item || absolute(line.stride[from]) != item) return;
    if (line.extent * item < 64 || job_.walk.size < 256) return;
    if (parts_reversed || line.stride[from] < 0) {
      shuffle_.emplace(part, parts, parts_reversed, line.stride[from] < 0);
    }
  }

  // The hardware is slow to follow lines that run backwards. Long ones are prefetched further along
  // themselves, and short ones some lines on.
  [[nodiscard]] int64_t prefetch_lead() const {
    constexpr int64_t distance = 4096;
    const int64_t bytes = along_.extent * item_;
    if (bytes > 8 * distance) return along_.stride[from] < 0 ? -distance : distance;
    return divide_up(distance, bytes) * across_.stride[from];
  }

  // Lines of the source that lie a power of two apart would evict each other while they are read,
  // so each is read once, into a buffer.
  [[IDX_OUT_OF_LINE]] void transpose(const offsets<3>& at, int64_t rows, int64_t count) const {
    alignas(cache_line) byte buffer[tile_bytes];
    const stepped source{job_.source + at[from], along_.stride[from]};
    const stepped staged{buffer, rows * item_};
    const int64_t span = (rows - 1) * across_.stride[from];
    for (int64_t j = 0; j < count; ++j) {
      if (j + 8 < count) prefetch_item(source[j + 8] + lesser(span, 0), absolute(span) + item_);
      move_line({staged[j], item_}, {source[j], across_.stride[from]}, rows, item_);
    }
    const stepped target{job_.target + at[to], across_.stride[to]};
    const bool has_squares = item_ == 4 && along_.stride[to] == 4 && count >= 4;
    int64_t i = 0;
    for (; has_squares && i + 4 <= rows; i += 4) {
      for (int64_t k = i + 4; k < lesser(i + 8, rows); ++k) prefetch_item(target[k], count * 4);
      for_each_vector<4, 0>(count, [&](int64_t /*v*/, int64_t j) IDX_MELT {
        transpose_square(target[i] + j * 4, target.stride, staged[j] + i * 4, staged.stride);
      });
    }
    for (; i < rows; ++i) {
      if (i + 4 < rows) prefetch_item(target[i + 4], count * along_.stride[to]);
      move_line({target[i], along_.stride[to]}, {buffer + i * item_, staged.stride}, count, item_);
    }
  }

  IDX_MELT void copy_line(const offsets<3>& at, int64_t count) const {
    const stepped target{job_.target + at[to], along_.stride[to]};
    const stepped source{job_.source + at[from], along_.stride[from]};
    if (job_.selected != nullptr) {
      const stepped chosen{job_.selected + at[mask], along_.stride[mask]};
      if (chosen.stride != 0) return move_masked_(level_, target, source, chosen, count, item_);
      if (*chosen.base == byte{0}) return;
    }
    if (shuffle_) return (*shuffle_)(level_, target.base, source.base, count, lead_, streams_);
    if (streams_ && source.stride == item_)
      return stream_bytes(level_, target.base, source.base, count * item_, prefetcher_reach);
    if (streams_ && item_ >= least_streamed) {
      for (int64_t i = 0; i < count; ++i) {
        stream_bytes(level_, target[i], source[i], item_, source.stride);
      }
      return;
    }
    move_line(target, source, count, item_);
  }

  const copy_job& job_;
  isa level_;
  masked_mover move_masked_;  // null without a mask
  int64_t item_;
  axis along_;
  axis across_;
  layout<3> rest_;
  int64_t lead_ = 0;
  int64_t gapped_span_ = 0;  // of a line with gaps, if the lines run backwards
  bool streams_ = false;
  bool transposes_ = false;
  std::optional<line_shuffle> shuffle_;
};

inline void copy_tiles(context& c, const copy_job& job, masked_mover move_masked) {
  if (job.walk.size == 0) return;
  const tiled_copy plan{job, c.level, move_masked};
  c.split(plan.tiles(), plan.tile_work(), [&](range part) {
    for (int64_t tile = part.begin; tile < part.end; ++tile) plan.copy_tile(tile);
    if (plan.streams()) finish_streaming();
  });
}

inline void run_copy(context& c, const copy_job& job) { copy_tiles(c, job, nullptr); }
inline void run_copy(context& c, const masked_copy_job& job) { copy_tiles(c, job, move_where); }

inline void run_roll(context& c, const roll_job& job) {
  job.for_each_piece([&](const copy_job& piece) { run_copy(c, piece); });
}

}  // namespace idx::detail::host
