// The operations that write in place. Each is instantiated once for all element types: an
// assignment needs only their size, and a reduction goes on through the list of reducers.
#include "spaces/reducers.hpp"

namespace binding {
namespace {

template <class E>
struct writer {
  const E& e;
  operand<std::byte> x;
  operand<const std::byte> source;
  const reducer<here>::erased* reduce;  // null to assign
  idx::reduce_options options;

  void operator()(const op::index_put& a) const {
    if (reduce == nullptr) return idx::index_put(e, x, a.keys, source);
    idx::index_put(e, x, a.keys, source, *reduce, options);
  }

  void operator()(const op::index_copy& a) const {
    if (reduce == nullptr) return idx::index_copy(e, x, a.dim, a.index, source);
    idx::index_reduce(e, x, a.dim, a.index, source, *reduce, options);
  }

  void operator()(const op::scatter& a) const {
    if (reduce == nullptr) return idx::scatter(e, x, a.dim, a.index, source);
    idx::scatter_reduce(e, x, a.dim, a.index, source, *reduce, options);
  }

  void operator()(const op::put& a) const {
    if (reduce == nullptr) return idx::put(e, x, a.index, source);
    idx::put(e, x, a.index, source, *reduce, options);
  }

  void operator()(const op::put_along_dim& a) const {
    if (reduce == nullptr) return idx::put_along_dim(e, x, a.index, source, a.dim);
    idx::put_along_dim(e, x, a.index, source, a.dim, *reduce, options);
  }

  void operator()(const op::index_fill& a) const { idx::index_fill(e, x, a.dim, a.index, source); }

  void operator()(const op::masked_fill& a) const {
    idx::masked_fill(e, x, operand<const bool>{*a.mask}, source);
  }

  void operator()(const op::masked_scatter& a) const {
    idx::masked_scatter(e, x, operand<const bool>{*a.mask}, source);
  }
};

}  // namespace

outcome run(here space, const executor& settings, const write_call& call) {
  const reducer<here>::erased* reduce =
      call.reduce ? &reducer<here>::find(call.x.dtype, call.source.dtype, *call.reduce).typed
                  : nullptr;
  return with_mode(space, settings, [&]<class E>(const E& e) {
    std::visit(writer<E>{e,
                         operand<std::byte>{call.x},
                         operand<const std::byte>{call.source},
                         reduce,
                         {call.include_self}},
               call.what);
    return outcome{};
  });
}

outcome run(here /*space*/, const executor& settings, const add_call& call) {
  return reducer<here>::find(call.x.dtype, call.source.dtype, reduction::sum).add(settings, call);
}

outcome run(here /*space*/, const executor& settings, const bincount_call& call) {
  const DLDataType dtype =
      call.weights != nullptr ? call.weights->dtype : idx::dlpack_dtype<std::int64_t>();
  return reducer<here>::find(dtype, dtype, reduction::sum).bincount(settings, call);
}

}  // namespace binding
