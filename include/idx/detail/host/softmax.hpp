// The host's softmax: group by group, so that a row comes from memory once and not in four passes.
//
// Short groups are finished a tile at a time. A long one is swept three times, by the task in whose
// share it begins while it is in that core's cache, or by all lanes if it is more than a share.
#pragma once

#include "listed_groups.hpp"
#include "run_kernels.hpp"
#include "softmax_tile.hpp"

namespace idx::detail::host {

template <class T, softmax_kind Kind, int64_t Lanes>
class softmax_by_tiles {
  using tile = softmax_tile<T, Kind, Lanes>;
  using summary = typename tile::summary;
  using wide = accumulator_t<T>;

 public:
  softmax_by_tiles(context& c, const softmax_job<T, Kind>& job)
      : c_{c},
        job_{job},
        groups_{c, job.list, nullptr},
        runs_{c.scratch_for<summary>(groups_.long_ones().runs())} {}

  void run() const {
    const int64_t size = groups_.size();
    const int64_t tasks = c_.tasks_for(size, job_.columns * work_per_element);
    const int64_t longest_alone = greater(divide_up(size, tasks), run_length);
    c_.parallel(tasks,
                [&](int64_t task) { finish_share(share(size, tasks, task), longest_alone); });
    const long_groups& long_ones = groups_.long_ones();
    for (int64_t window = 0; window < long_ones.windows(); ++window) {
      const long_group& g = long_ones.in_window(window);
      if (g.entries.size() > longest_alone) finish_long(g, true);
    }
  }

 private:
  static constexpr int64_t work_per_element = 24;

  // The last strip steps back to end with the row.
  template <class Body>
  void for_each_strip(const Body& body) const {
    for_each_vector<Lanes, 0>(job_.columns, [&](int64_t /*v*/, int64_t column) { body(column); });
  }

  [[IDX_OUT_OF_LINE]] void process(const place_span& span, int64_t column, sweep what,
                                   summary& known) const {
    dispatch(c_.level, [job = job_, &span, column, what, &known](any_isa)
                           IDX_MELT { tile::process(job, span, column, what, known); });
  }

  // Finishes the groups that begin in `part`.
  void finish_share(range part, int64_t longest) const {
    place_span span;
    std::fill_n(span.group_of, place_span::most, 0);
    const auto flush = [&] {
      if (span.groups == 0) return;
      span.group_of[0] = 0;
      std::partial_sum(span.group_of, span.group_of + span.places.size(), span.group_of);
      span.list_rows(c_.level, job_.list, job_.columns * size_of<T>);
      summary unused{};
      for_each_strip([&](int64_t column) { process(span, column, sweep::whole, unused); });
      std::fill_n(span.group_of, span.places.size(), 0);
      span.groups = 0;
    };
    const int64_t first_place = groups_.first_place();
    groups_.for_each_group(part, [&](const group g) IDX_MELT {
      if (g.entries.begin < part.begin) return;
      if (g.entries.size() > run_length) {
        flush();
        if (g.entries.size() > longest) return;
        return finish_long(groups_.long_ones().in_window(g.entries.begin / run_length), false);
      }
      const range places{first_place + g.entries.begin, first_place + g.entries.end};
      span.places = {span.groups == 0 ? places.begin : span.places.begin, places.end};
      span.group_of[places.begin - span.places.begin] = 1;
      span.ends[span.groups] = static_cast<int32_t>(span.places.size());
      span.slots[span.groups++] = g.slot;
      if (span.places.size() >= place_span::most - run_length) flush();
    });
    flush();
  }

  void finish_long(const long_group& g, bool with_all_lanes) const {
    summary* const runs = runs_ + g.first_run;
    for_each_strip([&](int64_t column) {
      summary whole{};
      const auto sweep_runs = [&](sweep what, int64_t count) {
        const auto sweep_part = [&](range part) {
          place_span span;
          span.groups = 1;
          span.slots[0] = g.slot;
          std::fill_n(span.group_of, run_length, 0);
          for (int64_t r = part.begin; r < part.end; ++r) {
            const int64_t begin = g.entries.begin + r * run_length;
            span.places = {groups_.first_place() + begin,
                           groups_.first_place() + lesser(begin + run_length, g.entries.end)};
            span.ends[0] = static_cast<int32_t>(span.places.size());
            span.list_rows(c_.level, job_.list, job_.columns * size_of<T>);
            process(span, column, what, runs[r] = whole);
          }
        };
        with_all_lanes ? c_.split(count, run_length * Lanes * work_per_element, sweep_part)
                       : sweep_part({0, count});
      };
      sweep_runs(sweep::top, g.runs());
      for (const summary* run = runs; run < runs + g.runs(); ++run) {
        for (int64_t i = 0; i < Lanes; ++i) whole.top[i] = greater(whole.top[i], run->top[i]);
      }
      sweep_runs(sweep::total, g.runs());
      const auto sum = fold_of_totals<wide>();
      fold_partials<decltype(fold_of_totals<wide>())>(
          &sum, {reinterpret_cast<byte*>(runs->total), g.runs(), 2 * Lanes, g.entries.size()},
          reinterpret_cast<byte*>(whole.total), {0, 0, sizeof(wide), sizeof(wide), Lanes, 0});
      sweep_runs(sweep::write, Kind == softmax_kind::logsumexp ? 1 : g.runs());
    });
  }

  context& c_;
  softmax_job<T, Kind> job_;
  listed_groups groups_;
  summary* runs_;  // of the long groups
};

// The rows of the output that no group writes.
template <class T, softmax_kind Kind>
void fill_unreached(const context& c, const softmax_job<T, Kind>& job) {
  constexpr bool by_group = Kind == softmax_kind::logsumexp;
  const group_list& list = job.list;
  if (!by_group && list.offsets[list.groups] - list.offsets[0] == list.size) return;
  c.split(by_group ? list.groups : list.size, 4 + job.columns, [&](range part) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      if (by_group ? list.offsets[row] != list.offsets[row + 1] : list.slots[row] >= 0) continue;
      for (int64_t j = 0; j < job.columns; ++j) {
        store(job.out + (row * job.columns + j) * size_of<T>, job.fill);
      }
    }
  });
}

template <class T, softmax_kind Kind>
void run_softmax(context& c, const softmax_job<T, Kind>& job) {
  if (job.columns >= 8) {
    softmax_by_tiles<T, Kind, 8>{c, job}.run();
  } else if (job.columns >= 4) {
    softmax_by_tiles<T, Kind, 4>{c, job}.run();
  } else {
    softmax_by_tiles<T, Kind, 1>{c, job}.run();
  }
  fill_unreached(c, job);
}

}  // namespace idx::detail::host
