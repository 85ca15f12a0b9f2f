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
  strips(const row_geometry& rows, int64_t widest) {
    const bool turned = lie_along_outer(rows);
    const layout<2>& own = turned ? rows.outer : rows.inner;
    length_ = own.extent(0);
    step_ = own.axes[0].stride;
    // Strided columns share their cache lines with other positions, which must find them there.
    if (turned) widest = lesser(widest, 256);
    pieces_ = length_ <= widest ? 1 : divide_up(length_, widest);
    if (turned) rest_.wrap(rows.inner);
    rest_.wrap(own, 1);
    if (!turned) rest_.wrap(rows.outer);
  }

  // With few positions, the only long loop is the one along the outer columns.
  static bool lie_along_outer(const row_geometry& rows) {
    return rows.positions.size < 16 && rows.inner.size < 4 && rows.outer.extent(0) >= 16;
  }

  [[nodiscard]] int64_t size() const { return pieces_ * rest_.size; }
  [[nodiscard]] int64_t widest() const { return share(length_, pieces_, 0).size(); }

  strip operator[](int64_t i) const {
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
  offsets<2> step_;
  layout<2> rest_;
};

// Movement cuts a row only so that a few long ones can be shared among threads.
inline int64_t widest_to_move(int64_t item) { return greater((int64_t{64} << 10) / item, 1); }

// Moves one strip of several rows between a table and the dense side.
class strip_mover {
 public:
  strip_mover(const row_geometry& rows, const strip& columns)
      : columns_{columns}, item_{rows.item}, slots_{rows.slots.size} {}

  void read(const places& dense, const places& table, int64_t count) const {
    move(dense + columns_.in_dense, columns_.dense_step, table + columns_.in_table,
         columns_.table_step, count);
  }

  void write(const places& table, const places& dense, int64_t count) const {
    move(table + columns_.in_table, columns_.table_step, dense + columns_.in_dense,
         columns_.dense_step, count);
  }

  void fill(const places& dense, const byte* value, int64_t count) const {
    move(dense + columns_.in_dense, columns_.dense_step, stepped{value, 0}, 0, count);
  }

 private:
  void move(const places& to, int64_t to_step, const places& from, int64_t from_step,
            int64_t count) const {
    const int64_t width = columns_.width;
    const int64_t bytes = width * item_;
    if (width == 1 || (to_step == item_ && from_step == item_)) {
      move_items(to, from, count, bytes, prefetch_distance(slots_ * bytes, bytes));
    } else if (width < lesser(count, 12)) {
      const int64_t ahead = prefetch_distance(slots_ * bytes, item_);
      for (int64_t j = 0; j < width; ++j) {
        move_items(to + j * to_step, from + j * from_step, count, item_, ahead);
      }
    } else {
      for (int64_t i = 0; i < count; ++i) {
        move_line(stepped{to[i], to_step}, stepped{from[i], from_step}, width, item_);
      }
    }
  }

  strip columns_;
  int64_t item_;
  int64_t slots_;
};

}  // namespace idx::detail::host
