// The table's rows for groupings, the operations on groups, and generated arguments.
#pragma once

#include "support/calls.hpp"
#include "support/generators.hpp"

namespace test::calls {

inline idx::groups_for<space> by_index(const scene& s) { return {s.index.view(), s.slots}; }
inline idx::segments by_offsets(const scene& s) { return idx::by_offsets(s.offsets.view()); }
inline idx::segments by_lengths(const scene& s) { return idx::by_lengths(s.lengths.view()); }

inline idx::edges<float> from_index(const scene& s) {
  return {s.index.view(), s.other.view(), s.line};
}
inline idx::edges<float> to_index(const scene& s) {
  return {s.other.view(), s.index.view(), s.line};
}

inline void make_groups(const space& e, scene& s) { s.groups.emplace(e, s.other.view(), s.slots); }
inline void make_graph(const space& e, scene& s) {
  s.graph.emplace(e, idx::edges<float>{s.other.view(), s.other.view(), s.line}, s.slots);
}

inline auto generated_index(const scene& s) {
  return idx::generate(idx::dims(s.count),
                       reader<int64_t>{static_cast<const int64_t*>(s.other.data())});
}

inline std::vector<listed_call> groupings() {
  constexpr auto index = &scene::index;
  return {
      {"grouping", index, CALL(s.groups.emplace(e, s.index.view(), s.slots))},
      {"grouping, of offsets", &scene::offsets, CALL(s.groups.emplace(e, by_offsets(s), s.count))},
      {"grouping, of edges", index, CALL(s.graph.emplace(e, from_index(s), s.slots))},
      {"rebuild", index, CALL(s.groups->rebuild(e, s.index.view())), make_groups},
      {"rebuild, from lengths", &scene::lengths, CALL(s.groups->rebuild(e, by_lengths(s))),
       make_groups},
      {"rebuild, from edges by their targets", index, CALL(s.graph->rebuild(e, to_index(s))),
       make_graph},
      {"rebuild, from edges by their sources", index, CALL(s.graph->rebuild(e, from_index(s))),
       make_graph},
      {"index_add, by a grouping", nullptr, CALL(idx::index_add(e, s.x, 0, *s.groups, s.rows)),
       make_groups},
      {"gather_reduce, by a grouping", nullptr,
       CALL(idx::gather_reduce(e, s.x, s.y, *s.graph, idx::sum)), make_graph}};
}

inline std::vector<listed_call> by_group() {
  constexpr auto index = &scene::index;
  return {
      {"segment_reduce", index,
       CALL(s.keep(idx::segment_reduce(e, s.rows, 0, by_index(s), idx::sum)))},
      {"segment_reduce_into", &scene::lengths,
       CALL(idx::segment_reduce_into(e, s.out({s.slots, s.width}), s.rows, 0, by_lengths(s),
                                     idx::mean))},
      {"group_argmax", index, CALL(s.keep(idx::group_argmax(e, s.rows, 0, by_index(s))))},
      {"group_argmax_into", &scene::offsets,
       CALL(
           idx::group_argmax_into(e, s.integer_out({s.slots, s.width}), s.rows, 0, by_offsets(s)))},
      {"group_argmin", &scene::offsets,
       CALL(s.keep(idx::group_argmin(e, s.rows, 0, by_offsets(s))))},
      {"group_argmin_into", index,
       CALL(idx::group_argmin_into(e, s.integer_out({s.slots, s.width}), s.rows, 0, by_index(s)))},
      {"group_softmax", index, CALL(s.keep(idx::group_softmax(e, s.rows, 0, by_index(s))))},
      {"group_softmax_into", &scene::offsets,
       CALL(idx::group_softmax_into(e, s.out({s.count, s.width}), s.rows, 0, by_offsets(s)))},
      {"group_log_softmax", &scene::lengths,
       CALL(s.keep(idx::group_log_softmax(e, s.rows, 0, by_lengths(s))))},
      {"group_log_softmax_into", index,
       CALL(idx::group_log_softmax_into(e, s.out({s.count, s.width}), s.rows, 0, by_index(s)))},
      {"group_logsumexp", index, CALL(s.keep(idx::group_logsumexp(e, s.rows, 0, by_index(s))))},
      {"group_logsumexp_into", &scene::offsets,
       CALL(idx::group_logsumexp_into(e, s.out({s.slots, s.width}), s.rows, 0, by_offsets(s)))}};
}

inline std::vector<listed_call> fused() {
  constexpr auto index = &scene::index;
  return {
      {"gather_reduce, in place by its targets", index,
       CALL(idx::gather_reduce(e, s.x, s.y, to_index(s), idx::sum))},
      {"gather_reduce, in place from its destination", index,
       CALL(idx::gather_reduce(e, s.x, s.x, from_index(s), idx::sum))},
      {"gather_reduce", index, CALL(s.keep(idx::gather_reduce(e, s.x, from_index(s), idx::sum)))},
      {"gather_reduce_into", index,
       CALL(idx::gather_reduce_into(e, s.out({s.slots, s.width}), s.x, to_index(s), idx::mean))},
      {"embedding_bag", index,
       CALL(s.keep(idx::embedding_bag(e, s.x, s.index.view(), by_offsets(s), idx::mean,
                                      {.padding_index = 0})))},
      {"embedding_bag_into", &scene::offsets,
       CALL(idx::embedding_bag_into(e, s.out({s.slots, s.width}), s.x, s.index.view(),
                                    by_offsets(s), idx::sum, {.per_sample_weights = s.line}))},
      {"embedding_bag_backward", index,
       CALL(s.keep(idx::embedding_bag_backward(e, s.x, s.index.view(), by_offsets(s), s.slots,
                                               idx::mean)))},
      {"embedding_bag_backward_into", index,
       CALL(idx::embedding_bag_backward_into(e, s.out({s.slots, s.width}), s.x, s.index.view(),
                                             by_lengths(s), idx::sum))},
      {"embedding_backward", index,
       CALL(s.keep(idx::embedding_backward(e, s.rows, s.index.view(), s.slots)))},
      {"embedding_backward_into", index,
       CALL(idx::embedding_backward_into(e, s.out({s.slots, s.width}), s.rows, s.index.view(),
                                         {.padding_index = 0}))}};
}

inline std::vector<listed_call> with_generators() {
  return {
      {"index_select, by a generated index", &scene::other,
       CALL(s.keep(idx::index_select(e, s.x, 0, generated_index(s))))},
      {"index_fill, by a generated index", &scene::other,
       CALL(idx::index_fill(e, s.x, 0, generated_index(s), 9))},
      {"index_add, of a generated source", &scene::index,
       CALL(idx::index_add(e, s.x, 0, s.index.view(),
                           idx::generate({s.count, s.width}, doubled{s.rows.data(), s.width})))},
      {"put, of a generated source", &scene::index,
       CALL(idx::put(e, s.x.column(0), s.index.view(),
                     idx::generate(idx::dims(s.count), reader<float>{s.line.data()})))}};
}

inline const table_part grouping{groupings()};
inline const table_part reducing{by_group()};
inline const table_part fusing{fused()};
inline const table_part generating{with_generators()};

}  // namespace test::calls
