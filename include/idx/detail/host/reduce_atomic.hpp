// Reduction in any order, by compare-and-swap: threads share every slot, and nothing is sorted.
#pragma once

#include "../tally.hpp"
#include "owners.hpp"

namespace idx::detail::host {

// An element that could be swapped as one word, but is not aligned as one, is left to the others.
template <class Fold>
bool can_reduce_atomically(const tally<Fold>& rules, const addressing& a) {
  return rules.is_direct_for(a) || !rules.fold.include_self || rules.needs_counts() ||
         !tally<Fold>::can_be_direct;
}

template <class Fold>
void reduce_atomically(context& c, const addressing& a, const tally<Fold>& rules) {
  using source = typename Fold::source;
  using cell = typename tally<Fold>::cell;
  const bool direct = rules.is_direct_for(a);
  const int64_t columns = a.columns();
  const int64_t slots = direct ? 0 : a.slots.size;
  cell* cells = c.scratch_for<cell>(slots, columns);
  auto* counts = c.scratch_for<atomic_word<8>>(slots);
  c.split(slots, columns * size_of<cell>, [&](range part) {
    std::fill(cells + part.begin * columns, cells + part.end * columns, tally<Fold>::blank());
    std::fill(counts + part.begin, counts + part.end, 0);
  });

  survey index{c, a};
  feed_in_place(
      c, a, index, sizeof(source), delivery::any_way,
      [&](const contributions& block, const strip& s) {
        for (int64_t i = 0; i < block.size; ++i) {
          const int64_t slot = block.base + block.slots[i];
          if (!direct && s.first_column == 0) atomic_add<atomic_word<8>>(counts + slot, 1);
          byte* row = a.table + a.slots.at(slot)[0] + s.in_table;
          for (int64_t j = 0; j < s.width; ++j) {
            const auto amount =
                rules.fold.take(load<source>(block.source[i] + s.in_dense + j * s.dense_step));
            direct ? rules.add_to_element(row + j * s.table_step, amount)
                   : rules.add_to_cell(cells + slot * columns + s.first_column + j, amount);
          }
        }
      });

  const strips all{a, widest_to_move(a.item)};
  c.split(slots * all.size(), all.widest() * work_per_index, [&](range part) {
    for (int64_t i = part.begin; i < part.end; ++i) {
      const int64_t slot = i % slots;
      const strip s = all[i / slots];
      byte* row = a.table + a.slots.at(slot)[0] + s.in_table;
      for (int64_t j = 0; j < s.width; ++j) {
        rules.settle(row + j * s.table_step, cells[slot * columns + s.first_column + j],
                     static_cast<int64_t>(counts[slot]));
      }
    }
  });
}

}  // namespace idx::detail::host
