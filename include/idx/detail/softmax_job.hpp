// Softmax and its kin by group, in terms that both spaces share. Each group has, in each column, a
// top, which is its amax, and a total, which is the contract's sum of exp(x - top).
#pragma once

#include "exponential.hpp"
#include "groups.hpp"

namespace idx::detail {

enum class softmax_kind : uint8_t { softmax, log_softmax, logsumexp };

// `x` is row-major, with a row for each position. So is `out`, but for logsumexp its rows are the
// groups. Nothing is empty, and the list has its slots.
template <class T, softmax_kind Kind>
struct softmax_job {
  using wide = accumulator_t<T>;
  const byte* x;
  byte* out;
  int64_t columns;
  group_list list;
  T fill;  // for a row in no group; for logsumexp, for an empty group
};

template <class T, class Wide = accumulator_t<T>>
fold<Wide, T, keyed_extreme_rule<Wide>> fold_of_tops() {
  return {keyed_extreme_rule<Wide>{false, false}, false};
}

template <class Wide>
fold<Wide, Wide, sum_rule<Wide>> fold_of_totals() {
  return {sum_rule<Wide>{}, false};
}

template <real_float F>
IDX_INLINE F softmax_of(F power, F total) {
  return with_plain_nan(quotient(power, total));
}

template <real_float F>
IDX_INLINE F log_softmax_of(F x, F top, F log_of_total) {
  return with_plain_nan(subtract(subtract(x, top), log_of_total));
}

template <real_float F>
IDX_INLINE F logsumexp_of(F top, F log_of_total) {
  using format = format_of<F>;
  const bool finite = format::magnitude(bit_cast<typename format::bits>(top)) < format::infinity;
  return finite ? add(top, log_of_total) : top;
}

}  // namespace idx::detail
