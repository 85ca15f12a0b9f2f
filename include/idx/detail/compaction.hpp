// Lowering onto the compact engine: nonzero, counts, and selection by a mask.
#pragma once

#include "atomics.hpp"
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

// Fills the rows of an output from the true count onwards.
struct pad_rows {
  static constexpr int64_t most_tasks = 1 << 18;
  byte* out;
  const int64_t* total;
  int64_t capacity;
  int64_t tasks;
  int64_t item;
  int64_t word;
  layout<1> walk;  // rows innermost
  constant_item fill;

  template <class Report>
  IDX_INLINE void operator()(int64_t task, const Report& /*report*/) const {
    for (int64_t row = lesser(*total, capacity) + task; row < capacity; row += tasks) pad(row);
  }

  IDX_INLINE void pad(int64_t row) const {
    for (int64_t i = row; i < walk.size; i += capacity) {
      byte* element = out + walk.at(i)[0];
      for (int64_t b = 0; b < item; b += word) {
        if (word == 4) {
          store(element + b, load<uint32_t>(fill.get() + b));
        } else {
          element[b] = fill.get()[b];
        }
      }
    }
  }
};

template <class Call>
void pad(Call& c, const tensor& out, const bitmap& ones, const tensor& fill) {
  if (out.size() == 0) return;
  if constexpr (Call::is_host) {  // the count is at hand, so the rest is a plain fill
    if (*ones.total >= out.shape[0]) return;
    const tensor rest = narrowed(out, 0, *ones.total, out.shape[0] - *ones.total);
    return run_copy(c, copy_job{rest, repeated(fill, rest.shape)});
  }
  layout<1> walk;
  for (int d = 0; d < out.rank(); ++d) walk.wrap(out.shape[d], {{out.strides[d]}});
  const bool whole_words =
      word_size(address_of(out.data) | static_cast<uint64_t>(out.item) | walk.stride_bits(0)) >= 4;
  const int64_t tasks = lesser(out.shape[0], pad_rows::most_tasks);
  run_each(c, tasks,
           pad_rows{out.data, ones.total, out.shape[0], tasks, out.item, whole_words ? 4 : 1, walk,
                    c.constant(fill)});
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
  pad(c, out, ones, fill);
}

// The elements of `x` where `judged`, of the same shape, passes the test.
template <class Call, class Test>
void select_marked(Call& c, const tensor& x, const tensor& judged, const Test& test,
                   const tensor& fill, int64_t* count) {
  const bitmap ones = run_mark(c, judged, test, count);
  const tensor out = c.result({c.capacity()});
  run_transfer(c, ones, transfer_job{x, out, true});
  if (c.has_output()) pad(c, out, ones, fill);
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

// Adds up the ones in each row of a bitmap, a piece of a row at a time.
struct count_rows {
  static constexpr int64_t piece = 2048;
  const uint64_t* words;
  int64_t length;
  int64_t pieces;
  byte* out;
  layout<1> walk;

  template <class Report>
  IDX_INLINE void operator()(int64_t task, const Report& /*report*/) const {
    const int64_t row = task / pieces;
    const int64_t begin = row * length + (task - row * pieces) * piece;
    const int64_t end = lesser(begin + piece, (row + 1) * length);
    const atomic_word<8> ones = ones_between(words, begin, end);
    atomic_add(reinterpret_cast<atomic_word<8>*>(out + walk.at(row)[0]), ones);
  }
};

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
  const int64_t length = x.size() > 0 ? x.size() / out.size() : 0;
  if constexpr (Call::is_host) {
    if (length > 0 && length <= count_rows::piece) {
      return count_short_rows(c, run_mark(c, walked, test, nullptr), length, out);
    }
  }
  static constexpr int64_t zero = 0;
  run_copy(c, copy_job{out, repeated(immediate(&zero, 8), out.shape)});
  if (length == 0) return;
  const int64_t pieces = divide_up(length, count_rows::piece);
  const bitmap ones = run_mark(c, walked, test, nullptr);
  run_each(c, out.size() * pieces,
           count_rows{ones.words, length, pieces, out.data, row_major_walk(out)});
}

}  // namespace idx::detail
