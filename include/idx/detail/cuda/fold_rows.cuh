// Ordered reduction of rows. Only their positions are grouped.
#pragma once

#include "fold_elements.cuh"
#include "fold_owned_rows.cuh"
#include "fold_runs.cuh"

namespace idx::detail::gpu {

// Partial results grow with the width, so very wide rows are folded a panel of columns at a time.
template <class Fold>
int64_t panel_width(const context& c, int64_t positions, int64_t columns) {
  constexpr int64_t step = 8;                                           // keeps the packs whole
  const int64_t room = c.scratch_left() - positions / 7 - tuning::mib;  // less the upper lists
  const int64_t column_bytes =
      (positions / (run_length / 2 - 1) + 8) * size_of<typename Fold::state>;
  const int64_t most = greater(room / column_bytes / step, 1) * step;
  return lesser(round_up(divide_up(columns, divide_up(columns, most)), step), columns);
}

// Calls `visit` with the job's target set to each panel in turn.
template <class Fold, class Visit>
void for_panels(run_operands<Fold>& job, Visit visit) {
  fold_target<Fold>& target = job.target;
  const int64_t panel = target.width;
  for (; target.first_column < target.columns.size; target.first_column += panel) {
    target.width = lesser(panel, target.columns.size - target.first_column);
    visit();
  }
}

// With no duplicates there is nothing to group.
template <device_call C, class Fold>
void fold_unique(C& c, const addressing& a, const key_source& source, fold_target<Fold> target) {
  auto* keys = c.template scratch<uint32_t>(a.positions.size);
  target.width = lesser(a.columns(), narrow_limit / 2 + 1);
  source.for_windows(c, a.slots.size, [&](int64_t start, const slot_reader& reader) {
    target.first_slot = start;
    list_keys{reader, keys}.launch(c);
    run_operands<Fold> job{target, a.dense, a.positions, run_finder::single(keys, reader.size)};
    for_panels(job, [&] { launch_runs(c, a, job); });
  });
}

template <device_call C, class Fold>
void fold_rows(C& c, const addressing& a, const key_source& keys, fold_target<Fold> target) {
  const slot_reader& reader = keys.reader;
  const bool owned =
      can_own_rows(c, a, target) &&
      c.settings.choose(route::owned, reader.size >= tuning::least_positions_to_own_rows);
  grouping<uint32_t> g{c, reader.size, a.slots.size, payloads{}, owned};
  const int64_t most_runs = lesser(reader.size, a.slots.size + reader.size / run_length);
  const run_list runs{reinterpret_cast<run_list::record*>(g.spare()),
                      static_cast<uint32_t>(most_runs)};
  target.width = panel_width<Fold>(c, reader.size, a.columns());
  const upper_folds<Fold> upper{c, target, g.found(), reader.size};
  keys.for_windows(c, a.slots.size, [&](int64_t start, const slot_reader& window) {
    target.first_slot = start;
    g.begin(window);
    if constexpr (has_word_elements<Fold>) {
      using body = fold_owned_rows<Fold>;
      const body owners{{g.after_pass(0), {}, g.slots_a_bin(), body::tile_bytes},
                        target,
                        a.dense,
                        static_cast<int>(a.positions.stride(0))};
      if (owned) c.launch(owners, g.bins_in_use(), owners.shared_bytes());
    }
    g.complete();
    c.launch(list_runs{g.list(), runs, upper.lists(), target.earlier},
             divide_up(reader.size, tile_runs::tile));
    run_operands<Fold> job{target, a.dense, a.positions, run_finder::listed(g.list(), runs)};
    for_panels(job, [&] {
      launch_runs(c, a, job);
      upper.launch(job.target);
    });
  });
}

}  // namespace idx::detail::gpu
