// The accumulators of a reduction that reads its contributions in order.
#pragma once

#include "fold_traits.hpp"
#include "movers.hpp"

namespace idx::detail::host {

// For each slot, a row of states for its current run, and that run's length. A run that fills up
// moves to the end of the spill list, and leaves the identity behind.
struct cells {
  byte* states;
  uint8_t* lengths;
  int64_t* spilled_slots;
  byte* spilled_states;
  int64_t spilled;
  int64_t width;
  int64_t item;
  const byte* identity;
  int64_t ahead;                // the prefetch distance for single elements
  bool far;                     // whether to prefetch rows
  bool needs_runs;              // or else a length need only tell that its slot has been touched
  range own;                    // slots that are this task's alone, and all that it is given
  uint64_t limit = UINT64_MAX;  // for the slots of single elements
  bool has_met_stray = false;   // a slot past the limit, which was passed over
  int64_t base = 0;             // which the slots being added count from
  // In a relay, each slot has its own place in the list, and its head spills one by one.
  int64_t* next_item = nullptr;
  uint8_t* head_left = nullptr;

  [[nodiscard]] stepped rows() const { return {states, width * item}; }

  // How many slots from `base` on can get contributions, if they are all the task's own; else 0.
  [[nodiscard]] int64_t slots_in_reach() const {
    return own.holds(base)
               ? static_cast<int64_t>(lesser(limit, static_cast<uint64_t>(own.end - base)))
               : 0;
  }

  [[IDX_OUT_OF_LINE]] void clear(int64_t slot) const {
    if (width > 1) return stage_items({rows()[slot], item}, stepped{identity, 0}, width, item);
    any_mover{item}(rows()[slot], identity);
  }

  [[IDX_OUT_OF_LINE]] void move_out(int64_t slot, byte* to) const {
    any_mover{width * item}(to, rows()[slot]);
    clear(slot);
  }

  [[IDX_OUT_OF_LINE]] void spill(int64_t relative_slot) {
    const int64_t slot = base + relative_slot;
    if (next_item == nullptr) {
      spilled_slots[spilled] = slot;
      return move_out(slot, spilled_states + spilled++ * width * item);
    }
    move_out(slot, spilled_states + next_item[slot]++ * width * item);
    const uint8_t left = head_left[slot];
    head_left[slot] = static_cast<uint8_t>(left - (left > 0 ? 1 : 0));
    lengths[slot] = left > 1 ? run_length - 1 : 0;
  }
};

}  // namespace idx::detail::host
