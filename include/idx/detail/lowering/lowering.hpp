// From a selection to an addressing.
#pragma once

#include "../groups.hpp"

namespace idx::detail {

// Splits the result's dims into positions and columns, and numbers the slots in memory order.
class lowering {
 public:
  [[IDX_OUT_OF_LINE]] lowering(const selection& chosen, const tensor& dense, bool writes)
      : chosen_{chosen}, table_{chosen.table}, dense_{dense} {
    for (int d = 0; d < table_.rank(); ++d) {
      bool moves = writes && table_.strides[d] == 0;
      for (const subscript& s : chosen.subscripts) moves = moves || index_stride(s, d) != 0;
      if (moves && table_.shape[d] > 1) position_dims_ |= 1U << d;
    }
    a_.table = table_.data;
    a_.dense = dense.data;
    a_.dense_is_immediate = dense.where == residence::immediate;
    a_.item = table_.item;
    add_keys();
    add_positions(number_slots());
    add_columns(writes ? table_ : dense);
    if (a_.keys.size() == 1) offer(chosen.subscripts[0].index.origin().groups);
  }

  [[nodiscard]] const addressing& result() const { return a_; }

 private:
  [[nodiscard]] bool is_position(int d) const { return (position_dims_ >> d & 1U) != 0; }
  [[nodiscard]] bool is_batch(int d) const { return is_position(d) && table_.strides[d] != 0; }

  static int64_t aligned(const subscript& s, const dims& strides, int d) {
    const int own = d - (s.end - strides.size());
    return own >= 0 && d < s.end && s.index.tensor().shape[own] > 1 ? strides[own] : 0;
  }
  static int64_t index_stride(const subscript& s, int d) {
    return aligned(s, s.index.tensor().strides, d);
  }

  [[IDX_OUT_OF_LINE]] void add_keys() {
    for (const subscript& s : chosen_.subscripts) {
      const tensor& index = s.index.tensor();
      const dims counting = row_major_strides(index.shape, 1);
      lowered_key& key = a_.keys.emplace_back(index.data, index_type::of(s.index), s.rule);
      for (int d = table_.rank() - 1; d >= 0; --d) {
        if (!is_position(d)) continue;
        key.walk.wrap(table_.shape[d], {{index_stride(s, d), aligned(s, counting, d)}});
      }
    }
  }

  // Sets the keys' multipliers and returns the batch dims'.
  [[IDX_OUT_OF_LINE]] dims number_slots() {
    struct factor {
      int64_t stride;
      int which;  // a key, or ~dim
      bool operator<(const factor& b) const {
        return stride != b.stride ? stride < b.stride : which < b.which;
      }
    };
    factor order[2 * max_rank];
    factor* last = order;
    for (size_t k = 0; k < a_.keys.size(); ++k) {
      *last++ = {absolute(chosen_.subscripts[k].along.stride(0)), static_cast<int>(k)};
    }
    dims multipliers;
    for (int d = 0; d < table_.rank(); ++d) {
      if (is_batch(d)) *last++ = {absolute(table_.strides[d]), ~d};
      multipliers.push_back(0);
    }
    for (factor* next = order; next != last; ++next) {
      for (factor* later = next + 1; later != last; ++later) {
        if (*later < *next) std::swap(*next, *later);
      }
      if (const int which = next->which; which >= 0) {
        const auto k = static_cast<size_t>(which);
        a_.keys[k].multiplier = a_.slots.size;
        a_.slots.wrap(chosen_.subscripts[k].along);
      } else {
        multipliers[~which] = a_.slots.size;
        a_.slots.wrap(table_.shape[~which], {{table_.strides[~which]}});
      }
    }
    return multipliers;
  }

  void add_positions(const dims& multipliers) {
    for (int d = table_.rank() - 1; d >= 0; --d) {
      if (!is_position(d)) continue;
      a_.positions.wrap(table_.shape[d], {{dense_.strides[d]}});
      a_.batch.wrap(table_.shape[d], {{multipliers[d]}});
    }
    a_.batch_positions = a_.positions.size;
    a_.batch_slots = a_.slots.size;
    for (int d = 0; d < table_.rank() && a_.slots.size > 0; ++d) {
      if (!is_position(d)) continue;
      if (multipliers[d] * table_.shape[d] != a_.batch_slots) break;
      a_.batch_slots = multipliers[d];
      a_.batch_positions /= table_.shape[d];
    }
  }

  void add_columns(const tensor& written) {
    for (const int64_t dim : memory_order(written)) {
      const int d = static_cast<int>(dim);
      if (is_position(d)) continue;
      const int64_t in_dense = absolute(dense_.strides[d]);
      const bool outside = a_.slots.size > 1 && a_.positions.size > 1 &&
                           absolute(table_.strides[d]) > absolute(a_.slots.stride(0)) &&
                           (in_dense == 0 || in_dense > absolute(a_.positions.stride(0)));
      (outside ? a_.outer : a_.inner)
          .wrap(table_.shape[d], {{table_.strides[d], dense_.strides[d]}});
    }
  }

  // A grouping spares the engines their own only if its positions and groups are just theirs.
  void offer(const group_list* groups) {
    if (groups == nullptr || groups->groups != a_.slots.size) return;
    if (!a_.is_batched() && groups->size == a_.positions.size) a_.prepared = groups;
  }

  const selection& chosen_;
  const tensor& table_;
  const tensor& dense_;
  unsigned position_dims_ = 0;
  addressing a_;
};

}  // namespace idx::detail
