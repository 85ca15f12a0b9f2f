// The softmax engine, as passes over all rows: the groups' tops, their totals, and the results.
#pragma once

#include "../softmax_job.hpp"
#include "groups.cuh"

namespace idx::detail::gpu {

// The sum of exp(x - top), where the tops are laid out as the totals are.
template <class T, class Wide = accumulator_t<T>>
struct power_fold : fold<Wide, T, sum_rule<Wide>> {
  int64_t to_pivots;
  fusion_barrier barrier;

  [[nodiscard]] __device__ Wide take_against(const T& x, Wide top) const {
    return exponential(subtract(scalar_traits<T>::widen(x), top), barrier);
  }
};

// A thread writes `Lanes` neighbouring columns. For a log-softmax, `totals` holds their logarithms.
template <class T, softmax_kind Kind, int Lanes>
struct write_results {
  using wide = accumulator_t<T>;
  template <class Element>
  struct alignas(lesser<size_t>(Lanes * sizeof(Element), 16)) lanes {
    Element of[Lanes];
  };

  softmax_job<T, Kind> job;
  const byte* tops;
  const byte* totals;
  splitter packs_a_row = splitter::of(job.columns / Lanes);
  fusion_barrier barrier = {};

  __device__ void operator()(int64_t pack, const gate& /*report*/) const {
    auto x = read<T>(job.x, pack);
    int64_t row = pack;
    const int64_t column = packs_a_row.split_any(row);
    if (const int32_t slot = job.list.slots[row]; slot < 0) {
      for (T& each : x.of) each = job.fill;
    } else {
      const auto top = read<wide>(tops, slot * packs_a_row.by.value + column);
      const auto total = read<wide>(totals, slot * packs_a_row.by.value + column);
#pragma unroll
      for (int i = 0; i < Lanes; ++i) {
        x.of[i] = scalar_traits<T>::narrow(
            result_of(scalar_traits<T>::widen(x.of[i]), top.of[i], total.of[i]));
      }
    }
    store(job.out + pack * size_of<decltype(x)>, x);
  }

 private:
  template <class Element>
  __device__ static lanes<Element> read(const byte* base, int64_t pack) {
    return load<lanes<Element>>(base + pack * size_of<lanes<Element>>);
  }

  [[nodiscard]] __device__ wide result_of(wide x, wide top, wide total) const {
    if constexpr (Kind == softmax_kind::log_softmax) {
      return log_softmax_of(x, top, total);
    } else {
      return softmax_of(exponential(subtract(x, top), barrier), total);
    }
  }
};

// Takes the logarithm of each total: in place, or with its top into `sums`.
template <class T>
struct take_logarithms {
  using wide = accumulator_t<T>;
  const wide* tops;
  wide* totals;
  byte* sums;
  fusion_barrier barrier;

  __device__ void operator()(int64_t i, const gate& /*report*/) const {
    const wide log_of_total = logarithm(totals[i], barrier);
    if (sums == nullptr) {
      totals[i] = log_of_total;
    } else {
      store(sums + i * size_of<T>, scalar_traits<T>::narrow(logsumexp_of(tops[i], log_of_total)));
    }
  }
};

// A softmax never reads the values of an empty group.
template <device_call C, class T, softmax_kind Kind, class Fold>
void fold_rows_of(C& c, const softmax_job<T, Kind>& job, byte* to, const Fold& fold,
                  accumulator_t<T> if_empty) {
  constexpr int64_t item = sizeof(if_empty);
  row_geometry rows{to, const_cast<byte*>(job.x), item, {}, {}, {}, {}};
  rows.slots.wrap(job.list.groups, {{job.columns * item}});
  rows.positions.wrap(job.list.size, {{job.columns * size_of<T>}});
  rows.inner.wrap(job.columns, {{item, size_of<T>}});
  const auto* empty =
      Kind == softmax_kind::softmax ? nullptr : reinterpret_cast<const byte*>(&if_empty);
  fold_groups<false>(c, group_job{rows, job.list, job.list.positions, empty}, fold);
}

template <device_call C, class T, softmax_kind Kind>
void run_softmax(C& c, const softmax_job<T, Kind>& job) {
  using wide = accumulator_t<T>;
  const int64_t cells = checked_size(c.operation, dims{job.list.groups, job.columns}, sizeof(wide));
  byte* tops = c.scratch(cells * size_of<wide>);
  byte* totals = c.scratch(cells * size_of<wide>);
  fold_rows_of(c, job, tops, fold_of_tops<T>(), infinity<wide>(true));
  const auto to_tops = static_cast<int64_t>(address_of(tops) - address_of(totals));
  fold_rows_of(c, job, totals, power_fold<T>{{{}, false}, to_tops, {}}, 0);
  if constexpr (Kind != softmax_kind::softmax) {
    run_each(c, cells,
             take_logarithms<T>{reinterpret_cast<wide*>(tops),
                                reinterpret_cast<wide*>(totals),
                                Kind == softmax_kind::logsumexp ? job.out : nullptr,
                                {}});
  }
  if constexpr (Kind != softmax_kind::logsumexp) {
    const int64_t size = job.list.size * job.columns;
    if ((address_of(job.x) | address_of(job.out)) % 16 == 0 && job.columns % 4 == 0) {
      return run_each(c, size / 4, write_results<T, Kind, 4>{job, tops, totals});
    }
    run_each(c, size, write_results<T, Kind, 1>{job, tops, totals});
  }
}

}  // namespace idx::detail::gpu
