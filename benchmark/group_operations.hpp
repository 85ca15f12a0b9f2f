// Binds the workloads of groupings and of the operations on groups, which are all in float.
#pragma once

#include <idx/idx.hpp>

#include <memory>

#include "operations.hpp"

namespace bench {

// A grouping that the call only uses is made here, before the timing.
template <class Executor>
call bind_prepared(const Executor& e, const workload& w, const idx::edges<float>& edges) {
  using space = typename Executor::space;
  const arguments<float> a(w);
  if (w.operation == "gather_reduce_grouped") {
    const auto graph = std::make_shared<idx::grouping<space, float>>(e, edges, a.out.extent(0));
    return [=] { idx::gather_reduce_into(e, a.out, a.x, *graph, idx::sum); };
  }
  if (w.operation != "index_add_grouped" && w.operation != "rebuild") return {};
  const auto groups = static_cast<std::int64_t>(w.operands.at("index").parameter);
  const auto grouping = std::make_shared<idx::grouping<space>>(e, a.index, groups);
  if (w.operation == "rebuild") return [=] { grouping->rebuild(e, a.index); };
  return [=] { idx::index_add(e, a.x, 0, *grouping, a.source); };
}

template <class Executor>
call bind_grouped(const Executor& e, const workload& w) {
  const arguments<float> a(w);
  const std::string& name = w.operation;
  const idx::edges<float> edges{a.second_index, a.index, tensor<const float>(w, "weights")};
  const idx::segments bags = idx::by_starts(index_tensor(w, "starts"));
  const bool has_index = w.operands.contains("index");
  const auto groups = static_cast<std::int64_t>(has_index ? w.operands.at("index").parameter : 0);
  const idx::groups_for<Executor> by{a.index, groups};
  if (name == "gather_reduce") {
    return [=] { idx::gather_reduce_into(e, a.out, a.x, edges, idx::sum); };
  }
  if (name == "segment_reduce") {
    return [=] { idx::segment_reduce_into(e, a.out, a.x, 0, bags, idx::sum); };
  }
  if (name == "embedding_bag") {
    return [=] { idx::embedding_bag_into(e, a.out, a.x, a.index, bags, idx::mean); };
  }
  if (name == "embedding_backward") {
    return [=] { idx::embedding_backward_into(e, a.out, a.x, a.index); };
  }
  if (name == "group_argmax") return [=] { idx::group_argmax_into(e, a.integer_out, a.x, 0, by); };
  if (name == "group_softmax") return [=] { idx::group_softmax_into(e, a.out, a.x, 0, by); };
  if (name == "group_logsumexp") return [=] { idx::group_logsumexp_into(e, a.out, a.x, 0, by); };
  return bind_prepared(e, w, edges);
}

template <class Executor>
call bind_workload(const Executor& e, const workload& w) {
  const call grouped = bind_grouped(e, w);
  return grouped ? grouped : bind_operation(e, w);
}

}  // namespace bench
