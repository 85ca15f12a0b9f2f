// Instantiates the operations on groups for one element type, and adds them to the list of fusers.
#pragma once

#include "spaces/fusers.hpp"

namespace binding {

template <class Space, class T>
class fused {
  using E = plain_t<Space>;

 public:
  static void offer() {
    fuser<Space>::all().push_back(fuser<Space>{idx::dlpack_dtype<T>(), perform, group_weighted});
  }

  outcome operator()(const op::gather_reduce& a) const {
    if (const auto* list = std::get_if<edge_tensors>(&a.along)) {
      if (list->weights != nullptr) return gather<true>(a, weighted(*list));
      return gather<false>(a, idx::edges<>{list->sources, list->targets});
    }
    const grouping& g = *std::get<const grouping*>(a.along);
    if (g.weights) return gather<true>(a, *static_cast<idx::grouping<E, T>*>(g.held.get()));
    return gather<false>(a, *static_cast<idx::grouping<E>*>(g.held.get()));
  }

  outcome operator()(const op::by_group& a) const {
    const auto by = groups(a.by);
    if (const auto* name = std::get_if<reduction>(&a.what)) {
      return with_reduction<false>(*name, [&](auto reduce) {
        return to.either(
            [&] { return idx::segment_reduce(e, x, a.dim, by, reduce, to.filling); },
            [&] { idx::segment_reduce_into(e, to.out, x, a.dim, by, reduce, to.filling); });
      });
    }
    const operand<std::int64_t> positions{to.out};
    switch (std::get<op::by_group::kind>(a.what)) {
      case op::by_group::argmax:
        return to.either([&] { return idx::group_argmax(e, x, a.dim, by); },
                         [&] { idx::group_argmax_into(e, positions, x, a.dim, by); });
      case op::by_group::argmin:
        return to.either([&] { return idx::group_argmin(e, x, a.dim, by); },
                         [&] { idx::group_argmin_into(e, positions, x, a.dim, by); });
      case op::by_group::softmax:
        return to.either([&] { return idx::group_softmax(e, x, a.dim, by, to.filling); },
                         [&] { idx::group_softmax_into(e, to.out, x, a.dim, by, to.filling); });
      case op::by_group::log_softmax:
        return to.either([&] { return idx::group_log_softmax(e, x, a.dim, by, to.filling); },
                         [&] { idx::group_log_softmax_into(e, to.out, x, a.dim, by, to.filling); });
      default:
        return to.either([&] { return idx::group_logsumexp(e, x, a.dim, by); },
                         [&] { idx::group_logsumexp_into(e, to.out, x, a.dim, by); });
    }
  }

  outcome operator()(const op::embedding_bag& a) const {
    const auto bags = groups(a.bags);
    idx::bag_options<T> options;
    options.padding_index = a.padding_index;
    if (a.weights != nullptr) options.per_sample_weights = operand<const T>{*a.weights};
    if (a.backward) {
      return with_reduction<true>(a.reduce, [&](auto reduce) {
        return to.either(
            [&] {
              return idx::embedding_bag_backward(e, x, a.indices, bags, a.rows, reduce, options);
            },
            [&] {
              idx::embedding_bag_backward_into(e, to.out, x, a.indices, bags, reduce, options);
            });
      });
    }
    return with_reduction<false>(a.reduce, [&](auto reduce) {
      return to.either(
          [&] { return idx::embedding_bag(e, x, a.indices, bags, reduce, options); },
          [&] { idx::embedding_bag_into(e, to.out, x, a.indices, bags, reduce, options); });
    });
  }

  outcome operator()(const op::embedding_backward& a) const {
    idx::embedding_options options;
    options.padding_index = a.padding_index;
    return to.either([&] { return idx::embedding_backward(e, x, a.indices, a.rows, options); },
                     [&] { idx::embedding_backward_into(e, to.out, x, a.indices, options); });
  }

 private:
  fused(const E& executor, const group_call& call) : e{executor}, x{call.x}, to{call.to, call.x} {}

  static outcome perform(const E& executor, const group_call& call) {
    return std::visit(fused{executor, call}, call.what);
  }

  static idx::edges<T> weighted(const edge_tensors& list) {
    return {list.sources, list.targets, operand<const T>{*list.weights}};
  }

  static void group_weighted(const E& executor, const grouping_call& call) {
    make_or_rebuild<T>(executor, call.target, weighted(std::get<edge_tensors>(call.from)),
                       call.count, call.source_rows);
  }

  static idx::groups_for<E> groups(const idx::detail::membership& by) {
    if (by.kind == idx::detail::division::index) return {by.values, by.groups};
    return idx::segments{by.kind, by.values};
  }

  // Each further fold would cost as much build time as a reduction of `reducing.hpp`.
  template <bool OnlyLinear, class F>
  static outcome with_reduction(reduction name, const F& f) {
    if (name == reduction::sum) return f(idx::sum);
    if (name == reduction::mean) return f(idx::mean);
    if constexpr (!OnlyLinear) {
      if (name == reduction::amax) return f(idx::amax);
      if (name == reduction::amin) return f(idx::amin);
    }
    idx::detail::fail<not_built>("idx", "this module has no ",
                                 reduction_names[static_cast<std::size_t>(name)],
                                 OnlyLinear ? " with weights or in a gradient" : " of groups");
  }

  template <bool Weighted, class Edges>
  outcome gather(const op::gather_reduce& a, const Edges& along) const {
    const idx::gather_reduce_options<T> options{a.rows, to.filling.fill};
    return with_reduction<Weighted>(a.reduce, [&](auto reduce) {
      if (a.include_self) {
        idx::reduce_options in_place;
        in_place.include_self = *a.include_self;
        idx::gather_reduce(e, to.out, x, along, reduce, in_place);
        return outcome{};
      }
      return to.either([&] { return idx::gather_reduce(e, x, along, reduce, options); },
                       [&] { idx::gather_reduce_into(e, to.out, x, along, reduce, options); });
    });
  }

  const E& e;
  operand<const T> x;
  result_place<T> to;
};

}  // namespace binding
