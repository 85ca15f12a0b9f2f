// The engines that make a list of groups, and reduce through one.
#pragma once

#include "fold_rows.cuh"

namespace idx::detail::gpu {

// A thread copies the position at one place, and searches for the start of one group.
struct write_groups {
  static constexpr int threads = 256;
  grouped_list list;
  group_list out;
  gate earlier;

  __device__ void operator()() const {
    const int64_t own = block() * threads + thread();
    const bool failed = earlier.is_shut();
    const uint32_t members = failed ? 0 : list.found->size;
    if (own < out.size) {
      const auto* grouped = reinterpret_cast<const int32_t*>(list.grouped.data);
      out.positions[own] = own >= members       ? left_out
                           : list.found->sorted ? static_cast<int32_t>(own)
                                                : grouped[own];
      if (failed && out.slots != nullptr) out.slots[own] = left_out;
    }
    if (own > out.groups) return;
    uint32_t low = 0;
    for (uint32_t high = members; low < high;) {
      const uint32_t middle = (low + high) / 2;
      if (list.keys[middle] < own) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    out.offsets[own] = static_cast<int32_t>(low);
  }
};

template <device_call C>
void run_group(C& c, const addressing& a, const group_list& out) {
  slot_reader reader = key_source::of(c, a).reader;
  grouping<uint32_t> g{c, out.size, out.groups, payloads{}, false};
  if (out.slots != nullptr) {
    list_keys{reader, reinterpret_cast<uint32_t*>(out.slots)}.launch(c);
    reader = slot_reader::of_list(out.slots, out.size, out.groups, reader.report);
  }
  g.begin(reader);
  g.complete();
  c.launch(write_groups{g.list(), out, c.earlier_gate()},
           divide_up(greater(out.size, out.groups + 1), write_groups::threads));
}

template <device_call C, class Fold>
void run_reduce_groups(C& c, const group_job& job, const Fold& fold) {
  const row_geometry& rows = job.rows;

  run_operands<Fold> operands{target_of(rows, fold, c.earlier_gate()), rows.dense, rows.positions,
                              run_finder::in_groups(job.list, job.sources),
                              job.if_empty != nullptr};
  if (operands.fills) operands.filling = load<typename Fold::value>(job.if_empty);
  c.allow_scratch(tuning::scratch_limit(job.list.size) / 2);
  operands.target.width = panel_width<Fold>(c, job.list.size, rows.columns());
  const upper_folds<Fold> upper{c, operands.target, job.list};
  for_panels(operands, [&] {
    launch_runs(c, rows, operands);
    upper.launch(operands.target);
  });
}

}  // namespace idx::detail::gpu
