// The one form to which every indexed read and write is lowered.
//
// For each position p and each column (o, i) of a row, an element moves between
//     table + outer(o) + slots(slot(p)) + inner(i)   and   dense + outer(o) + positions(p) +
//     inner(i)
// where slot(p) = batch(p) + the sum over the keys of place(index at p) * multiplier.
// Positions are in the contract's order. `outer` holds the row's dims that lie outside the indexed
// ones in memory, so that the engines can walk memory forwards.
#pragma once

#include "../executor.hpp"
#include "../keys.hpp"
#include "layout.hpp"
#include "short_list.hpp"

namespace idx::detail {

inline constexpr int64_t left_out = -1;
inline constexpr int64_t out_of_range = -2;

struct index_type {
  uint8_t bytes;
  bool is_signed;

  static index_type of(const index_view& index) {
    return {static_cast<uint8_t>(index.tensor().item), index.is_signed()};
  }

  // A uint64 keeps its bits.
  [[nodiscard]] IDX_INLINE int64_t read(const byte* at) const {
    switch (bytes) {
      case 8:
        return load<int64_t>(at);
      case 4:
        return is_signed ? int64_t{load<int32_t>(at)} : int64_t{load<uint32_t>(at)};
      case 2:
        return is_signed ? int64_t{load<std::int16_t>(at)} : int64_t{load<uint16_t>(at)};
      default:
        return is_signed ? int64_t{+load<std::int8_t>(at)} : int64_t{load<uint8_t>(at)};
    }
  }

  // As `read`, with what does not fit taken as the largest int64.
  [[nodiscard]] IDX_INLINE int64_t read_count(const byte* at) const {
    const int64_t value = read(at);
    return value < 0 && !is_signed ? INT64_MAX : value;
  }
};

// The bounds rule for one axis.
struct axis_rule {
  int64_t size;
  bounds mode;
  bool is_signed;
  bool open_ended;  // what lies past the end is left out, whatever the mode
  int axis;

  // A coordinate, `left_out` or `out_of_range`.
  [[nodiscard]] IDX_INLINE int64_t place(int64_t index) const {
    return static_cast<uint64_t>(index) < static_cast<uint64_t>(size) ? index : place_stray(index);
  }

  [[nodiscard]] IDX_HOST_DEVICE bool can_fail() const {
    if (mode == bounds::skip || mode == bounds::unchecked) return false;
    return size == 0 || (mode != bounds::clamp && mode != bounds::wrap);
  }

  [[nodiscard]] IDX_HOST_DEVICE fault fault_of(int64_t index, int64_t position) const {
    return {is_signed ? fault_kind::signed_index : fault_kind::unsigned_index, axis, index,
            position, size};
  }

  [[nodiscard]] IDX_HOST_DEVICE bool moves_strays() const {
    return size > 0 && (mode == bounds::clamp || mode == bounds::wrap);
  }

  // `place_stray` for a rule that does not move strays.
  [[nodiscard]] IDX_INLINE int64_t judge_stray(int64_t index) const {
    const bool negative = is_signed && index < 0;
    if (mode == bounds::skip || mode == bounds::unchecked || (open_ended && !negative)) {
      return left_out;
    }
    if (mode == bounds::pad) return negative && index == -1 ? left_out : out_of_range;
    return mode == bounds::from_end && negative && index >= -size ? index + size : out_of_range;
  }

  [[nodiscard]] IDX_HOST_DEVICE int64_t place_stray(int64_t index) const {
    const int64_t judged = judge_stray(index);
    if (judged != out_of_range || !moves_strays()) return judged;
    const bool negative = is_signed && index < 0;
    if (mode == bounds::clamp) return negative ? 0 : size - 1;
    const auto rest = static_cast<int64_t>(static_cast<uint64_t>(negative ? ~index : index) %
                                           static_cast<uint64_t>(size));
    return negative ? size - 1 - rest : rest;
  }
};

// An index array, and what it selects among.
struct subscript {
  index_view index;
  int end;          // its dims line up with the result's that come before this one
  layout<1> along;  // one axis of the table, or all of it in row-major order
  axis_rule rule;

  subscript(const index_view& values, int end_dim, const layout<1>& walk, int axis, bounds mode)
      : index{values}, end{end_dim}, rule{walk.size, mode, values.is_signed(), false, axis} {
    along.wrap(walk);  // a copy would move every unused axis too
  }
};

inline layout<1> axis_walk(const tensor& t, int dim) {
  layout<1> walk;
  walk.wrap(t.shape[dim], {{t.strides[dim]}});
  return walk;
}

// x[keys], before anything is read. `table` has the result's shape, and stride 0 where only the
// subscripts move.
struct selection {
  tensor table;
  short_list<subscript, max_rank> subscripts;

  explicit selection(const tensor& shaped = {}) : table{shaped} {}
};

struct lowered_key {
  enum : uint8_t { memory, own_position };
  const byte* data;
  index_type type;
  axis_rule rule;
  int64_t multiplier = 0;
  layout<2> walk = {};  // over the positions
};

struct row_geometry {
  enum : uint8_t { in_table, in_dense };
  byte* table;
  byte* dense;
  int64_t item;  // of the table
  layout<1> slots;
  layout<1> positions;
  layout<2> inner;
  layout<2> outer;
  bool dense_is_immediate = false;  // one element in host memory, which only assignment takes

  [[nodiscard]] IDX_HOST_DEVICE int64_t columns() const { return inner.size * outer.size; }

  // The OR of one side's address and strides, whose lowest bit is its elements' alignment.
  [[nodiscard]] uint64_t address_bits(int side) const {
    return (side == in_table ? address_of(table) | slots.stride_bits(0)
                             : address_of(dense) | positions.stride_bits(0)) |
           inner.stride_bits(side) | outer.stride_bits(side);
  }
};

struct addressing : row_geometry {
  short_list<lowered_key, max_rank> keys;
  layout<1> batch;
  // Each stretch of `batch_positions` reaches only its own stretch of `batch_slots`.
  int64_t batch_positions;
  int64_t batch_slots;
  // If not null, the positions grouped by slot, which an engine may use in place of the keys.
  const group_list* prepared = nullptr;

  // Whether a slot depends on its position, and not only on the keys.
  [[nodiscard]] bool is_batched() const { return batch.stride_bits(0) != 0; }

  [[nodiscard]] bool can_fail() const {
    for (const lowered_key& key : keys) {
      if (key.rule.can_fail()) return true;
    }
    return false;
  }
};

}  // namespace idx::detail
