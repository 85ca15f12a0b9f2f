// Ways to divide positions into groups, and lists of edges. All of them borrow their tensors.
#pragma once

#include "keys.hpp"

namespace idx {
namespace detail {

enum class division : uint8_t { index, offsets, starts, lengths, rows };

}  // namespace detail

/// Groups of neighbouring positions. Make them with one of the `by_` functions.
struct segments {
  detail::division kind;
  index_view values;
};

/// Segment `g` is from `offsets[g]` up to `offsets[g + 1]`. The offsets may not decrease or pass
/// the end. Positions before the first and after the last are in no segment.
inline segments by_offsets(const index_view& offsets) {
  return {detail::division::offsets, offsets};
}

/// As `by_offsets` without the last one, as PyTorch gives bags: the last segment takes the rest.
inline segments by_starts(const index_view& starts) { return {detail::division::starts, starts}; }

/// Segment `g` is the next `lengths[g]` positions. The lengths must add up to all of them.
inline segments by_lengths(const index_view& lengths) {
  return {detail::division::lengths, lengths};
}

/// One segment for each row of a matrix of indices.
inline segments by_rows() { return {detail::division::rows, view<const std::int32_t>{}}; }

/// Edge `e` carries row `sources[e]`, times `weights[e]` if there are weights, to row `targets[e]`.
/// All have one shape. The targets may be an `idx::grouping`.
template <class Weight = void>
struct edges {
  index_view sources;
  index_view targets;
  detail::tensor weights;

  edges(const index_view& from, const index_view& to)
    requires std::is_void_v<Weight>
      : sources{from}, targets{to} {}

  template <tensor_of<Weight> W>
  edges(const index_view& from, const index_view& to, const W& factors)
      : sources{from}, targets{to}, weights{detail::erase(factors)} {}
};

edges(const index_view&, const index_view&) -> edges<void>;
template <tensor_like W>
edges(const index_view&, const index_view&, const W&) -> edges<element_t<const W>>;

}  // namespace idx
