// The reduction for many contributions to few enough elements. Each owner reads the source in
// order, accumulates in a cell for each of its elements, and writes the destination at the end.
#pragma once

#include "relay.hpp"

namespace idx::detail::host {

class cell_reduction {
 public:
  // With `in_table`, the destination's own rows are the cells.
  cell_reduction(context& c, const addressing& a, survey& index, const cell_folder& folder,
                 bool any_order, bool in_table)
      : c_{c},
        a_{a},
        index_{index},
        folder_{folder},
        strips_{a, block_size},
        lanes_{lanes_for(c, a)},
        teams_{fills_lanes(a.outer.size, lanes_) ? lesser(lanes_, strips_.size()) : 1},
        any_order_{any_order},
        in_table_{in_table},
        shares_slots_{!in_table && lanes_ > 1 && strips_.size() == 1},
        merges_{any_order && shares_slots_ &&
                a.slots.size * lanes_ * merge_cost <= a.positions.size / lanes_},
        owners_{c, a, index, folder.source_item, teams_ > 1 || relays_all() ? 1 : lanes_, merges_} {
  }

  [[IDX_OUT_OF_LINE]] static int64_t lanes_for(const context& c, const addressing& a) {
    return c.lanes_for(a.positions.size * a.outer.size, work_per_index + a.inner.size * a.item);
  }

  // Only with `AnyOrder` can there be a merge to compile.
  template <bool AnyOrder>
  void run() {
    const int64_t tasks = teams_ * owners_.size();
    auto* spaces = c_.scratch_for<workspace>(tasks);
    const bool relays = has_relay();
    const int64_t rooms = relays ? tasks : rooms_for(tasks);
    allocate(spaces, tasks, rooms);
    if constexpr (AnyOrder) {
      if (merges_) return reduce_and_merge(spaces, tasks);
    }
    // A lone owner has read every index before it writes.
    const bool is_safe = index_.has_checked() || (owners_.size() == 1 && !in_table_);
    if (relays || (!is_safe && !in_table_ && strips_.size() == 1)) {
      return reduce_then_settle(spaces, tasks);
    }
    if (!is_safe) index_.check();
    c_.parallel(rooms, [&](int64_t room) {
      for (int64_t task = room; task < tasks; task += rooms) {
        const range own = share(strips_.size(), teams_, teams_ > 1 ? task : 0);
        for (int64_t i = own.begin; i < own.end; ++i) {
          reduce_strip(owner_of(task), spaces[task], strips_[i]);
        }
      }
    });
  }

 private:
  // Buffers hold `block_size` elements of any type.
  static constexpr int64_t buffer_bytes = block_size * cell_folder::largest_item;

  // Where order does not matter and slots are few, each lane takes a part of the input, into cells
  // of its own. The merge is serial, so each cell must stand for this many contributions a lane.
  static constexpr int64_t merge_cost = 8;

  struct workspace : cells {
    int64_t* counts;  // for each slot, if the fold needs them
    int64_t origin;   // the table's number for the cells' slot 0
  };

  [[nodiscard]] int64_t owner_of(int64_t task) const { return teams_ > 1 ? 0 : task; }

  [[nodiscard]] int64_t row_bytes() const { return strips_.widest() * folder_.state_item; }

  [[nodiscard]] bool has_many_lanes() const { return lanes_ > owners::most_that_filter; }

  // Few slots go to one owner, whose contributions all lanes share. Lanes that could filter instead
  // gain little, so their heads must be fewer still. For elements, two lanes would not repay the
  // count.
  [[nodiscard]] bool relays_all() const {
    return shares_slots_ && !merges_ && a_.batch_slots == a_.slots.size &&
           (lanes_ > 2 || a_.inner.size > 1) &&
           relay::has_few_heads(a_.positions.size / (has_many_lanes() ? 1 : 16), a_.slots.size,
                                row_bytes(), lanes_);
  }

  // An owner with the work of several lanes gets them.
  [[nodiscard, IDX_OUT_OF_LINE]] int64_t legs_of(int64_t owner) const {
    if (!shares_slots_ || merges_ || !(has_many_lanes() || relays_all())) return 0;
    const int64_t own = owners_.most_contributions(owner);
    if (own < a_.positions.size / lanes_ * 2) return 0;
    return relay::legs_for(own, owners_.slots_of(owner).size(), row_bytes(), lanes_);
  }

  [[nodiscard]] bool has_relay() const {
    int64_t owner = 0;
    while (owner < owners_.size() && legs_of(owner) < 2) ++owner;
    return owner < owners_.size();
  }

  // How many sets of cells the tasks need. Many buckets take turns with a few, which stay in cache.
  [[nodiscard]] int64_t rooms_for(int64_t tasks) const {
    const int64_t few = lanes_ * tasks_per_lane;
    const bool take_turns =
        tasks > 2 * few && owners_.slots_a_bucket() > 0 && !in_table_ && strips_.size() == 1;
    return take_turns ? few : tasks;
  }

  // A spilling slot adds its last, unfinished run to the list too.
  [[nodiscard]] int64_t spill_capacity(int64_t task) const {
    if (legs_of(owner_of(task)) > 1) return 0;
    const int64_t merged = merges_ && task == 0 ? a_.slots.size * lanes_ : 0;
    return 2 * ((owners_.most_contributions(owner_of(task)) + merged) / run_length);
  }

  // Cells are numbered by slot, with a gap between tasks that keeps them off each other's lines.
  [[IDX_OUT_OF_LINE]] void allocate(workspace* spaces, int64_t tasks, int64_t rooms) const {
    const bool take_turns = rooms < tasks;
    const int64_t gap = tasks > 1 && tasks <= lanes_ ? prefetcher_reach : 2 * cache_line;
    const int64_t row = row_bytes();
    const int64_t slots = take_turns ? owners_.slots_a_bucket() : a_.slots.size;
    const int64_t pitch = teams_ > 1 || merges_ || take_turns ? slots : 0;
    const int64_t size = slots + (rooms - 1) * pitch;
    int64_t spills = 0;
    for (int64_t task = 0; task < tasks; ++task) spills += spill_capacity(task);
    auto* states = c_.scratch_for<byte>(in_table_ ? 0 : size + divide_up(rooms * gap, row), row);
    auto* lengths = c_.scratch_for<uint8_t>(size + rooms * gap);
    auto* counts = folder_.needs_count ? c_.scratch_for<int64_t>(size) : nullptr;
    auto* spilled_slots = c_.scratch_for<int64_t>(spills);
    auto* spilled_states = c_.scratch_for<byte>(spills, row);
    for (int64_t task = 0, spill = 0; task < tasks; spill += spill_capacity(task++)) {
      const range own = owners_.slots_of(owner_of(task));
      const int64_t origin = take_turns ? own.begin : 0;
      const int64_t reach = lesser(own.size(), a_.batch_slots) * (row + 1);
      // A mark is only a store, whose misses Intel's cores take one by one. A count loads first.
      const bool counts_runs = !any_order_ || folder_.needs_count || reach > near_bytes;
      const int64_t rank = teams_ > 1 || take_turns ? task % rooms : owners_.rank_of(task);
      spaces[task] = {
          {in_table_ ? a_.table : states + rank * (pitch * row + gap),
           lengths + rank * (pitch + gap), spilled_slots + spill, spilled_states + spill * row, 0,
           strips_.widest(), folder_.state_item, folder_.identity, element_prefetch_distance(reach),
           has_far_rows(a_), counts_runs, range{own.begin - origin, own.end - origin}},
          counts != nullptr ? counts + rank * pitch : nullptr,
          origin};
    }
  }

  void reduce_strip(int64_t owner, workspace space, const strip& columns) const {
    // Narrower rows begin where the widest would, so as to stay within the owner's own cells.
    space.states += space.own.begin * (space.width - columns.width) * space.item;
    space.width = columns.width;
    seed(space, columns, folder_.include_self);
    fold(owner, space, columns);
    if (!in_table_) settle(space, columns);
  }

  // Nothing is written until every owner has read its indices, so they need no check beforehand.
  [[IDX_OUT_OF_LINE]] void reduce_then_settle(const workspace* spaces, int64_t tasks) const {
    const strip columns = strips_[0];
    c_.parallel(tasks, [&](int64_t task) {
      workspace own = spaces[task];
      seed(own, columns, folder_.include_self);
      if (legs_of(task) < 2) fold(task, own, columns);
    });
    for (int64_t task = 0; task < tasks; ++task) {
      if (legs_of(task) < 2) continue;
      relay{c_, folder_, owners_, task, legs_of(task), spaces[task]}.run(
          [&](cells& leg, const contributions& block) {
            accumulate(leg, spaces[task].own.begin, columns, block);
          },
          columns.width == 1, spaces[task].counts);
    }
    c_.parallel(tasks, [&](int64_t task) { settle(spaces[task], columns); });
  }

  void reduce_and_merge(workspace* spaces, int64_t tasks) const {
    const strip columns = strips_[0];
    c_.parallel(tasks, [&](int64_t task) {
      workspace own = spaces[task];
      seed(own, columns, folder_.include_self && task == 0);
      fold(task, own, columns);
    });
    workspace& total = spaces[0];
    for (const workspace* part = spaces + 1; part < spaces + tasks; ++part) {
      for (int64_t slot = 0; slot < a_.slots.size; ++slot) {
        if (part->lengths[slot] == 0) continue;
        if (total.counts != nullptr) total.counts[slot] += part->counts[slot];
        folder_.accumulate(folder_.rule, c_.level, total, &slot, stepped{part->rows()[slot], 0}, 1);
      }
    }
    folder_.fold_spills(c_.level, total);
    settle(total, columns);
  }

  // Leaves each slot's whole result in its cell.
  [[IDX_OUT_OF_LINE]] void fold(int64_t owner, workspace& space, const strip& columns) const {
    const range own = space.own;
    owners_.feed(
        owner, [&](const contributions& block) { accumulate(space, space.origin, columns, block); },
        columns.width == 1);
    if (space.has_met_stray) raise_first_fault(c_, a_);
    if (space.counts != nullptr) {
      std::copy(space.lengths + own.begin, space.lengths + own.end, space.counts + own.begin);
      for (int64_t i = 0; i < space.spilled; ++i)
        space.counts[space.spilled_slots[i]] += run_length;
    }
    folder_.fold_spills(c_.level, space);
  }

  [[IDX_OUT_OF_LINE]] void accumulate(cells& space, int64_t origin, const strip& columns,
                                      const contributions& block) const {
    const row_places source = in_dense(columns, block.source);
    const int64_t width = columns.width;
    space.base = block.base - origin;
    space.limit = block.limit;
    const bool is_ready = width > 1
                              ? source.step == space.item
                              : source.first.list == nullptr && source.first.stride == space.item;
    if (folder_.take == nullptr && is_ready) {
      return folder_.accumulate(folder_.rule, c_.level, space, block.slots, source.first,
                                block.size);
    }
    const auto add_rows = [&](range part) IDX_MELT {
      alignas(cache_line) byte sources[buffer_bytes];
      alignas(cache_line) byte states[buffer_bytes];
      const byte* amounts = contiguous({source.first.from(part.begin), source.step}, part.size(),
                                       width, folder_.source_item, sources);
      if (folder_.take != nullptr) {
        folder_.take(folder_.fold, c_.level, states, amounts, part.size() * width);
        amounts = states;
      }
      folder_.accumulate(folder_.rule, c_.level, space, block.slots + part.begin,
                         stepped{amounts, width * space.item}, part.size());
    };
    for_each_block({0, block.size}, add_rows,
                   buffer_bytes / (width * greater(space.item, folder_.source_item)));
  }

  // Calls `body(first slot, rows, count)` for as many rows at a time as a buffer holds.
  [[IDX_OUT_OF_LINE]] void for_each_stretch(
      const workspace& space, const strip& columns,
      function_ref<int64_t, const row_places&, int64_t> body) const {
    const range own = space.own;
    for_each_line(a_.slots, {space.origin + own.begin, space.origin + own.end},
                  [&](offsets<1> start, int64_t done, int64_t length) {
                    const places line = stepped{a_.table + start[0], a_.slots.stride(0)};
                    const auto visit = [&](range part) {
                      body(own.begin + done + part.begin, in_table(columns, line.from(part.begin)),
                           part.size());
                    };
                    for_each_block({0, length}, visit, block_size / columns.width);
                  });
  }

  [[IDX_OUT_OF_LINE]] void seed(const workspace& space, const strip& columns,
                                bool from_table) const {
    const range own = space.own;
    std::fill(space.lengths + own.begin, space.lengths + own.end, 0);
    if (in_table_) return;
    if (!from_table) {
      return stage_items({space.rows()[own.begin], space.item}, stepped{space.identity, 0},
                         own.size() * space.width, space.item);
    }
    for_each_stretch(
        space, columns, [&](int64_t slot, const row_places& rows, int64_t count) IDX_MELT {
          alignas(cache_line) byte values[buffer_bytes];
          byte* const states = space.rows()[slot];
          const byte* const old = contiguous(rows, count, space.width, a_.item, values);
          if (folder_.seed == nullptr) return long_mover{count * space.rows().stride}(states, old);
          folder_.seed(folder_.fold, c_.level, states, old, count * space.width);
        });
  }

  // By now a slot has been touched exactly if its last run is not empty.
  [[IDX_OUT_OF_LINE]] void settle(const workspace& space, const strip& columns) const {
    const int64_t width = space.width;
    for_each_stretch(
        space, columns, [&](int64_t slot, const row_places& rows, int64_t count) IDX_MELT {
          alignas(cache_line) byte values[buffer_bytes];
          int64_t spread[block_size];
          const int64_t* counts = space.counts != nullptr ? space.counts + slot : nullptr;
          if (counts != nullptr && width > 1) {
            for (int64_t i = 0; i < count; ++i) std::fill_n(spread + i * width, width, counts[i]);
            counts = spread;
          }
          folder_.finish(folder_.fold, c_.level, values, space.rows()[slot], counts, count * width);
          write_touched(rows, {values, width * a_.item},
                        reinterpret_cast<byte*>(space.lengths + slot), count);
        });
  }

  void write_touched(const row_places rows, const stepped values, const byte* touched,
                     int64_t count) const {
    const stepped to{rows.first.base, rows.first.stride};
    if (folder_.move_touched != nullptr && values.stride == a_.item && to.stride == a_.item &&
        count >= 64) {
      folder_.move_touched(c_.level, to.base, values, touched, count & -64);
      const int64_t last = count - 64;  // some are written twice
      if (count % 64 != 0) {
        folder_.move_touched(c_.level, to[last], {values[last], a_.item}, touched + last, 64);
      }
      return;
    }
    int64_t chosen[block_size];
    const int64_t found = list_chosen({touched, 1}, {0, count}, chosen);
    const any_mover move{rows.step == a_.item ? values.stride : a_.item};
    for (int64_t i = 0; i < found; ++i) {
      byte* element = to[chosen[i]];
      for (int64_t b = 0; b < values.stride; b += move.bytes, element += rows.step) {
        move(element, values[chosen[i]] + b);
      }
    }
  }

  context& c_;
  const addressing& a_;
  survey& index_;
  const cell_folder& folder_;
  strips strips_;
  int64_t lanes_;
  int64_t teams_;  // which each take some strips, and all slots
  bool any_order_;
  bool in_table_;
  bool shares_slots_;  // whether several lanes may work for one slot
  bool merges_;
  owners owners_;
};

}  // namespace idx::detail::host
