// The table's rows for bincount, which adds integers.
#pragma once

#include "support/calls.hpp"

namespace test::calls {

inline std::vector<listed_call> bincounts() {
  constexpr auto values = &scene::values;
  return {
      {"bincount", values, CALL(s.keep(idx::bincount(e, s.values.view())))},
      {"bincount, with weights", values, CALL(s.keep(idx::bincount(e, s.values.view(), s.line)))},
      {"bincount_into", values,
       CALL(s.keep(idx::bincount_into(e, s.integer_out(idx::dims(s.slots)), s.values.view())))},
      {"bincount_into, with weights", values,
       CALL(s.keep(idx::bincount_into(e, s.out(idx::dims(s.slots)), s.values.view(), s.line)))}};
}

inline const table_part counting{bincounts()};

}  // namespace test::calls
