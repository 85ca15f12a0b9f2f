// NumPy's subscript rules: from keys to a selection.
#pragma once

#include "mask_keys.hpp"
#include "writer.hpp"

namespace idx::detail {

inline void append_slice(const char* operation, tensor& table, const tensor& x, int dim,
                         const slice& range) {
  const int64_t step = greater(range.step.value_or(1), -INT64_MAX);
  if (step == 0) fail<shape_error>(operation, "a slice's step cannot be zero");
  const int64_t n = x.shape[dim];
  const int64_t lowest = step < 0 ? -1 : 0;
  const auto clamped = [&](const slice::field& end, bool upper) {
    if (!end) return upper ? n + lowest : lowest;
    return std::clamp(*end < 0 ? *end + n : *end, lowest, n + lowest);
  };
  const int64_t start = clamped(range.start, step < 0);
  const int64_t stop = clamped(range.stop, step > 0);
  const int64_t span = step > 0 ? stop - start : start - stop;
  const int64_t length = span > 0 ? (span - 1) / absolute(step) + 1 : 0;
  if (length > 0 && x.size() > 0) table.data += start * x.strides[dim];
  table.add_dim(length, length > 1 ? step * x.strides[dim] : 0);
}

// Parses the keys; `finish` or `finish_padded` then gives the selection.
template <class Call>
class subscripting {
 public:
  subscripting(Call& c, const tensor& x, key_span list) : c_{c}, x_{x}, sliced_{x.origin()} {
    const int spare = spare_dims(list);
    // Beside an array an integer counts as one, which decides where their dims go.
    const bool any_array = std::any_of(list.begin(), list.end(), [](const key& k) {
      return k.as<index_view>() != nullptr || k.as<key::mask>() != nullptr;
    });
    bool previous = false;
    for (const key& k : list) {
      const bool is_array = k.as<index_view>() != nullptr || k.as<key::mask>() != nullptr ||
                            (any_array && k.as<key::integer>() != nullptr);
      if (is_array && !previous) place_ = groups_++ == 0 ? sliced_.rank() : 0;
      previous = is_array;
      add(k, spare);
    }
    keep_dims(x.rank() - dim_);
  }

  [[nodiscard]] bool has_masks() const { return !masks_.empty(); }

  // The last extent of the arrays' common shape.
  [[nodiscard]] int64_t length() const { return trailing_extent(block_, 0); }

  // The mask, stretched over the sliced tensor, if it is the only array and the values do not vary
  // along it. `values` is then stretched likewise, and a masked copy does the rest.
  std::optional<masked_copy_job> as_masked_copy(const tensor& values) {
    if (masks_.size() != 1 || chosen_.subscripts.size() != 1) return std::nullopt;
    if (trailing_extent(values.shape, sliced_.rank() - place_) != 1) return std::nullopt;
    const tensor given = broadcast_values(c_.operation, values, around({1}).shape);
    const tensor& mask = masks_[0].mask;
    const tensor& covered = masks_[0].covered;
    if (mask.shape != covered.shape || sliced_.rank() + mask.rank() > max_rank) return std::nullopt;
    tensor to = sliced_;
    tensor from = given.origin();
    tensor where = repeated(mask, sliced_.shape);
    for (int d = 0; d < given.rank(); ++d) {
      if (d != place_) from.add_dim(given.shape[d], given.strides[d]);
    }
    for (int d = 0; d < mask.rank(); ++d) {
      to.add_dim(mask.shape[d], covered.strides[d]);
      from.add_dim(mask.shape[d], 0);
      where.add_dim(mask.shape[d], mask.strides[d]);
    }
    return masked_copy_job{to, from, where};
  }

  // The mask, if it is the only key and covers all of x.
  [[nodiscard]] const tensor* whole_mask(key_span list) const {
    const bool whole = list.size() == 1 && masks_.size() == 1 && masks_[0].mask.shape == x_.shape;
    return whole && x_.rank() > 0 ? &masks_[0].mask : nullptr;
  }

  // Waits for the masks' counts.
  const selection& finish() {
    for (const mask_key& m : masks_) {
      const bitmap ones = run_mark(c_, m.mask, mask_test, nullptr);
      const int64_t count = c_.fetch();
      list_positions(c_, chosen_.subscripts[m.subscript], ones, count);
      block_ = broadcast_shapes(c_.operation, block_, {count});
    }
    return assemble();
  }

  // Never waits: the masks' length is the one that `other`, an output or the values, has for it.
  // Values may also have extent 1 there, and then the list is as long as a mask.
  const selection& finish_padded(const tensor& other, bool is_output, int64_t* count) {
    const int64_t wanted = trailing_extent(other.shape, sliced_.rank() - place_);
    fit_masks fit{{}, 0, length(), is_output ? 1 : wanted, count, nullptr};
    int64_t capacity = fit.others != 1 ? fit.others : wanted;
    if (!is_output && capacity == 1) {
      for (const auto& m : masks_) capacity = greater(capacity, m.mask.size());
    }
    for (const mask_key& m : masks_) {
      const bitmap ones = run_mark(c_, m.mask, mask_test, nullptr);
      fit.lists[fit.size++] = {list_positions(c_, chosen_.subscripts[m.subscript], ones, capacity),
                               ones.total};
    }
    fit.mailbox = c_.mailbox();
    run_each(c_, greater(capacity, 1), fit);
    block_ = broadcast_shapes(c_.operation, block_, {capacity});
    return assemble();
  }

 private:
  int spare_dims(key_span list) const {
    int used = 0;
    int ellipses = 0;
    int added = 0;
    for (const key& k : list) {
      if (const auto* m = k.as<key::mask>()) {
        used += m->tensor.rank();
      } else if (k.as<ellipsis_t>() != nullptr) {
        ++ellipses;
      } else {
        used += k.as<newaxis_t>() == nullptr ? 1 : 0;
        added += k.as<newaxis_t>() != nullptr || k.as<slice>() != nullptr ? 1 : 0;
      }
    }
    if (ellipses > 1) c_.refuse("there can be only one ellipsis");
    if (used > x_.rank()) c_.refuse("the keys take ", used, " dims of shape ", x_.shape);
    if (x_.rank() - used + added > max_rank) c_.refuse("rank is limited to ", max_rank);
    return x_.rank() - used;
  }

  void keep_dims(int count) {
    for (; count > 0; --count, ++dim_) sliced_.add_dim(x_.shape[dim_], x_.strides[dim_]);
  }

  void add(const key& k, int spare) {
    const bounds mode = c_.bounds_or(bounds::from_end);
    if (const auto* range = k.as<slice>()) {
      append_slice(c_.operation, sliced_, x_, dim_++, *range);
    } else if (const auto* index = k.as<index_view>()) {
      block_ = broadcast_shapes(c_.operation, block_, index->tensor().shape);
      add_subscript(c_.input(*index), mode);
    } else if (const auto* i = k.as<key::integer>()) {
      const int64_t at = axis_rule{x_.shape[dim_], mode, i->is_signed, false, dim_}.place(i->bits);
      // A stray integer is left to the engines, which report or skip it in its turn.
      if (at < 0) return add_subscript({c_.resident(immediate(&i->bits, 8)), i->is_signed}, mode);
      if (x_.size() > 0) sliced_.data += at * x_.strides[dim_];
      ++dim_;
    } else if (const auto* m = k.as<key::mask>()) {
      add_mask(c_.resident(c_.input(m->tensor)));
    } else if (k.as<newaxis_t>() != nullptr) {
      sliced_.add_dim(1, 0);
    } else {
      keep_dims(spare);
    }
  }

  void add_subscript(const index_view& index, bounds mode) {
    append(index, axis_walk(x_, dim_), mode);
    ++dim_;
  }

  void append(const index_view& index, const layout<1>& along, bounds mode) {
    if (chosen_.subscripts.size() == max_rank)
      c_.refuse("there are more than ", max_rank, " arrays");
    chosen_.subscripts.emplace_back(index, 0, along, dim_, mode);
  }

  void add_mask(const tensor& mask) {
    tensor covered = x_.origin();
    for (int d = 0; d < mask.rank(); ++d) {
      if (mask.shape[d] != x_.shape[dim_ + d] && mask.shape[d] != 0) {
        c_.refuse("a mask of shape ", mask.shape, " does not match shape ", x_.shape, " at dim ",
                  dim_);
      }
      covered.add_dim(x_.shape[dim_ + d], x_.strides[dim_ + d]);
    }
    masks_.push_back({mask, covered, chosen_.subscripts.size()});
    append({mask, true}, row_major_walk(covered), bounds::skip);
    dim_ += mask.rank();
  }

  // The sliced dims, with the arrays' dims in their place.
  [[nodiscard]] tensor around(const dims& block) const {
    if (sliced_.rank() + block.size() > max_rank) c_.refuse("rank is limited to ", max_rank);
    tensor table = sliced_.origin();
    for (int d = 0; d <= sliced_.rank(); ++d) {
      for (int b = 0; d == place_ && b < block.size(); ++b) table.add_dim(block[b], 0);
      if (d < sliced_.rank()) table.add_dim(sliced_.shape[d], sliced_.strides[d]);
    }
    return table;
  }

  const selection& assemble() {
    chosen_.table = around(block_);
    for (subscript& s : chosen_.subscripts) s.end = place_ + block_.size();
    return chosen_;
  }

  Call& c_;
  const tensor& x_;
  tensor sliced_;   // the result's dims that no array gives
  dims block_;      // the arrays' common shape
  int dim_ = 0;     // the next dim of x
  int place_ = 0;   // where the block goes among the sliced dims
  int groups_ = 0;  // runs of adjacent arrays
  selection chosen_;
  std::vector<mask_key> masks_;
};

template <class Call>
void read_keys(Call& c, const tensor& x, key_span list, const tensor& fill, int64_t* count) {
  subscripting parsed{c, x, list};
  if (parsed.has_masks() && !c.has_output() && !c.waits) {
    fail<value_error>(c.operation, "under async a mask key needs index_into");
  }
  if (const tensor* mask = parsed.whole_mask(list)) {
    return select_marked(c, x, *mask, mask_test, fill, count);
  }
  const bool padded = c.has_output() && parsed.has_masks();
  const selection& chosen =
      padded ? parsed.finish_padded(c.target(), true, count) : parsed.finish();
  read(c, chosen, fill);
  if (!padded) c.announce(parsed.length(), count);
}

template <class Call, class Writer>
void write_keys(Call& c, key_span list, const tensor& values, const Writer& write) {
  subscripting parsed{c, c.target(), list};
  if (parsed.whole_mask(list) != nullptr && values.rank() > 1) {
    c.refuse("a mask over every dim takes 0-d or 1-d values, not shape ", values.shape);
  }
  if constexpr (Writer::moves_bits) {
    if (const auto job = parsed.as_masked_copy(values)) return run_copy(c, *job);
  }
  const selection& chosen = c.waits || !parsed.has_masks()
                                ? parsed.finish()
                                : parsed.finish_padded(values, false, nullptr);
  const tensor stretched = broadcast_values(c.operation, values, chosen.table.shape);
  if constexpr (Writer::moves_bits) {
    if (chosen.subscripts.empty()) return run_copy(c, copy_job{chosen.table, stretched});
  }
  write(c, chosen, stretched);
}

}  // namespace idx::detail
