// The reduction that works for any fold: group by slot, then fold each run of each group.
//
// Tasks take equal shares of the entries, whatever the groups' lengths. A group of several runs
// leaves their results in scratch, and is finished afterwards.
#pragma once

#include "grouping.hpp"
#include "run_kernels.hpp"

namespace idx::detail::host {

struct run_folder {
  const void* fold;
  int64_t state_item;
  void (*fold_runs)(const void*, isa, const run_list&, const strip&);
  void (*fold_partials)(const void*, const partial_results&, byte*, const strip&);

  template <class Fold>
  static run_folder of(const Fold& fold) {
    return {&fold, size_of<typename Fold::state>, host::fold_runs<Fold>, host::fold_partials<Fold>};
  }
};

class grouped_reduction {
 public:
  grouped_reduction(context& c, const addressing& a, const run_folder& folder)
      : c_{c},
        a_{a},
        folder_{folder},
        strips_{a, greater(strip_state_bytes / folder.state_item, 1)} {}

  void group_and_fold() {
    const grouping groups{c_, a_};
    if (groups.size() == 0) return;
    partials_ = c_.scratch_for<byte>(groups.long_runs(), a_.columns() * folder_.state_item);
    for_each_tile(groups.size(), [&](range part, range own) { fold_tile(groups, part, own); });
    if (groups.long_runs() > 0) finish_long_groups(groups);
  }

  // Where no slot repeats, each position is a run.
  void fold_unique() {
    run_check(c_, a_);
    for_each_tile(a_.positions.size, [&](range part, range own) {
      batch pending;
      for_each_slot_block(c_, a_, part, [&](int64_t first, slot_block block) {
        for (int64_t i = 0; i < block.size; ++i) {
          if (block.slots[i] == left_out) continue;
          pending.sources[pending.rows++] = a_.positions.at(first + i)[0];
          pending.runs[pending.size++] = {a_.slots.at(block.slots[i])[0], -1, 1, true};
          if (pending.size == batch::most_runs) flush(pending, pending.rows, own);
        }
      });
      flush(pending, pending.rows, own);
    });
  }

 private:
  struct batch {  // NOLINT(*-member-init)
    static constexpr int64_t most_runs = 256;
    static constexpr int64_t enough_rows = 1024;
    int64_t size = 0;
    int64_t rows = 0;
    run runs[most_runs + run_list::lookahead];
    int64_t sources[enough_rows + run_length + run_list::lookahead];
  };

  [[nodiscard]] int64_t strip_work() const {
    return strips_.widest() * greater(a_.item, 4) + 3 * work_per_index;
  }

  // Calls `body(rows, strips)`. Strips are shared out only where the rows are too few.
  void for_each_tile(int64_t rows, function_ref<range, range> body) const {
    const int64_t tasks = c_.tasks_for(rows * strips_.size(), strip_work());
    const int64_t teams = lesser(strips_.size(), divide_up(tasks * run_length, rows));
    const int64_t parts = tasks == 1 ? 1 : lesser(divide_up(tasks, teams), rows);
    const int64_t used_teams = lesser(teams, tasks);
    c_.parallel(used_teams * parts, [&](int64_t task) {
      body(share(rows, parts, task % parts), share(strips_.size(), used_teams, task / parts));
    });
  }

  // Folds the runs that begin in `part`.
  void fold_tile(const grouping& groups, range part, range own) const {
    batch pending;
    int64_t end = 0;  // of the entries in the batch
    const auto send = [&] {
      const int64_t listed = pending.rows + lesser(groups.size() - end, run_list::lookahead);
      list_sources(groups, end - pending.rows, listed, pending.sources);
      flush(pending, listed, own);
    };
    groups.for_each_group(part, [&](const group& g) {
      const int64_t target = a_.slots.at(g.slot)[0];
      const bool is_long = g.entries.size() > run_length;
      int64_t number = divide_up(greater(part.begin - g.entries.begin, 0), run_length);
      for (int64_t begin = g.entries.begin + number * run_length;
           begin < lesser(g.entries.end, part.end); begin += run_length, ++number) {
        end = lesser(begin + run_length, g.entries.end);
        const int64_t partial =
            is_long ? groups.long_group_in(g.entries.begin / run_length).first_run + number : -1;
        pending.runs[pending.size++] = {target, partial, static_cast<int32_t>(end - begin),
                                        number == 0};
        pending.rows += end - begin;
        if (pending.size == batch::most_runs || pending.rows >= batch::enough_rows) send();
      }
    });
    if (pending.size > 0) send();
  }

  void list_sources(const grouping groups, int64_t first, int64_t count, int64_t* sources) const {
    const uint64_t* entries = groups.entries() + first;
    if (a_.positions.rank == 1) {
      const int64_t stride = a_.positions.stride(0);
      for (int64_t i = 0; i < count; ++i) sources[i] = groups.position_of(entries[i]) * stride;
      return;
    }
    for (int64_t i = 0; i < count; ++i)
      sources[i] = a_.positions.at(groups.position_of(entries[i]))[0];
  }

  void flush(batch& pending, int64_t listed_sources, range own) const {
    if (pending.size == 0) return;
    std::fill(pending.sources + listed_sources,
              pending.sources + pending.rows + run_list::lookahead, pending.sources[0]);
    std::fill_n(pending.runs + pending.size, run_list::lookahead, pending.runs[pending.size - 1]);
    const run_list list{pending.runs, pending.size, pending.sources, a_.table,
                        a_.dense,     partials_,    a_.columns()};
    for (int64_t i = own.begin; i < own.end; ++i) {
      folder_.fold_runs(folder_.fold, c_.level, list, strips_[i]);
    }
    pending.size = pending.rows = 0;
  }

  void finish_long_groups(const grouping& groups) const {
    const int64_t work = strips_.widest() * work_per_index;
    c_.split(groups.windows() * strips_.size(), work, [&](range part) {
      for (int64_t i = part.begin; i < part.end; ++i) {
        const long_group& g = groups.long_group_in(i % groups.windows());
        if (g.runs() == 0) continue;
        const strip columns = strips_[i / groups.windows()];
        const int64_t first = g.first_run * a_.columns() + columns.first_column;
        folder_.fold_partials(
            folder_.fold,
            {partials_ + first * folder_.state_item, g.runs(), a_.columns(), g.entries.size()},
            a_.table + a_.slots.at(g.slot)[0], columns);
      }
    });
  }

  context& c_;
  const addressing& a_;
  run_folder folder_;
  strips strips_;
  byte* partials_ = nullptr;
};

}  // namespace idx::detail::host
