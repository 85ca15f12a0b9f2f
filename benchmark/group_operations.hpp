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
  if (name == "embedding_bag_backward") {
    return [=] { idx::embedding_bag_backward_into(e, a.out, a.x, a.index, bags, idx::sum); };
  }
  if (name == "embedding_backward") {
    return [=] { idx::embedding_backward_into(e, a.out, a.x, a.index); };
  }
  if (name == "group_argmax") return [=] { idx::group_argmax_into(e, a.integer_out, a.x, 0, by); };
  if (name == "group_argmin") return [=] { idx::group_argmin_into(e, a.integer_out, a.x, 0, by); };
  if (name == "group_log_softmax")
    return [=] { idx::group_log_softmax_into(e, a.out, a.x, 0, by); };
  if (name == "group_softmax") return [=] { idx::group_softmax_into(e, a.out, a.x, 0, by); };
  if (name == "group_logsumexp") return [=] { idx::group_logsumexp_into(e, a.out, a.x, 0, by); };
  return bind_prepared(e, w, edges);
}

struct hashed_slot {
  std::uint64_t slots;
  IDX_HOST_DEVICE std::int64_t operator()(std::int64_t position) const {
    const std::uint64_t mixed = static_cast<std::uint64_t>(position) * 0x9e3779b97f4a7c15U;
    return static_cast<std::int64_t>((mixed >> 32) * slots >> 32);
  }
};

struct sawtooth {
  IDX_HOST_DEVICE float operator()(std::int64_t position) const {
    return static_cast<float>(position % 16);
  }
};

struct larger {
  IDX_HOST_DEVICE float operator()(float a, float b) const { return a < b ? b : a; }
};

template <class Executor>
call bind_functor(const Executor& e, const workload& w) {
  const arguments<float> a(w);
  if (w.operation == "index_add_generated_index") {
    const hashed_slot slot{static_cast<std::uint64_t>(a.x.extent(0))};
    return [=] { idx::index_add(e, a.x, 0, idx::generate({a.source.extent(0)}, slot), a.source); };
  }
  if (w.operation == "index_add_generated_source") {
    idx::dims shape = a.x.extents();
    shape[0] = a.index.tensor().size();
    return [=] { idx::index_add(e, a.x, 0, a.index, idx::generate(shape, sawtooth{})); };
  }
  if (w.operation != "index_reduce_own") return {};
  return [=] { idx::index_reduce(e, a.x, 0, a.index, a.source, larger{}); };
}

template <class Executor>
call bind_workload(const Executor& e, const workload& w) {
  if (const call grouped = bind_grouped(e, w)) return grouped;
  if (const call with_functor = bind_functor(e, w)) return with_functor;
  return bind_operation(e, w);
}

}  // namespace bench
