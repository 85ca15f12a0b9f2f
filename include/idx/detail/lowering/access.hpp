// Reading and writing through a selection: the step from lowering to the engines.
#pragma once

#include "lowering.hpp"
#include "stand_ins.hpp"

namespace idx::detail {

// An empty result reads no index, yet every index is checked.
template <class Call>
[[gnu::cold, IDX_OUT_OF_LINE]] void check_unused(Call& c, const selection& chosen) {
  for (subscript s : chosen.subscripts) {
    const tensor nowhere = repeated(chosen.table, s.index.tensor().shape);
    if (nowhere.size() == 0) continue;
    s.end = nowhere.rank();
    selection alone{nowhere};
    alone.subscripts.emplace_back(s);
    run_check(c, lowering{alone, nowhere, false}.result());
  }
}

template <class Call>
[[IDX_OUT_OF_LINE]] void read(Call& c, const selection& given, const tensor& fill) {
  const tensor out = c.result(given.table.shape);
  spare_selection spare;
  const selection& chosen = settled(c, given, spare);
  if (out.size() == 0) {
    check_unused(c, chosen);
  } else if (chosen.subscripts.empty()) {
    run_copy(c, copy_job{out, chosen.table});
  } else {
    run_gather(c, lowering{chosen, out, false}.result(), c.constant(fill));
  }
}

// Calls `engine` with the addressing, unless there is nothing to write. `values` has the
// selection's shape.
template <class Call, class Engine>
[[IDX_OUT_OF_LINE]] void write_with(Call& c, const selection& given, const tensor& values,
                                    Engine engine) {
  spare_selection spare;
  const selection& chosen = settled(c, given, spare);
  if (checked_size(c.operation, chosen.table.shape, 1) == 0) return check_unused(c, chosen);
  const lowering lowered{chosen, values, true};
  if (lowered.result().slots.size == 0) return run_check(c, lowered.result());
  engine(lowered.result());
}

}  // namespace idx::detail
