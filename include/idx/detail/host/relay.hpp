// Shares one owner's contributions among threads, in the contract's order.
//
// They are cut into legs. A count tells each leg where every slot's runs begin, so it can fold
// them in cells of its own. What comes before a slot's first run, its head, belongs to a run of an
// earlier leg: it is set aside, and joined to that run at the end.
#pragma once

#include <span>

#include "cell_kernels.hpp"
#include "owners.hpp"

namespace idx::detail::host {

class relay {
 public:
  // Whether the heads are too few to matter, in time or in scratch.
  static bool has_few_heads(int64_t contributions, int64_t slots, int64_t row_bytes, int64_t legs) {
    return slots <= 8 * contributions / (legs * run_length * greater(row_bytes, 16));
  }

  // Less than two if a relay would not pay. Heads of one word may be many: they still fit in the
  // scratch that a dealing leaves.
  static int64_t legs_for(int64_t contributions, int64_t slots, int64_t row_bytes, int64_t lanes) {
    const int64_t legs = lesser(lanes, contributions / (16 * greater(slots, 1)));
    return legs < 2 || row_bytes <= 4 || has_few_heads(contributions, slots, row_bytes, legs) ? legs
                                                                                              : 0;
  }

  relay(context& c, const cell_folder& folder, const owners& team, int64_t owner, int64_t legs,
        const cells& total)
      : c_{c},
        folder_{folder},
        team_{team},
        owner_{owner},
        slots_{team.slots_of(owner)},
        contributions_{team.most_contributions(owner)},
        total_{total},
        legs_{c.scratch_for<cells>(legs), static_cast<size_t>(legs)} {
    const int64_t row = total.rows().stride;
    const int64_t longest = divide_up(contributions_, legs);
    const int64_t items = lesser(longest, slots_.size() * run_length + longest / run_length);
    const int64_t states_at = slots_.size() * size_of<int64_t>;
    const int64_t lengths_at = states_at + slots_.size() * row;
    const int64_t items_at = round_up(lengths_at + 3 * slots_.size(), cache_line);
    const int64_t bytes = round_up(items_at + items * row + prefetcher_reach, cache_line);
    byte* memory = c.scratch_for<byte>(legs, bytes);
    for (cells& leg : legs_) {
      leg = total;
      leg.needs_runs = true;
      leg.own = {0, slots_.size()};
      leg.next_item = reinterpret_cast<int64_t*>(memory);
      leg.states = memory + states_at;
      leg.lengths = reinterpret_cast<uint8_t*>(memory + lengths_at);
      leg.head_left = leg.lengths + slots_.size();
      leg.spilled_states = memory + items_at;
      memory += bytes;
    }
  }

  // `add(cells, block)` accumulates into cells that begin with the owner's first slot, and `checks`
  // if it takes unchecked slots. The total's cells must hold their seeds, and are left with the
  // whole results. `counts` may be null.
  void run(function_ref<cells&, const contributions&> add, bool checks, int64_t* counts) const {
    const auto legs = std::ssize(legs_);
    c_.parallel(legs, [&](int64_t leg) { count(leg); });
    c_.split(slots_.size(), legs * 2 * work_per_index, [&](range part) {
      for (int64_t slot = part.begin; slot < part.end; ++slot) plan(slot, counts);
    });
    c_.parallel(legs, [&](int64_t leg) { fold_leg(leg, add, checks); });

    const int64_t tasks = lesser(legs, slots_.size());
    const int64_t room = 2 * ((contributions_ / run_length + slots_.size()) / run_length);
    auto* spilled_slots = c_.scratch_for<int64_t>(tasks, room);
    auto* spilled_states = c_.scratch_for<byte>(tasks * room, total_.rows().stride);
    c_.parallel(tasks, [&](int64_t task) IDX_MELT {
      cells total = total_;
      total.own = {};
      total.spilled_slots = spilled_slots + task * room;
      total.spilled_states = spilled_states + task * room * total.rows().stride;
      // Neighbouring slots tend to be alike, so tasks take turns with small stretches of them.
      const int64_t stretch = divide_up(slots_.size(), tasks * 32);
      for (int64_t first = task * stretch; first < slots_.size(); first += tasks * stretch) {
        for (int64_t slot = first; slot < lesser(first + stretch, slots_.size()); ++slot) {
          finish(slot, total);
        }
      }
      folder_.fold_spills(c_.level, total);
    });
  }

 private:
  // Below, a slot counts from the owner's first.

  [[nodiscard]] uint8_t& head_of(const cells& leg, int64_t slot) const {
    return leg.head_left[slots_.size() + slot];
  }

  void feed(int64_t leg, contribution_sink sink, bool checks = false) const {
    team_.feed(owner_, share(contributions_, std::ssize(legs_), leg), sink, checks);
  }

  void count(int64_t leg) const {
    int64_t* const counts = legs_[static_cast<size_t>(leg)].next_item;
    std::fill_n(counts, slots_.size(), 0);
    feed(leg, [&](const contributions& block) {
      int64_t* const own = counts + (block.base - slots_.begin);
      for_each_slot(block, [own](int64_t /*i*/, int64_t slot) IDX_MELT { ++own[slot]; });
    });
  }

  // Turns each leg's count into its number of items: one for each of its head, and for each run.
  void plan(int64_t slot, int64_t* counts) const {
    int64_t before = 0;
    for (const cells& leg : legs_) {
      const int64_t own = leg.next_item[slot];
      const int64_t head = lesser(-before & (run_length - 1), own);
      leg.next_item[slot] = head + divide_up(own - head, run_length);
      leg.head_left[slot] = head_of(leg, slot) = static_cast<uint8_t>(head);
      leg.lengths[slot] = head > 0 ? run_length - 1 : 0;
      if (own > 0 && before == 0) {
        total_.move_out(slots_.begin + slot, leg.rows()[slot]);
      } else if (own > 0) {
        leg.clear(slot);
      }
      before += own;
    }
    if (counts != nullptr) counts[slots_.begin + slot] = before;
  }

  void fold_leg(int64_t number, function_ref<cells&, const contributions&> add, bool checks) const {
    cells leg = legs_[static_cast<size_t>(number)];
    std::exclusive_scan(leg.next_item, leg.next_item + slots_.size(), leg.next_item, int64_t{0});
    feed(number, [&](const contributions& block) { add(leg, block); }, checks);
    leg.base = 0;
    for (int64_t slot = 0; slot < slots_.size(); ++slot) {
      if (leg.lengths[slot] != 0) leg.spill(slot);
    }
  }

  // Joins rows of states to the cell at `into.base`.
  [[IDX_OUT_OF_LINE]] void join(cells& into, const cells& leg, range items) const {
    static constexpr int64_t same_slot[block_size] = {};
    const stepped rows{leg.spilled_states, leg.rows().stride};
    for_each_block(items, [&](range part) {
      folder_.accumulate(folder_.rule, c_.level, into, same_slot,
                         stepped{rows[part.begin], rows.stride}, part.size());
    });
  }

  void finish(int64_t slot, cells& total) const {
    const auto items_of = [slot](const cells& leg) {
      return range{slot > 0 ? leg.next_item[slot - 1] : 0, leg.next_item[slot]};
    };
    uint8_t length = 0;
    cells last_run = total;
    last_run.base = 0;
    last_run.lengths = &length;
    for (const cells& leg : legs_) {
      const range items = items_of(leg);
      const int64_t first_run = items.begin + head_of(leg, slot);
      length = 0;
      join(last_run, leg, {items.begin, first_run});
      if (first_run < items.end)
        last_run.states = leg.spilled_states + (items.end - 1) * leg.rows().stride;
    }
    total.base = slots_.begin + slot;
    for (const cells& leg : legs_) {
      join(total, leg, {items_of(leg).begin + head_of(leg, slot), items_of(leg).end});
    }
  }

  context& c_;
  const cell_folder& folder_;
  const owners& team_;
  int64_t owner_;
  range slots_;
  int64_t contributions_;
  cells total_;
  std::span<cells> legs_;
};

}  // namespace idx::detail::host
