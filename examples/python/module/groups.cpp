// Groupings, segments and edges, and the operations on groups.
#include <nanobind/stl/optional.h>

#include "module/arguments.hpp"

namespace binding {
namespace {

using namespace nb::literals;
using idx::detail::division;
using nb::handle;
using std::int64_t;
using optional_count = std::optional<int64_t>;

// These two keep the caller's objects, which each call borrows.
struct segments {
  division kind;
  nb::object values;
};

struct edges {
  nb::object sources;
  nb::object targets;
  nb::object weights;
};

idx::segments segments_of(arguments& a, const segments& given) {
  if (given.kind == division::rows) return idx::by_rows();
  return {given.kind, a.index(given.values)};
}

idx::detail::membership groups_of(arguments& a, handle by) {
  if (nb::isinstance<segments>(by)) return segments_of(a, nb::cast<const segments&>(by));
  if (nb::isinstance<grouping>(by)) return {a.index(by), a.prepared(by).store->list.groups};
  if (int64_t count = 0;
      nb::isinstance<nb::tuple>(by) && nb::len(by) == 2 && nb::try_cast(by[1], count)) {
    return {a.index(by[0]), count};
  }
  throw nb::type_error("groups are a pair (index, count), segments or a grouping");
}

edge_tensors edges_of(arguments& a, const edges& given) {
  return {a.index(given.sources), a.index(given.targets),
          given.weights.is_none() ? nullptr : &a.input(given.weights)};
}

grouping_call::source source_of(arguments& a, handle from) {
  if (nb::isinstance<segments>(from)) return segments_of(a, nb::cast<const segments&>(from));
  if (nb::isinstance<edges>(from)) return edges_of(a, nb::cast<const edges&>(from));
  return a.index(from);
}

std::optional<DLDataType> weights_in(const grouping_call::source& from) {
  const auto* list = std::get_if<edge_tensors>(&from);
  if (list == nullptr || list->weights == nullptr) return std::nullopt;
  return list->weights->dtype;
}

void fill(arguments& a, const executor& e, const grouping_call& call) {
  a.perform(call, nb::none());
  call.target.pending_on =
      e.waits && e.drains ? std::nullopt : std::optional{dlpack_stream(e.stream)};
}

grouping make_grouping(const executor& e, handle from, int64_t count, optional_count source_rows) {
  arguments a{"grouping", e};
  const auto source = source_of(a, from);
  if (source_rows && !nb::isinstance<edges>(from)) throw nb::type_error("only edges have sources");
  grouping made{e.on_gpu, e.ordinal, weights_in(source)};
  fill(a, e, {made, source, count, source_rows});
  return made;
}

void rebuild(nb::pointer_and_handle<grouping> self, const executor& e, handle from) {
  arguments a{"rebuild", e};
  const std::optional<DLDataType> held = a.prepared(self.h).weights;
  const auto source = source_of(a, from);
  const std::optional<DLDataType> given = weights_in(source);
  if (held && given) {
    idx::detail::dlpack::require_dtype("rebuild", *given, *held);
  } else if (held || given) {
    idx::detail::fail<idx::value_error>("rebuild", "the grouping was made ",
                                        held ? "with" : "without", " weights");
  }
  fill(a, e, {*self.p, source});
}

tensor list_in(const grouping& g, std::int32_t* first, int64_t size) {
  return {idx::detail::dense(first, 4, {first != nullptr ? size : 0}),
          idx::dlpack_dtype<std::int32_t>(),
          g.device(),
          true,
          g.held,
          g.pending_on};
}

void define_types(nb::module_& m) {
  const nb::class_<segments> segments_type{m, "segments", "Groups of neighbouring positions."};
  const auto define_maker = [&](const char* name, division kind, const char* argument) {
    m.def(name, [=](nb::object t) { return segments{kind, std::move(t)}; }, nb::arg(argument));
  };
  define_maker("by_offsets", division::offsets, "offsets");
  define_maker("by_starts", division::starts, "starts");
  define_maker("by_lengths", division::lengths, "lengths");
  m.def("by_rows", [] { return segments{division::rows, nb::none()}; });

  nb::class_<edges>(m, "edges", "Sources, targets and weights of one shape.")
      .def(nb::init<nb::object, nb::object, nb::object>(), "sources"_a, "targets"_a,
           absent("weights"));

  nb::class_<grouping>(m, "grouping", "An index, segments or edges, checked and sorted once.")
      .def(nb::new_(&make_grouping), "e"_a, "by"_a, "count"_a, absent("source_rows"))
      .def("rebuild", rebuild, "e"_a, "by"_a)
      .def("groups", [](const grouping& g) { return g.store->list.groups; })
      .def("size", [](const grouping& g) { return g.store->list.size; })
      .def("offsets",
           [](const grouping& g) {
             return list_in(g, g.store->list.offsets, g.store->list.groups + 1);
           })
      .def("permutation", [](const grouping& g) {
        return list_in(g, g.store->list.positions, g.store->list.size);
      });
}

// `parse(a, dtype of x)` gives the operation. Without a valid `out`, it returns a new array.
nb::object perform(const char* name, const executor& e, handle out, handle x, handle fill,
                   const auto& parse, bool gives_positions = false) {
  arguments a{name, e};
  const tensor& from = a.input(x);
  const DLDataType dtype = gives_positions ? idx::dlpack_dtype<int64_t>() : from.dtype;
  const output to =
      a.output_of(dtype, out.is_valid() ? &a.destination(out) : nullptr, fill, nb::none());
  return a.perform(group_call{from, parse(a, from.dtype), to}, out);
}

// Defines `name(e, ...)` and `name_into(e, out, ...)` from a function that takes both forms.
template <class... Own, class... Names>
void define_twins(nb::module_& m, const std::string& name,
                  nb::object (*call)(const executor&, handle, Own...), const Names&... names) {
  m.def(
      name.c_str(), [=](const executor& e, Own... own) { return call(e, {}, own...); }, "e"_a,
      names...);
  m.def((name + "_into").c_str(), call, "e"_a, "out"_a, names...);
}

nb::object gather(const executor& e, handle out, handle x, handle along, handle fill,
                  reduction reduce, optional_count rows, std::optional<bool> include_self) {
  return perform("gather_reduce", e, out, x, fill, [&](arguments& a, DLDataType dtype) {
    op::gather_reduce what{nullptr, reduce, rows, include_self};
    std::optional<DLDataType> weights;
    if (nb::isinstance<grouping>(along)) {
      what.along = &a.prepared(along);
      weights = a.prepared(along).weights;
    } else if (nb::isinstance<edges>(along)) {
      const edge_tensors list = edges_of(a, nb::cast<const edges&>(along));
      what.along = list;
      weights = weights_in(list);
    } else {
      throw nb::type_error("gather_reduce: expected edges or a grouping");
    }
    if (weights) idx::detail::dlpack::require_dtype("gather_reduce", *weights, dtype);
    return what;
  });
}

nb::object gather_anew(const executor& e, handle out, handle x, handle along, reduction reduce,
                       optional_count rows, handle fill) {
  return gather(e, out, x, along, fill, reduce, rows, {});
}

nb::object gather_in_place(const executor& e, handle out, handle x, handle along, reduction reduce,
                           bool include_self) {
  return gather(e, out, x, along, nb::none(), reduce, {}, include_self);
}

nb::object segment_reduce(const executor& e, handle out, handle x, int64_t dim, handle by,
                          reduction reduce, handle fill) {
  return perform("segment_reduce", e, out, x, fill, [&](arguments& a, DLDataType /*dtype*/) {
    return op::by_group{reduce, dim, groups_of(a, by)};
  });
}

constexpr std::array by_group_names{"group_argmax", "group_argmin", "group_softmax",
                                    "group_log_softmax", "group_logsumexp"};

template <op::by_group::kind Kind>
nb::object filled_by_group(const executor& e, handle out, handle x, int64_t dim, handle by,
                           handle fill) {
  const auto parse = [&](arguments& a, DLDataType /*dtype*/) {
    return op::by_group{Kind, dim, groups_of(a, by)};
  };
  return perform(by_group_names[Kind], e, out, x, fill, parse, Kind <= op::by_group::argmin);
}

template <op::by_group::kind Kind>
void define_by_group(nb::module_& m) {
  if constexpr (Kind == op::by_group::softmax || Kind == op::by_group::log_softmax) {
    define_twins(m, by_group_names[Kind], filled_by_group<Kind>, "x"_a, "dim"_a, "by"_a,
                 nb::kw_only(), absent("fill"));
  } else {
    const auto unfilled = [](const executor& e, handle out, handle x, int64_t dim, handle by) {
      return filled_by_group<Kind>(e, out, x, dim, by, nb::none());
    };
    define_twins(m, by_group_names[Kind], +unfilled, "x"_a, "dim"_a, "by"_a);
  }
}

// With `rows`, it is the gradient.
nb::object bag(const executor& e, handle out, handle x, handle indices, handle bags,
               optional_count rows, reduction reduce, optional_count padding, handle weights) {
  const char* name = rows ? "embedding_bag_backward" : "embedding_bag";
  return perform(name, e, out, x, nb::none(), [&](arguments& a, DLDataType dtype) {
    return op::embedding_bag{{a.index(indices), padding, rows.value_or(0)},
                             groups_of(a, bags),
                             reduce,
                             weights.is_none() ? nullptr : &a.input(weights, dtype),
                             rows.has_value()};
  });
}

nb::object embedding_bag(const executor& e, handle out, handle table, handle indices, handle bags,
                         reduction reduce, optional_count padding, handle weights) {
  return bag(e, out, table, indices, bags, {}, reduce, padding, weights);
}

nb::object embedding_backward(const executor& e, handle out, handle gradient, handle indices,
                              int64_t rows, optional_count padding) {
  return perform("embedding_backward", e, out, gradient, nb::none(),
                 [&](arguments& a, DLDataType /*dtype*/) {
                   return op::embedding_backward{{a.index(indices), padding, rows}};
                 });
}

void define_embeddings(nb::module_& m) {
  const auto padding_option = absent("padding_index");
  const auto weights_option = absent("per_sample_weights");
  define_twins(m, "embedding_bag", embedding_bag, "table"_a, "indices"_a, "bags"_a, "reduce"_a,
               nb::kw_only(), padding_option, weights_option);
  m.def(
      "embedding_bag_backward",
      [](const executor& e, handle gradient, handle indices, handle bags, int64_t rows,
         reduction reduce, optional_count padding, handle weights) {
        return bag(e, {}, gradient, indices, bags, rows, reduce, padding, weights);
      },
      "e"_a, "gradient"_a, "indices"_a, "bags"_a, "rows"_a, "reduce"_a, nb::kw_only(),
      padding_option, weights_option);
  m.def(
      "embedding_bag_backward_into",
      [](const executor& e, handle out, handle gradient, handle indices, handle bags,
         reduction reduce, optional_count padding, handle weights) {
        return bag(e, out, gradient, indices, bags, 0, reduce, padding, weights);
      },
      "e"_a, "out"_a, "gradient"_a, "indices"_a, "bags"_a, "reduce"_a, nb::kw_only(),
      padding_option, weights_option);
  m.def(
      "embedding_backward",
      [](const executor& e, handle gradient, handle indices, int64_t rows, optional_count padding) {
        return embedding_backward(e, {}, gradient, indices, rows, padding);
      },
      "e"_a, "gradient"_a, "indices"_a, "rows"_a, nb::kw_only(), padding_option);
  m.def(
      "embedding_backward_into",
      [](const executor& e, handle out, handle gradient, handle indices, optional_count padding) {
        return embedding_backward(e, out, gradient, indices, 0, padding);
      },
      "e"_a, "out"_a, "gradient"_a, "indices"_a, nb::kw_only(), padding_option);
}

}  // namespace

void define_groups(nb::module_& m) {
  define_types(m);
  define_twins(m, "gather_reduce", gather_anew, "x"_a, "along"_a, "reduce"_a, nb::kw_only(),
               absent("rows"), absent("fill"));
  m.def("gather_reduce", gather_in_place, "e"_a, "out"_a, "x"_a, "along"_a, "reduce"_a,
        nb::kw_only(), "include_self"_a = true);
  define_twins(m, "segment_reduce", segment_reduce, "x"_a, "dim"_a, "by"_a, "reduce"_a,
               nb::kw_only(), absent("fill"));
  define_by_group<op::by_group::argmax>(m);
  define_by_group<op::by_group::argmin>(m);
  define_by_group<op::by_group::softmax>(m);
  define_by_group<op::by_group::log_softmax>(m);
  define_by_group<op::by_group::logsumexp>(m);
  define_embeddings(m);
}

}  // namespace binding
