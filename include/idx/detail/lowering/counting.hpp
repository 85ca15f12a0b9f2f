// Lowering of repeat_interleave and bincount.
#pragma once

#include "../counts.hpp"
#include "selections.hpp"

namespace idx::detail {

// Running totals of `elements` counts, given one by one or once for all.
template <class Call>
const int64_t* total_repeats(Call& c, const index_view& repeats, int64_t elements, int64_t* count) {
  const tensor& given = repeats.tensor();
  if (given.rank() > 1 || (given.size() != 1 && given.size() != elements)) {
    c.refuse("counts of shape ", given.shape, " do not fit ", elements, " elements");
  }
  const index_view list{broadcast_to(c.operation, given, {elements}), repeats.is_signed()};
  auto* ends = reinterpret_cast<int64_t*>(
      c.scratch(greater(checked_size(c.operation, {elements}, 8), 1) * 8));
  run_counts(c, counts_job{list, ends}, count);
  return ends;
}

// Repeats along a dim, or along all of x in row-major order.
template <class Call>
class repetition {
 public:
  repetition(Call& c, const tensor& x, std::optional<int64_t> dim)
      : c_{c}, x_{x}, flat_{!dim}, dim_{dim ? checked_dim(c.operation, *dim, x) : 0} {
    if (dim && x.rank() == 0) c.refuse("a 0-d tensor has no dim ", *dim);
  }

  void by(const index_view& repeats, const tensor& fill, int64_t* count) {
    const int64_t* ends = total_repeats(c_, repeats, elements(), count);
    gather(ends, 0, c_.capacity(dim_), fill);
  }

  void by(int64_t each, const tensor& fill, int64_t* count) {
    if (each < 0) raise(c_.operation, {fault_kind::negative_repeat, 0, each, 0, 0});
    const int64_t total = checked_size(c_.operation, {elements(), each}, 1);
    const int64_t length = c_.has_output() ? c_.capacity(dim_) : total;
    if (length == total && x_.rank() < max_rank) {
      copy(each);
    } else {
      gather(nullptr, each, length, fill);
    }
    c_.announce(total, count);
  }

 private:
  [[nodiscard]] int64_t elements() const { return flat_ ? x_.size() : x_.shape[dim_]; }

  [[nodiscard]] dims shape_with(int64_t length) const {
    dims shape = flat_ ? dims{length} : x_.shape;
    shape[dim_] = length;
    return shape;
  }

  // A new dim of stride 0 does the repeating.
  void copy(int64_t each) {
    const tensor out = c_.result(shape_with(elements() * each));
    tensor from = x_;
    from.add_dim(each, 0);
    tensor to = out;
    if (flat_) {
      to.shape = from.shape;
      to.strides = row_major_strides(from.shape, out.strides[0]);
    } else {
      to.shape[dim_] = elements();
      to.strides[dim_] *= each;
      to.add_dim(each, out.strides[dim_]);
    }
    run_copy(c_, copy_job{to, from});
  }

  void gather(const int64_t* ends, int64_t each, int64_t length, const tensor& fill) {
    const tensor owners =
        dense(c_.scratch(checked_size(c_.operation, {length}, 8) * 8), 8, {length});
    run_repeats(
        c_, repeats_job{ends, each, elements(), reinterpret_cast<int64_t*>(owners.data), length});
    const index_view index{owners, true};
    read(c_,
         flat_ ? select_flat(x_, index, bounds::skip)
               : select_rows(c_.operation, x_, dim_, index, bounds::skip),
         fill);
  }

  Call& c_;
  tensor x_;
  bool flat_;
  int dim_;
};

template <class Call, class Repeats, class T>
void repeat(Call& c, const tensor& x, const Repeats& repeats, std::optional<int64_t> dim,
            const capacity_options<T>& options) {
  repetition along{c, x, dim};
  if constexpr (std::integral<Repeats>) {
    along.by(static_cast<int64_t>(repeats), c.fill(options.fill), c.counter(options.count));
  } else {
    along.by(c.input(index_view{repeats}), c.fill(options.fill), c.counter(options.count));
  }
}

// [1, 0, 2] gives [0, 2, 2].
template <class Call>
void repeat_positions(Call& c, const index_view& repeats, int64_t* count) {
  const tensor& given = repeats.tensor();
  if (given.rank() != 1) c.refuse("the counts must be 1-d, not of shape ", given.shape);
  const int64_t* ends = total_repeats(c, repeats, given.size(), count);
  const tensor out = c.result({c.capacity()});
  const bool direct = is_row_major(out);
  const tensor owners = direct ? out : dense(c.scratch(out.size() * 8), 8, out.shape);
  run_repeats(
      c, repeats_job{ends, 0, given.size(), reinterpret_cast<int64_t*>(owners.data), out.size()});
  if (!direct) run_copy(c, copy_job{out, owners});
}

template <executor E, class T, class Weights>
void bincount(call_of<E>& c, const index_view& given, const Weights& given_weights, int64_t least,
              const view<int64_t>& count_view) {
  const index_view values = c.input(given);
  const tensor weights = c.template source<T>(given_weights);
  const dims& shape = values.tensor().shape;
  if (shape.size() != 1) c.refuse("the values must be 1-d, not of shape ", shape);
  if (least < 0) fail<value_error>(c.operation, "minlength ", least, " is negative");
  if (!weights.is_scalar() && weights.shape != shape) {
    c.refuse("weights of shape ", weights.shape, " do not fit values of shape ", shape);
  }
  int64_t* count = c.counter(count_view);
  if (c.waits || count != nullptr) run_counts(c, counts_job{values, nullptr}, count);
  const tensor bins = c.result({greater(c.capacity(), least)});
  const scalar<T> zero;
  run_copy(c, copy_job{bins, repeated(c.fill(zero), bins.shape)});
  selection chosen = select_rows(c.operation, bins, 0, values, c.bounds_or(bounds::strict));
  chosen.subscripts[0].rule.open_ended = true;
  writer<E, T, Weights, sum_t>{sum, true}(c, chosen, broadcast_to(c.operation, weights, shape));
}

}  // namespace idx::detail
