// The entries to the grouped reduction: for groups that are listed already, and for any index.
#pragma once

#include "listing.hpp"
#include "reduce_grouped.hpp"

namespace idx::detail::host {

// A group_job as the grouped reduction sees it. Entries count from the first place in a group.
class listed_groups {
 public:
  listed_groups(context& c, const group_job& job)
      : offsets_{job.list.offsets},
        groups_{job.list.groups},
        sources_{job.sources},
        first_place_{offsets_[0]},
        size_{offsets_[groups_] - first_place_},
        long_{c.scratch(long_groups::bytes_for(size_)), size_} {
    if (size_ <= run_length) return;
    c.split(groups_, 4, [&](range part) {
      for_each_block(part, [&](range block) { note_long_groups(block); }, 8);
    });
    long_.number_runs();
  }

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] int64_t first_place() const { return first_place_; }
  [[nodiscard]] const long_groups& long_ones() const { return long_; }
  [[nodiscard]] static std::span<byte> leftover() { return {}; }
  [[nodiscard]] int64_t allowance() const { return 8 * size_; }

  [[nodiscard]] int64_t position_at(int64_t entry) const {
    return sources_ != nullptr ? sources_[first_place_ + entry] : first_place_ + entry;
  }

  // Calls `body(group)` in order for each group that has an entry in `part`.
  template <class Body>
  void for_each_group(range part, const Body& body) const {
    if (part.size() == 0) return;
    const listed_groups own = *this;  // which no store can change
    const range holding{group_at(part.begin), group_at(part.end - 1) + 1};
    for_each_block(holding, [&](range block) {
      int64_t filled[block_size];
      int64_t found = 0;
      for (int64_t g = block.begin; g < block.end; ++g) {
        filled[found] = g;
        found += own.offsets_[g] != own.offsets_[g + 1] ? 1 : 0;
      }
      for (int64_t i = 0; i < found; ++i) body(own.numbered(filled[i]));
    });
  }

 private:
  [[nodiscard]] group numbered(int64_t g) const {
    return {g, {offsets_[g] - first_place_, offsets_[g + 1] - first_place_}};
  }

  [[nodiscard]] int64_t group_at(int64_t entry) const {
    return std::upper_bound(offsets_, offsets_ + groups_, first_place_ + entry) - offsets_ - 1;
  }

  void note_long_groups(range block) const {
    if (offsets_[block.end] - offsets_[block.begin] <= run_length) return;
    for (int64_t g = block.begin; g < block.end; ++g) long_.note_if_long(numbered(g));
  }

  const int32_t* offsets_;
  int64_t groups_;
  const int32_t* sources_;
  int64_t first_place_;
  int64_t size_;
  long_groups long_;
};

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

inline void reduce_listed(context& c, const group_job& job, const run_folder& folder) {
  grouped_reduction{c, job.rows, folder}.fold_groups(listed_groups{c, job});
}

template <class Fold>
void run_reduce_groups(context& c, const group_job& job, const Fold& fold) {
  reduce_listed(c, job, run_folder::of(fold));
  if (job.if_empty != nullptr) fill_empty_groups(c, job);
}

inline void reduce_by_groups(context& c, const addressing& a, const run_folder& folder) {
  if (a.prepared != nullptr) {
    return reduce_listed(c, {a, *a.prepared, a.prepared->positions}, folder);
  }
  grouped_reduction reduction{c, a, folder};
  c.settings.unique ? reduction.fold_unique(a) : reduction.fold_groups(grouping{c, a});
}

// No other strategy reads its contributions through the fold.
template <class Fold, class Function>
void run_reduce(context& c, const addressing& a, const computed_fold<Fold, Function>& fold,
                std::false_type /*may_reorder*/) {
  reduce_by_groups(c, a, run_folder::of(fold));
}

}  // namespace idx::detail::host
