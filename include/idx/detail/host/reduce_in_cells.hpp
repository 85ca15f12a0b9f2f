// The reduction for many elements into few enough slots: each owner accumulates in a cell for each
// of its slots, one column at a time, and writes the destination at the end.
#pragma once

#include "cell_kernels.hpp"
#include "owners.hpp"

namespace idx::detail::host {

class cell_reduction {
 public:
  cell_reduction(context& c, const addressing& a, const cell_folder& folder)
      : cell_reduction{c, a, folder, c.lanes_for(a.positions.size * a.columns(), work_per_index)} {}

  void run() {
    const int64_t tasks = teams_ * owners_.size();
    auto* spaces = c_.scratch_for<workspace>(tasks);
    allocate(spaces, tasks);
    if (!owners_.sees_all()) run_check(c_, a_);
    c_.parallel(tasks, [&](int64_t task) {
      const int64_t owner = teams_ > 1 ? 0 : task;
      const range own = share(a_.columns(), teams_, teams_ > 1 ? task : 0);
      for (int64_t column = own.begin; column < own.end; ++column) {
        const offsets<2> inner = a_.inner.at(column % a_.inner.size);
        const offsets<2> outer = a_.outer.at(column / a_.inner.size);
        reduce_column(owner, spaces[task], a_.table + inner[0] + outer[0], inner[1] + outer[1]);
      }
    });
  }

 private:
  static constexpr int64_t buffer_bytes = block_size * cell_folder::largest_item;

  struct workspace : cells {
    int64_t* counts;  // for each slot, if the fold needs them
  };

  cell_reduction(context& c, const addressing& a, const cell_folder& folder, int64_t lanes)
      : c_{c},
        a_{a},
        folder_{folder},
        teams_{fills_lanes(a.outer.size, lanes) ? lanes : 1},
        owners_{c, a, folder.source_item, teams_ > 1 ? 1 : lanes, false} {}

  // A spilling slot adds its last, unfinished run to the list too.
  [[nodiscard]] int64_t spill_capacity(int64_t owner) const {
    return round_up(2 * (owners_.most_contributions(owner) / run_length), 16);
  }

  // Cells are numbered by slot, with a gap between tasks that keeps them off each other's lines.
  void allocate(workspace* spaces, int64_t tasks) const {
    constexpr int64_t gap = 4 * cache_line;
    const int64_t item = folder_.state_item;
    const int64_t pitch = teams_ > 1 ? a_.slots.size + gap : gap;
    const int64_t size = a_.slots.size + (tasks - 1) * pitch;
    int64_t spills = 0;
    for (int64_t task = 0; task < tasks; ++task) spills += spill_capacity(teams_ > 1 ? 0 : task);
    auto* states = c_.scratch_for<byte>(size, item);
    auto* lengths = c_.scratch_for<uint8_t>(size);
    auto* counts = folder_.needs_count ? c_.scratch_for<int64_t>(size) : nullptr;
    auto* spilled_slots = c_.scratch_for<int64_t>(spills);
    auto* spilled_states = c_.scratch_for<byte>(spills, item);
    for (int64_t task = 0, spill = 0; task < tasks; ++task) {
      const int64_t owner = teams_ > 1 ? 0 : task;
      const int64_t live_slots = lesser(owners_.slots_of(owner).size(), a_.batch_slots);
      spaces[task] = {
          {states + task * pitch * item, lengths + task * pitch, spilled_slots + spill,
           spilled_states + spill * item, 0, prefetch_distance(live_slots * (item + 1), item)},
          counts != nullptr ? counts + task * pitch : nullptr};
      spill += spill_capacity(owner);
    }
  }

  void reduce_column(int64_t owner, workspace space, byte* table, int64_t in_dense) const {
    const range own = owners_.slots_of(owner);
    seed(space, table, own);
    owners_.feed(owner, [&](const contributions& block) {
      alignas(cache_line) byte sources[buffer_bytes];
      alignas(cache_line) byte states[buffer_bytes];
      const byte* amounts =
          contiguous(block.source + in_dense, block.size, folder_.source_item, sources);
      if (folder_.take != nullptr) {
        folder_.take(folder_.fold, c_.level, states, amounts, block.size);
        amounts = states;
      }
      folder_.accumulate(folder_.rule, space, block.slots, amounts, block.size);
    });
    if (space.counts != nullptr) {
      std::copy(space.lengths + own.begin, space.lengths + own.end, space.counts + own.begin);
      for (int64_t i = 0; i < space.spilled; ++i)
        space.counts[space.spilled_slots[i]] += run_length;
    }
    while (space.spilled > 0) fold_spills(space);
    settle(space, table, own);
  }

  // Calls `body(first slot, its element and the next ones, count)`.
  template <class Body>
  void for_each_stretch(byte* table, range own, const Body& body) const {
    for_each_line(a_.slots, own, [&](offsets<1> start, int64_t done, int64_t length) {
      const stepped line{table + start[0], a_.slots.stride(0)};
      for_each_block({0, length}, [&](range part) {
        body(own.begin + done + part.begin, stepped{line[part.begin], line.stride}, part.size());
      });
    });
  }

  void seed(const workspace& space, byte* table, range own) const {
    const stepped states{space.states, folder_.state_item};
    std::fill(space.lengths + own.begin, space.lengths + own.end, 0);
    if (!folder_.include_self) {
      return move_line({states[own.begin], states.stride}, {folder_.identity, 0}, own.size(),
                       states.stride);
    }
    for_each_stretch(table, own, [&](int64_t slot, stepped elements, int64_t count) {
      alignas(cache_line) byte values[buffer_bytes];
      folder_.seed(folder_.fold, c_.level, states[slot],
                   contiguous(elements, count, a_.item, values), count);
    });
  }

  // The runs' results are contributions in their turn, to the cells that they came from.
  void fold_spills(cells& space) const {
    const auto item = static_cast<size_t>(folder_.state_item);
    const stepped states{space.states, folder_.state_item};
    int64_t results = space.spilled;
    for (int64_t i = 0; i < space.spilled; ++i) {
      const int64_t slot = space.spilled_slots[i];
      if (std::exchange(space.lengths[slot], 0) == 0) continue;
      space.spilled_slots[results] = slot;
      std::memcpy(space.spilled_states + results++ * folder_.state_item, states[slot], item);
      std::memcpy(states[slot], folder_.identity, item);
    }
    space.spilled = 0;
    folder_.accumulate(folder_.rule, space, space.spilled_slots, space.spilled_states, results);
  }

  // By now a slot has been touched exactly if its last run is not empty.
  void settle(const workspace& space, byte* table, range own) const {
    for_each_stretch(table, own, [&](int64_t slot, stepped elements, int64_t count) {
      alignas(cache_line) byte values[buffer_bytes];
      folder_.finish(folder_.fold, c_.level, values, space.states + slot * folder_.state_item,
                     space.counts != nullptr ? space.counts + slot : nullptr, count);
      move_where(c_.level, elements, {values, a_.item},
                 {reinterpret_cast<byte*>(space.lengths + slot), 1}, count, a_.item);
    });
  }

  context& c_;
  const addressing& a_;
  const cell_folder& folder_;
  int64_t teams_;  // which each take some columns, and all slots
  owners owners_;
};

}  // namespace idx::detail::host
