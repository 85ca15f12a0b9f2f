// The reductions that this build has, by element types. The build spreads them over several
// translation units, each of which adds its own to the list as the module loads.
#pragma once

#include <vector>

#include "spaces/space.hpp"

namespace binding {

template <class Space>
struct reducer {
  using erased = idx::detail::erased_reduction<plain_t<Space>>;

  DLDataType destination;
  DLDataType source;
  reduction reduce;
  erased typed;
  // Only a sum has these.
  outcome (*add)(const executor& settings, const add_call& call) = nullptr;
  outcome (*bincount)(const executor& settings, const bincount_call& call) = nullptr;

  static std::vector<reducer>& all() {
    static std::vector<reducer> list;
    return list;
  }

  static const reducer& find(DLDataType destination, DLDataType source, reduction reduce) {
    using idx::detail::dlpack::same;
    for (const reducer& r : all()) {
      if (r.reduce == reduce && same(r.destination, destination) && same(r.source, source))
        return r;
    }
    if (destination.code == kDLBool && reduce == reduction::mean) {
      idx::detail::fail<idx::value_error>("idx", "bool has no mean");
    }
    idx::detail::fail<not_built>("idx", "this module has no ",
                                 reduction_names[static_cast<std::size_t>(reduce)], " of ",
                                 idx::dlpack_name(source), " into ", idx::dlpack_name(destination));
  }
};

}  // namespace binding
