// The softmax engine: the groups' tops and totals, and then a pass that writes the results.
#pragma once

#include "fold_rows.cuh"
#include "softmax_folds.cuh"

namespace idx::detail::gpu {

// A thread writes `Lanes` neighbouring columns. For a log-softmax, `totals` holds their logarithms.
template <class T, softmax_kind Kind, int Lanes>
struct write_results {
  using wide = accumulator_t<T>;

  softmax_job<T, Kind> job;
  const wide* tops;
  const wide* totals;
  splitter packs_a_row = splitter::of(job.columns / Lanes);
  fusion_barrier barrier = {};

  __device__ void operator()(int64_t pack, const gate& report) const {
    if (report.is_shut()) return;
    auto x = stream_in<neighbours<T, Lanes>>(job.x + pack * Lanes * size_of<T>);
    int64_t row = pack;
    const int64_t column = packs_a_row.split_any(row);
    if (const int32_t slot = job.list.slots[row]; slot < 0) {
      for (T& each : x.of) each = job.fill;
    } else {
      const int64_t cell = slot * packs_a_row.by.value + column;
      const auto top = reinterpret_cast<const neighbours<wide, Lanes>*>(tops)[cell];
      const auto total = reinterpret_cast<const neighbours<wide, Lanes>*>(totals)[cell];
#pragma unroll
      for (int i = 0; i < Lanes; ++i) {
        x.of[i] = scalar_traits<T>::narrow(
            result_of(scalar_traits<T>::widen(x.of[i]), top.of[i], total.of[i]));
      }
    }
    store(job.out + pack * size_of<decltype(x)>, x);
  }

 private:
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

  __device__ void operator()(int64_t i, const gate& report) const {
    if (report.is_shut()) return;
    const wide log_of_total = logarithm(totals[i], barrier);
    if (sums == nullptr) {
      totals[i] = log_of_total;
    } else {
      store(sums + i * size_of<T>, scalar_traits<T>::narrow(logsumexp_of(tops[i], log_of_total)));
    }
  }
};

template <int Lanes, device_call C, class T, softmax_kind Kind, class Wide>
void find_tops_and_totals(C& c, const softmax_job<T, Kind>& job, Wide* tops, Wide* totals) {
  using body = settle_groups<T, Lanes>;
  using sum = typename body::sum;
  const group_list& list = job.list;
  const int64_t row_bytes = job.columns * size_of<Wide>;
  const int64_t most_runs = list.size / (tuning::most_rows_a_thread + 1);
  c.allow_scratch(tuning::scratch_limit(list.size));
  list_long_runs listed{list, c.earlier_gate(), reinterpret_cast<uint32_t*>(tops), row_bytes / 4};
  c.carve(std::pair{&listed.records, most_runs}, std::pair{&listed.size, int64_t{1}});
  fold_target<sum> target{
      fold_of_totals<Wide>(), c.earlier_gate(), reinterpret_cast<byte*>(totals), {}, {}};
  target.slots.wrap(list.groups, {{row_bytes}});
  target.columns.wrap(job.columns, {{size_of<Wide>}});
  target.width = panel_width<sum>(c, list.size, job.columns);
  const upper_folds<sum> upper{c, target, list};

  c.clear(listed.size, sizeof(*listed.size));
  c.launch(listed, divide_up(list.groups, list_long_runs::threads));
  for_panels(target, [&] {
    body settle{target, tops, job.x, listed, Kind != softmax_kind::softmax};
    const int64_t blocks = lesser(divide_up(most_runs * settle.pieces.by.value, body::warps),
                                  tuning::softmax_waves * c.template resident_blocks<body>());
    c.launch(settle,
             greater(blocks, divide_up(list.groups * settle.packs.by.value, body::threads)));
    settle.finds_tops = false;
    if (list.size > run_length) c.launch(settle, blocks);
    upper.launch(target);
  });
}

template <int Lanes, device_call C, class T, softmax_kind Kind>
void softmax_as(C& c, const softmax_job<T, Kind>& job) {
  using wide = accumulator_t<T>;
  const int64_t cells = checked_size(c.operation, dims{job.list.groups, job.columns}, sizeof(wide));
  auto* tops = c.template scratch<wide>(cells);
  auto* totals = c.template scratch<wide>(cells);
  find_tops_and_totals<Lanes>(c, job, tops, totals);
  if constexpr (Kind != softmax_kind::softmax) {
    run_each(
        c, cells,
        take_logarithms<T>{tops, totals, Kind == softmax_kind::logsumexp ? job.out : nullptr, {}});
  }
  if constexpr (Kind != softmax_kind::logsumexp) {
    run_each(c, job.list.size * job.columns / Lanes,
             write_results<T, Kind, Lanes>{job, tops, totals});
  }
}

template <device_call C, class T, softmax_kind Kind>
void run_softmax(C& c, const softmax_job<T, Kind>& job) {
  const bool packed = (address_of(job.x) | address_of(job.out)) % 16 == 0 && job.columns % 4 == 0;
  packed ? softmax_as<4>(c, job) : softmax_as<1>(c, job);
}

}  // namespace idx::detail::gpu
