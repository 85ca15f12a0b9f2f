// The entries to the grouped reduction: for groups that are listed already, and for any index.
#pragma once

#include "listed_groups.hpp"
#include "listing.hpp"
#include "reduce_grouped.hpp"
#include "sum_in_registers.hpp"

namespace idx::detail::host {

inline void fill_empty_groups(const context& c, const group_job& job) {
  const row_geometry& rows = job.rows;
  const strips columns{rows, widest_to_move(rows.item)};
  const int32_t* const offsets = job.list.offsets;
  c.split(job.list.groups, 4 + rows.columns() * rows.item / 4, [&](range part) {
    for_each_block(part, [&](range block) {
      int64_t empty[block_size];
      int64_t found = 0;
      for (int64_t g = block.begin; g < block.end; ++g) {
        empty[found] = g;
        found += offsets[g] == offsets[g + 1] ? 1 : 0;
      }
      if (found == 0) return;
      const places to = places_of(rows.table, rows.slots, empty, found, empty);
      for (int64_t i = 0; i < columns.size(); ++i) {
        const strip s = columns[i];
        // The first row takes the value, and the others copy that row, which is quicker.
        const row_places first{stepped{to[0] + s.in_table, 0}, s.table_step};
        move_line({first.first.base, s.table_step}, {job.if_empty, 0}, s.width, rows.item);
        move_rows(in_table(s, to.from(1)), first, found - 1, s.width, rows.item);
      }
    });
  });
}

template <class Fold>
void run_reduce_groups(context& c, const group_job& job, const Fold& fold) {
  const listed_groups groups{c, job.list, job.sources};
  if constexpr (is_real_sum<Fold>) {
    if (register_sum<Fold>{c, job, groups, fold}.run()) return;
  }
  run_folder folder = run_folder::of(fold);
  folder.fold_runs = fold_listed_runs<Fold>;
  grouped_reduction{c, job.rows, folder}.fold_groups(groups);
  if (job.if_empty != nullptr) fill_empty_groups(c, job);
}

// Gives a grouping its `fold`.
inline void prepare_folding(context& /*c*/, group_list& list) {
  list.fold = [](void* call, const row_geometry& rows, const group_list& own, const void* folder) {
    context& c = *static_cast<context*>(call);
    grouped_reduction{c, rows, *static_cast<const run_folder*>(folder)}.fold_groups(
        listed_groups{c, own, own.positions});
  };
}

[[IDX_OUT_OF_LINE]] inline void reduce_by_groups(context& c, const addressing& a,
                                                 const run_folder& folder) {
  if (a.prepared != nullptr) return a.prepared->fold(&c, a, *a.prepared, &folder);
  grouped_reduction{c, a, folder}.fold_groups(grouping{c, a});
}

// No other strategy reads its contributions through the fold.
template <class Fold, class Function>
void run_reduce(context& c, const addressing& a, const computed_fold<Fold, Function>& fold,
                std::false_type /*may_reorder*/) {
  reduce_by_groups(c, a, run_folder::of(fold));
}

}  // namespace idx::detail::host
