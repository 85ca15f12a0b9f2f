// A fold of a few columns side by side.
#pragma once

#include "../rules.hpp"
#include "block.cuh"

namespace idx::detail::gpu {

template <class Fold, int Columns>
struct row_fold {
  using source = pack<typename Fold::source, Columns>;
  using state = pack<typename Fold::state, Columns>;

  const Fold& single;
  bool include_self = single.include_self;

  template <class Column>
  __device__ __forceinline__ static state by_column(Column column) {
    state result;
#pragma unroll
    for (int c = 0; c < Columns; ++c) result.item[c] = column(c);
    return result;
  }

  [[nodiscard]] __device__ bool is_weighted() const { return single.is_weighted(); }
  [[nodiscard]] __device__ state take(const source& x) const {
    return by_column([&](int c) { return single.take(x.item[c]); });
  }
  [[nodiscard]] __device__ state take_unweighted(const source& x) const {
    return by_column([&](int c) { return single.take_unweighted(x.item[c]); });
  }
  [[nodiscard]] __device__ state join(const state& a, const state& b) const {
    return by_column([&](int c) { return single.join(a.item[c], b.item[c]); });
  }
};

}  // namespace idx::detail::gpu
