// Cuts the columns of a row into strips: stretches at equal steps, which a kernel takes at once.
#pragma once

#include "../addressing.hpp"
#include "movers.hpp"

namespace idx::detail::host {

struct strip {
  int64_t in_table;  // the offsets of its first column
  int64_t in_dense;
  int64_t table_step;
  int64_t dense_step;
  int64_t width;
  int64_t first_column;  // in an order in which the strips follow each other

  [[nodiscard]] bool is_contiguous(int64_t table_item, int64_t dense_item) const {
    return width == 1 || (table_step == table_item && dense_step == dense_item);
  }
};

class strips {
 public:
  [[IDX_OUT_OF_LINE]] strips(const row_geometry& rows, int64_t widest) {
    const bool turned = lie_along_outer(rows);
    const layout<2>& own = turned ? rows.outer : rows.inner;
    length_ = own.extent(0);
    step_ = own.axes[0].stride;
    // Strided columns share their cache lines with other positions, which must find them there.
    if (turned) widest = lesser(widest, 256);
    pieces_ = length_ <= widest ? 1 : divide_up(length_, widest);
    widest_ = pieces_ == 1 ? length_ : divide_up(length_, pieces_);
    if (turned) rest_.wrap(rows.inner);
    rest_.wrap(own, 1);
    if (!turned) rest_.wrap(rows.outer);
  }

  // With few positions, the only long loop is the one along the outer columns.
  static bool lie_along_outer(const row_geometry& rows) {
    return rows.positions.size < 16 && rows.inner.size < 4 && rows.outer.extent(0) >= 16;
  }

  [[nodiscard]] int64_t size() const { return pieces_ * rest_.size; }
  [[nodiscard]] int64_t widest() const { return widest_; }

  [[IDX_OUT_OF_LINE]] strip operator[](int64_t i) const {
    const int64_t line = pieces_ == 1 ? i : i / pieces_;
    const range piece = share(length_, pieces_, i - line * pieces_);
    const offsets<2> start = rest_.at(line);
    return {start[0] + piece.begin * step_[0],
            start[1] + piece.begin * step_[1],
            step_[0],
            step_[1],
            piece.size(),
            line * length_ + piece.begin};
  }

 private:
  int64_t length_;
  int64_t pieces_;
  int64_t widest_;
  offsets<2> step_;
  layout<2> rest_;
};

// Movement cuts a row only so that a few long ones can be shared among threads.
inline int64_t widest_to_move(int64_t item) { return greater((int64_t{64} << 10) / item, 1); }

// Rows whose columns lie `step` bytes apart.
struct row_places {
  places first;
  int64_t step;
};

// Moves `count` rows of `width` items. Listed rows are prefetched if they lie among enough `slots`.
[[IDX_OUT_OF_LINE]] inline void move_rows(const row_places& to, const row_places& from,
                                          int64_t count, int64_t width, int64_t item,
                                          int64_t slots = 0) {
  const int64_t bytes = width * item;
  if (width == 1 || (to.step == item && from.step == item)) {
    move_items(to.first, from.first, count, bytes, prefetch_distance(slots * bytes, bytes));
  } else if (width < lesser(count, 12)) {
    const int64_t ahead = prefetch_distance(slots * bytes, item);
    for (int64_t j = 0; j < width; ++j) {
      move_items(to.first + j * to.step, from.first + j * from.step, count, item, ahead);
    }
  } else {
    const row_places& random = to.first.list != nullptr ? to : from;
    const bool prefetches =
        slots * bytes > near_bytes && random.step > 0 && random.step <= cache_line;
    for (int64_t i = 0; i < count; ++i) {
      if (prefetches && i + 4 < count) prefetch_item(random.first[i + 4], width * random.step);
      move_line({to.first[i], to.step}, {from.first[i], from.step}, width, item);
    }
  }
}

inline row_places in_table(const strip& columns, const places& rows) {
  return {rows + columns.in_table, columns.table_step};
}

inline row_places in_dense(const strip& columns, const places& rows) {
  return {rows + columns.in_dense, columns.dense_step};
}

// The rows, next to each other: where they lie, or else copied to `spare`.
[[IDX_OUT_OF_LINE]] inline const byte* contiguous(const row_places& rows, int64_t count,
                                                  int64_t width, int64_t item, byte* spare) {
  const bool whole_rows = width == 1 || rows.step == item;
  if (whole_rows && rows.first.list == nullptr && rows.first.stride == width * item) {
    return rows.first.base;
  }
  const stepped to{spare, width * item};
  if (whole_rows) {
    stage_items(to, rows.first, count, width * item);
  } else if (width < lesser(count, 12)) {
    for (int64_t j = 0; j < width; ++j) {
      stage_items(to + j * item, rows.first + j * rows.step, count, item);
    }
  } else {
    for (int64_t i = 0; i < count; ++i) {
      stage_items({to[i], item}, stepped{rows.first[i], rows.step}, width, item);
    }
  }
  return spare;
}

}  // namespace idx::detail::host
