// Lowering onto the compact engine: nonzero, counts, and selection by a mask.
#pragma once

#include "../row_counts.hpp"
#include "call.hpp"

namespace idx::detail {

// Stands for "is not zero" where a predicate may be given.
struct not_zero {
  template <class T>
  IDX_INLINE bool operator()(const T& x) const {
    return scalar_traits<T>::widen(x) != accumulator_t<T>{};
  }
};

template <executor E, class X, class Predicate>
auto test_of(const Predicate& accepts) {
  using T = element_t<const X>;
  if constexpr (std::same_as<Predicate, not_zero> && built_in_number<T>) {
    constexpr int parts = is_complex<canonical_t<T>> ? 2 : 1;
    using word = unsigned_of<sizeof(T) / parts>;
    const auto ones = static_cast<word>(~word{0});
    return nonzero_test<word, parts>{static_cast<word>(std::integral<T> ? ones : ones / 2)};
  } else {
    static_assert(number<T> || !std::same_as<Predicate, not_zero>,
                  "idx: pass a predicate, or specialise idx::scalar_traits for this element type");
    return predicate_test<T, callable_in<typename E::space, std::decay_t<Predicate>, bool>>{
        {accepts}};
  }
}

template <class Index, class Call>
void require_coordinates_fit(const Call& c, const tensor& x) {
  static_assert(std::is_signed_v<Index> && sizeof(Index) >= 4,
                "idx: coordinates are int32 or int64");
  for (const int64_t extent : x.shape) {
    if (x.size() > 0 && !std::in_range<Index>(extent - 1)) {
      fail<value_error>(c.operation, "the coordinates of shape ", x.shape, " do not fit int32");
    }
  }
}

template <class Index, class Call, class Test>
void find_all(Call& c, const tensor& x, const Test& test) {
  require_coordinates_fit<Index>(c, x);
  const bitmap ones = run_mark(c, x, test, nullptr);
  run_coordinates(c, ones, coordinates_job{c.result({c.fetch(), x.rank()}, true), x.shape});
}

template <class Index, class Call, class Test>
void find_up_to(Call& c, const tensor& x, const Test& test, int64_t capacity,
                const capacity_options<Index>& options) {
  static constexpr Index minus_one = -1;
  require_coordinates_fit<Index>(c, x);
  const tensor fill =
      options.fill.given() ? c.fill(options.fill) : immediate(&minus_one, sizeof(Index));
  const tensor out = c.result({capacity, x.rank()});
  const bitmap ones = run_mark(c, x, test, c.counter(options.count));
  run_coordinates(c, ones, coordinates_job{out, x.shape});
  run_pad(c, out, ones, fill);
}

// The elements of `x` where `judged`, of the same shape, passes the test.
template <class Call, class Test>
void select_marked(Call& c, const tensor& x, const tensor& judged, const Test& test,
                   const tensor& fill, int64_t* count) {
  const bitmap ones = run_mark(c, judged, test, count);
  const tensor out = c.result({c.capacity()});
  run_transfer(c, ones, transfer_job{x, out, true});
  if (c.has_output()) run_pad(c, out, ones, fill);
}

template <executor E, class X, class Selector>
void select_where(call_of<E>& c, const X& given, const Selector& selector,
                  const capacity_options<element_t<const X>>& options) {
  const tensor x = c.input(given);
  const tensor fill = c.fill(options.fill);
  int64_t* count = c.counter(options.count);
  if constexpr (tensor_like<const Selector>) {
    const tensor mask = c.input(selector);
    const dims shape = broadcast_shapes(c.operation, x.shape, mask.shape);
    select_marked(c, broadcast_to(c.operation, x, shape), broadcast_to(c.operation, mask, shape),
                  mask_test, fill, count);
  } else {
    select_marked(c, x, x, test_of<E, X>(selector), fill, count);
  }
}

// Appends the dims in `set` in memory order, since a count does not depend on the order.
inline void append_in_memory_order(tensor& walked, const tensor& x, unsigned set) {
  const dims order = memory_order(x);
  for (int i = order.size() - 1; i >= 0; --i) {
    const int d = static_cast<int>(order[i]);
    if ((set >> d & 1U) == 0) continue;
    if (x.strides[d] < 0 && x.size() > 0) walked.data += (x.shape[d] - 1) * x.strides[d];
    walked.add_dim(x.shape[d], absolute(x.strides[d]));
  }
}

template <class Call, class Test>
void count_all(Call& c, const tensor& x, const Test& test, int64_t* count) {
  tensor walked = x.origin();
  append_in_memory_order(walked, x, ~0U);
  run_count(c, walked, test, count);
}

template <class Call, class Test>
void count_along(Call& c, const tensor& x, const dims& list, const Test& test) {
  const unsigned reduced = list.empty() ? ~0U : checked_dim_set(c.operation, list, x);
  tensor walked = x.origin();
  for (int d = 0; d < x.rank(); ++d) {
    if ((reduced >> d & 1U) == 0) walked.add_dim(x.shape[d], x.strides[d]);
  }
  const tensor out = c.result(walked.shape);
  if (out.size() == 1) return count_all(c, x, test, reinterpret_cast<int64_t*>(out.data));
  append_in_memory_order(walked, x, reduced);
  if (x.size() == 0) return fill_with_zeros(c, out);
  run_count_rows(c, run_mark(c, walked, test, nullptr), x.size() / out.size(), out);
}

template <class Call>
void fill_where(Call& c, const tensor& mask, const tensor& value) {
  const dims& shape = c.target().shape;
  const tensor where = broadcast_to(c.operation, mask, shape);
  const tensor one = broadcast_to(c.operation, value, {});
  run_copy(c, masked_copy_job{c.target(), repeated(one, shape), where});
}

template <class Call>
void spread_where(Call& c, const tensor& mask, const tensor& source) {
  const tensor where = broadcast_to(c.operation, mask, c.target().shape);
  run_transfer(c, run_mark(c, where, mask_test, nullptr), transfer_job{c.target(), source, false});
}

}  // namespace idx::detail
