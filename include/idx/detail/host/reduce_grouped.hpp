// The reduction that works for any fold: group by slot, then fold each run of each group.
//
// Tasks take equal shares of the entries, whatever the groups' lengths. A group of several runs
// leaves their results in scratch, and is finished afterwards; if they would take too much room,
// the columns go in several passes.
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
  grouped_reduction(context& c, const row_geometry& a, const run_folder& folder)
      : c_{c},
        a_{a},
        folder_{folder},
        strips_{a, greater(strip_state_bytes / folder.state_item, 1)} {}

  // `Groups` is `grouping`, or `listed_groups`.
  template <class Groups>
  [[IDX_OUT_OF_LINE]] void fold_groups(const Groups& groups) {
    if (groups.size() == 0) return;
    const long_groups& long_ones = groups.long_ones();
    const int64_t together =
        long_ones.runs() > 0
            ? make_room_for_partials(long_ones.runs(), groups.allowance(), groups.leftover())
            : strips_.size();
    for_each_block(
        {0, strips_.size()},
        [&](range pass) {
          first_column_ = strips_[pass.begin].first_column;
          for_each_tile(groups.size(), pass,
                        [&](range part, range own) { fold_tile(groups, part, own); });
          if (long_ones.runs() > 0) finish_long_groups(long_ones, pass);
        },
        together);
  }

 private:
  struct batch {  // NOLINT(*-member-init)
    static constexpr int64_t most_runs = 256;
    static constexpr int64_t enough_rows = 1024;
    static constexpr int64_t most_rows = enough_rows + run_length + run_list::lookahead;
    int64_t size = 0;
    run runs[most_runs + run_list::lookahead];
    int32_t numbers[most_rows];
    int64_t offsets[most_rows];
  };

  [[nodiscard]] int64_t strip_work() const {
    return strips_.widest() * greater(a_.item, 4) + 3 * work_per_index;
  }

  // The runs' results may take the allowance, or as much as the destination's states would.
  // Returns how many strips fit there at a time.
  [[IDX_OUT_OF_LINE]] int64_t make_room_for_partials(int64_t runs, int64_t allowance,
                                                     std::span<byte> leftover) {
    const int64_t column_bytes = runs * folder_.state_item;
    const int64_t as_destination = a_.slots.size * a_.columns() / runs;
    pitch_ =
        std::clamp(greater(allowance / column_bytes, as_destination), int64_t{1}, a_.columns());
    partials_ = pitch_ * column_bytes <= std::ssize(leftover)
                    ? leftover.data()
                    : c_.scratch_for<byte>(pitch_, column_bytes);
    if (pitch_ == a_.columns()) return strips_.size();
    strips_ = strips{a_, lesser(strips_.widest(), pitch_)};
    return pitch_ / strips_.widest();
  }

  // A strip, with its columns counted from the first that has partial results now.
  [[nodiscard]] strip strip_in_pass(int64_t i) const {
    strip columns = strips_[i];
    columns.first_column -= first_column_;
    return columns;
  }

  // Calls `body(rows, strips)`. Strips are shared out only where the rows are too few.
  void for_each_tile(int64_t rows, range pass, function_ref<range, range> body) const {
    const int64_t tasks = c_.tasks_for(rows * pass.size(), strip_work());
    const int64_t teams = lesser(pass.size(), divide_up(tasks * run_length, rows));
    const int64_t parts = tasks == 1 ? 1 : lesser(divide_up(tasks, teams), rows);
    const int64_t used_teams = lesser(teams, tasks);
    c_.parallel(used_teams * parts, [&](int64_t task) {
      const range own = share(pass.size(), used_teams, task / parts);
      body(share(rows, parts, task % parts), {pass.begin + own.begin, pass.begin + own.end});
    });
  }

  // Folds the runs that begin in `part`.
  template <class Groups>
  [[IDX_TIGHT_LOOP]] void fold_tile(const Groups& groups, range part, range own) const {
    batch pending;
    range waiting{0, 0};  // the entries in the batch
    int64_t runs = 0;
    const auto send = [&] {
      pending.size = std::exchange(runs, 0);
      flush(pending, list_sources(groups, waiting, pending), groups.first_place() + waiting.begin,
            own);
    };
    const auto add = [&](range entries, int64_t target, int64_t partial, bool is_first) IDX_MELT {
      waiting = {runs == 0 ? entries.begin : waiting.begin, entries.end};
      pending.runs[runs++] = {target, partial, static_cast<int32_t>(entries.size()), is_first};
      if (runs == batch::most_runs || waiting.size() >= batch::enough_rows) send();
    };
    const int64_t stride = a_.slots.stride(0);
    const bool is_line = a_.slots.rank == 1;
    groups.for_each_group(part, [&](const group g) IDX_MELT {
      const int64_t target = is_line ? g.slot * stride : offset_among_lines(a_.slots, g.slot);
      if (g.entries.size() <= run_length) {
        if (g.entries.begin >= part.begin) add(g.entries, target, -1, true);
        return;
      }
      const int64_t first_run =
          groups.long_ones().in_window(g.entries.begin / run_length).first_run;
      int64_t number = divide_up(greater(part.begin - g.entries.begin, 0), run_length);
      for (int64_t begin = g.entries.begin + number * run_length;
           begin < lesser(g.entries.end, part.end); begin += run_length, ++number) {
        add({begin, lesser(begin + run_length, g.entries.end)}, target, first_run + number,
            number == 0);
      }
    });
    if (runs > 0) send();
  }

  template <class Groups>
  [[IDX_OUT_OF_LINE]] row_list list_sources(const Groups& groups, range entries,
                                            batch& spare) const {
    const int64_t wanted = entries.size() + run_list::lookahead;
    const int64_t count = lesser(wanted, groups.size() - entries.begin);
    if (a_.positions.rank > 1 || a_.positions.size > INT32_MAX) {
      for (int64_t i = 0; i < count; ++i) {
        spare.offsets[i] = a_.positions.at(groups.position(entries.begin + i))[0];
      }
      std::fill(spare.offsets + count, spare.offsets + wanted, spare.offsets[0]);
      return {nullptr, 0, spare.offsets};
    }
    if constexpr (requires { groups.positions(); }) {
      if (groups.positions() != nullptr && count == wanted) {
        return {groups.positions() + entries.begin, a_.positions.stride(0), nullptr};
      }
    }
    groups.list_positions(entries.begin, count, spare.numbers);
    std::fill(spare.numbers + count, spare.numbers + wanted, spare.numbers[0]);
    return {spare.numbers, a_.positions.stride(0), nullptr};
  }

  [[IDX_OUT_OF_LINE]] void flush(batch& pending, const row_list& sources, int64_t first_place,
                                 range own) const {
    std::fill_n(pending.runs + pending.size, run_list::lookahead, pending.runs[pending.size - 1]);
    const run_list list{pending.runs, pending.size, sources, a_.table,
                        a_.dense,     partials_,    pitch_,  first_place};
    for (int64_t i = own.begin; i < own.end; ++i) {
      folder_.fold_runs(folder_.fold, c_.level, list, strip_in_pass(i));
    }
  }

  void finish_long_groups(const long_groups& groups, range pass) const {
    const int64_t work = strips_.widest() * work_per_index;
    c_.split(groups.windows() * pass.size(), work, [&](range part) {
      for (int64_t i = part.begin; i < part.end; ++i) {
        const long_group& g = groups.in_window(i % groups.windows());
        if (g.runs() == 0) continue;
        const strip columns = strip_in_pass(pass.begin + i / groups.windows());
        const int64_t first = g.first_run * pitch_ + columns.first_column;
        folder_.fold_partials(
            folder_.fold,
            {partials_ + first * folder_.state_item, g.runs(), pitch_, g.entries.size()},
            a_.table + offset_among_lines(a_.slots, g.slot), columns);
      }
    });
  }

  context& c_;
  const row_geometry& a_;
  run_folder folder_;
  strips strips_;
  byte* partials_ = nullptr;
  int64_t pitch_ = 0;  // the columns in a row of them
  int64_t first_column_ = 0;
};

}  // namespace idx::detail::host
