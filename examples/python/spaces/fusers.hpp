// The element types for which this build has the operations on groups, and the making of groupings.
#pragma once

#include <vector>

#include "group_calls.hpp"
#include "spaces/space.hpp"

namespace binding {

/// These operations have one mode, and no size that depends on data. So one type of executor
/// serves them, and only its settings say whether it waits.
template <class Space>
plain_t<Space> only_executor(Space space, const executor& settings) {
  auto chosen = plain_executor(space, settings).settings();
  with_executor(space, settings, [&](const auto& e) {
    chosen = e.settings();
    return outcome{};
  });
  return plain_t<Space>{chosen};
}

template <class Weight, class E, class From, class... Counts>
void make_or_rebuild(const E& e, grouping& target, const From& from, const Counts&... counts) {
  using typed = idx::grouping<typename E::space, Weight>;
  if (target.held) return static_cast<typed*>(target.held.get())->rebuild(e, from);
  auto made = std::make_shared<typed>(e, from, counts...);
  target.store = &made->store();
  target.held = std::move(made);
}

template <class Space>
struct fuser {
  DLDataType dtype;
  outcome (*perform)(const plain_t<Space>& e, const group_call& call);
  void (*group_weighted)(const plain_t<Space>& e, const grouping_call& call);

  static std::vector<fuser>& all() {
    static std::vector<fuser> list;
    return list;
  }

  static const fuser& find(DLDataType dtype) {
    for (const fuser& f : all()) {
      if (idx::detail::dlpack::same(f.dtype, dtype)) return f;
    }
    idx::detail::fail<not_built>("idx", "this module has no operations on groups of ",
                                 idx::dlpack_name(dtype));
  }
};

}  // namespace binding
