// Groupings, and the way to the operations on groups. Only weights have an element type.
#include "spaces/fusers.hpp"

namespace binding {

outcome run(here space, const executor& settings, const grouping_call& call) {
  const auto e = only_executor(space, settings);
  if (const auto* index = std::get_if<idx::index_view>(&call.from)) {
    make_or_rebuild<void>(e, call.target, *index, call.count);
  } else if (const auto* segments = std::get_if<idx::segments>(&call.from)) {
    make_or_rebuild<void>(e, call.target, *segments, call.count);
  } else if (const auto& list = std::get<edge_tensors>(call.from); list.weights == nullptr) {
    const idx::edges<> edges{list.sources, list.targets};
    make_or_rebuild<void>(e, call.target, edges, call.count, call.source_rows);
  } else {
    fuser<here>::find(list.weights->dtype).group_weighted(e, call);
  }
  return {};
}

outcome run(here space, const executor& settings, const group_call& call) {
  return fuser<here>::find(call.x.dtype).perform(only_executor(space, settings), call);
}

}  // namespace binding
