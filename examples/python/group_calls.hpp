// The calls that make groupings, and those that work on groups. See calls.hpp.
#pragma once

#include <idx/grouping.hpp>

#include "calls.hpp"

namespace binding {

/// An idx::grouping, with its space and its weights' type as values.
struct grouping {
  bool on_gpu = false;
  int ordinal = 0;
  std::optional<DLDataType> weights = {};
  std::shared_ptr<void> held = {};
  const idx::detail::group_store* store = nullptr;
  std::optional<std::uintptr_t> pending_on = {};  // the stream that may still be filling it

  [[nodiscard]] DLDevice device() const { return {on_gpu ? kDLCUDA : kDLCPU, ordinal}; }
};

struct edge_tensors {
  idx::index_view sources;
  idx::index_view targets;
  const tensor* weights;
};

/// Makes `target`, or rebuilds it if it holds a grouping already.
struct grouping_call {
  using source = std::variant<idx::index_view, idx::segments, edge_tensors>;
  grouping& target;
  source from;
  std::int64_t count = 0;  // of groups; for segments, of positions
  std::optional<std::int64_t> source_rows = {};
};

namespace op {

struct gather_reduce {
  std::variant<edge_tensors, const grouping*> along;
  reduction reduce;
  std::optional<std::int64_t> rows;
  std::optional<bool> include_self;  // makes the output a destination in place
};

struct by_group {
  enum kind : std::uint8_t { argmax, argmin, softmax, log_softmax, logsumexp };
  std::variant<kind, reduction> what;
  std::int64_t dim;
  idx::detail::membership by;
};

struct lookups {
  idx::index_view indices;
  std::optional<std::int64_t> padding_index;
  std::int64_t rows;  // of the table, for a gradient
};
struct embedding_backward : lookups {};
struct embedding_bag : lookups {
  idx::detail::membership bags;
  reduction reduce;
  const tensor* weights;
  bool backward;
};

}  // namespace op

struct group_call {
  using operation =
      std::variant<op::gather_reduce, op::by_group, op::embedding_bag, op::embedding_backward>;
  const tensor& x;
  operation what;
  output to;
};

outcome run(cpu, const executor& settings, const grouping_call& call);
outcome run(gpu, const executor& settings, const grouping_call& call);
outcome run(cpu, const executor& settings, const group_call& call);
outcome run(gpu, const executor& settings, const group_call& call);

}  // namespace binding
