// The table's operations on groups, as calls of the library.
#pragma once

#include <concepts>

#include "digests/compare.hpp"

namespace test::digests {

inline void gather(const trial& t) {
  auto sources = uploaded(t.e, t.given.sources);
  auto weights = uploaded(t.e, t.given.weights);
  const idx::edges edges{typed<const std::int64_t>(sources, {t.s.count}), t.index,
                         typed<const float>(weights, {t.s.count})};
  idx::gather_reduce(t.e, typed<float>(t.result, {t.s.slots, t.s.width}),
                     typed<const float>(t.values, {t.s.count, t.s.width}), edges, idx::sum);
}

template <class T>
void on_groups(const trial& t) {
  const auto x = typed<const T>(t.values, t.s.source());
  const auto out =
      typed<T>(t.result, t.c.what == action::logsumexp ? t.s.destination() : t.s.source());
  const idx::groups_for<space> by{t.index, t.s.slots};
  if (t.c.what == action::softmax) idx::group_softmax_into(t.e, out, x, 1, by);
  if constexpr (std::floating_point<T>) {
    if (t.c.what == action::logsumexp) idx::group_logsumexp_into(t.e, out, x, 1, by);
  }
  if constexpr (std::same_as<T, float>) {
    if (t.c.what == action::log_softmax) idx::group_log_softmax_into(t.e, out, x, 1, by);
    if (t.c.what == action::gather) gather(t);
  }
}

inline findings compare_groups(const conditions& under) {
  findings found;
  compare(number::bf16, true, under, on_groups<idx::bfloat16>, found);
  compare(number::f32, true, under, on_groups<float>, found);
  compare(number::f64, true, under, on_groups<double>, found);
  return found;
}

}  // namespace test::digests
