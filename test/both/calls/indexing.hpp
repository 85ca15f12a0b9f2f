// The table's rows for the operations that move values or add floats.
#pragma once

#include "support/calls.hpp"

namespace test::calls {

inline std::vector<listed_call> reads() {
  constexpr auto index = &scene::index;
  return {
      {"index_select", index, CALL(s.keep(idx::index_select(e, s.x, 0, s.index.view())))},
      {"index_select_into", index,
       CALL(idx::index_select_into(e, s.out({s.count, s.width}), s.x, 0, s.index.view()))},
      {"index_select_into, over its input", nullptr,
       CALL(idx::index_select_into(e, s.x, s.x, 0, s.order))},
      {"gather", index, CALL(s.keep(idx::gather(e, s.x, 0, s.grid_index)))},
      {"gather_into", index, CALL(idx::gather_into(e, s.out(s.grid), s.x, 0, s.grid_index))},
      {"take", index, CALL(s.keep(idx::take(e, s.x.column(0), s.grid_index)))},
      {"take_into", index, CALL(idx::take_into(e, s.out(s.grid), s.x.column(0), s.grid_index))},
      {"take_along_dim", index, CALL(s.keep(idx::take_along_dim(e, s.x, s.grid_index, 0)))},
      {"take_along_dim_into", index,
       CALL(idx::take_along_dim_into(e, s.out(s.grid), s.x, s.grid_index, 0))},
      {"index", index, CALL(s.keep(idx::index(e, s.x, idx::at(s.index.view()))))},
      {"index, by a second key", index,
       CALL(const idx::view<float> square{s.x.data(), {s.slots, s.slots}, {0, s.width}};
            s.keep(idx::index(e, square, idx::at(s.other.view(), s.index.view()))))},
      {"index, by a mask", nullptr, CALL(s.keep(idx::index(e, s.x, idx::at(s.mask))))},
      {"index_into", index,
       CALL(s.keep(idx::index_into(e, s.out({s.count, s.width}), s.x, idx::at(s.index.view()))))},
      {"index_into, by a mask", nullptr,
       CALL(s.keep(idx::index_into(e, s.out(idx::dims(s.x.size())), s.x, idx::at(s.mask))))}};
}

inline std::vector<listed_call> writes() {
  constexpr auto index = &scene::index;
  return {
      {"index_copy", index, CALL(idx::index_copy(e, s.x, 0, s.index.view(), s.rows))},
      {"index_copy, relaxed", index,
       CALL(idx::index_copy(e.relaxed(), s.x, 0, s.index.view(), s.rows))},
      {"index_copy, from its destination", nullptr, CALL(idx::index_copy(e, s.x, 0, s.order, s.x))},
      {"index_fill", index, CALL(idx::index_fill(e, s.x, 0, s.index.view(), 9))},
      {"index_add", index, CALL(idx::index_add(e, s.x, 0, s.index.view(), s.rows, {.alpha = 2}))},
      {"index_add, relaxed", index,
       CALL(idx::index_add(e.relaxed(), s.x, 0, s.index.view(), s.rows))},
      {"index_reduce", index,
       CALL(idx::index_reduce(e, s.x, 0, s.index.view(), s.rows, idx::mean))},
      {"index_reduce, relaxed and without self", index,
       CALL(idx::index_reduce(e.relaxed(), s.x, 0, s.index.view(), s.rows, idx::sum,
                              {.include_self = false}))},
      {"scatter", index, CALL(idx::scatter(e, s.x, 0, s.grid_index, s.grid_source))},
      {"scatter_add", index, CALL(idx::scatter_add(e, s.x, 0, s.grid_index, s.grid_source))},
      {"scatter_reduce", index,
       CALL(idx::scatter_reduce(e, s.x, 0, s.grid_index, s.grid_source, idx::sum,
                                {.include_self = false}))},
      {"put", index, CALL(idx::put(e, s.x.column(0), s.grid_index, s.line))},
      {"put, adding", index, CALL(idx::put(e, s.x.column(0), s.grid_index, 1, idx::sum))},
      {"put_along_dim", index, CALL(idx::put_along_dim(e, s.x, s.grid_index, s.grid_source, 0))},
      {"put_along_dim, adding", index,
       CALL(idx::put_along_dim(e, s.x, s.grid_index, s.grid_source, 0, idx::sum))},
      {"index_put", index, CALL(idx::index_put(e, s.x, idx::at(s.index.view(), 0), s.line))},
      {"index_put, adding", index,
       CALL(idx::index_put(e, s.x, idx::at(s.index.view()), s.rows, idx::sum))},
      {"index_put, by a mask", nullptr, CALL(idx::index_put(e, s.x, idx::at(s.mask), 9))},
      {"index_put, adding by a mask", nullptr,
       CALL(idx::index_put(e, s.x, idx::at(s.mask), 1, idx::sum))}};
}

inline std::vector<listed_call> compactions() {
  return {
      {"masked_select", nullptr, CALL(s.keep(idx::masked_select(e, s.x, s.mask)))},
      {"masked_select_into", nullptr,
       CALL(s.keep(idx::masked_select_into(e, s.out(idx::dims(s.x.size())), s.x, s.mask)))},
      {"masked_fill", nullptr, CALL(idx::masked_fill(e, s.x, s.mask, 9))},
      {"masked_scatter", nullptr, CALL(idx::masked_scatter(e, s.x, s.mask, s.y))},
      {"masked_scatter, from its destination", nullptr,
       CALL(idx::masked_scatter(e, s.x, s.mask, s.x))},
      {"nonzero", nullptr, CALL(s.keep(idx::nonzero(e, s.rows)))},
      {"nonzero_into", nullptr,
       CALL(s.keep(idx::nonzero_into(e, s.integer_out({s.count, 2}), s.rows)))},
      {"nonzero_static", nullptr, CALL(s.keep(idx::nonzero_static(e, s.rows, s.count)))},
      {"nonzero_static_into", nullptr,
       CALL(s.keep(idx::nonzero_static_into(e, s.integer_out({s.count, 2}), s.rows)))},
      {"count_nonzero", nullptr, CALL(s.keep(idx::count_nonzero(e, s.rows)))},
      {"count_nonzero, by column", nullptr,
       CALL(s.keep(idx::count_nonzero(e, s.rows, idx::dims(0))))},
      {"count_nonzero_into", nullptr,
       CALL(idx::count_nonzero_into(e, s.integer_out(idx::dims(s.count)), s.rows, idx::dims(1)))}};
}

inline std::vector<listed_call> copies() {
  constexpr auto lengths = &scene::lengths;
  return {
      {"copy", nullptr, CALL(s.keep(idx::copy(e, s.x)))},
      {"copy_into", nullptr, CALL(idx::copy_into(e, s.out({s.slots, s.width}), s.x))},
      {"flip", nullptr, CALL(s.keep(idx::flip(e, s.x, {0, 1})))},
      {"flip_into, over its input", nullptr, CALL(idx::flip_into(e, s.x, s.x, {0, 1}))},
      {"roll", nullptr, CALL(s.keep(idx::roll(e, s.x, {5, 1}, {0, 1})))},
      {"roll_into, over its input", nullptr, CALL(idx::roll_into(e, s.x, s.x, idx::dims(5)))},
      {"repeat_interleave", lengths,
       CALL(s.keep(idx::repeat_interleave(e, s.x, s.lengths.view(), 0)))},
      {"repeat_interleave, by one count", nullptr, CALL(s.keep(idx::repeat_interleave(e, s.x, 2)))},
      {"repeat_interleave, of positions", lengths,
       CALL(s.keep(idx::repeat_interleave(e, s.lengths.view())))},
      {"repeat_interleave_into", lengths,
       CALL(s.keep(
           idx::repeat_interleave_into(e, s.out({s.count, s.width}), s.x, s.lengths.view(), 0)))},
      {"repeat_interleave_into, of positions", lengths,
       CALL(s.keep(
           idx::repeat_interleave_into(e, s.integer_out(idx::dims(s.count)), s.lengths.view())))}};
}

inline const table_part reading{reads()};
inline const table_part writing{writes()};
inline const table_part compacting{compactions()};
inline const table_part copying{copies()};

}  // namespace test::calls
