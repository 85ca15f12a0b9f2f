// The operations, under their C++ names and with their C++ arguments. Options are keywords.
#include <nanobind/stl/optional.h>

#include "module/arguments.hpp"

namespace binding {
namespace {

using namespace nb::literals;
using nb::handle;
using std::int64_t;
using optional_dim = std::optional<int64_t>;

constexpr DLDataType int64 = idx::dlpack_dtype<int64_t>();

// The `_into` twin's output. The function that makes a new array has none.
const tensor* output_or_null(arguments& a, handle out) {
  return out.is_valid() ? &a.destination(out) : nullptr;
}

nb::object read(const char* name, const executor& e, handle out, handle x, handle fill,
                handle count, const auto& parse) {
  arguments a{name, e};
  const tensor& from = a.input(x);
  const output to = a.output_of(from.dtype, output_or_null(a, out), fill, count);
  return a.perform(read_call{from, parse(a), to}, out);
}

enum options : std::uint8_t { no_options, with_fill, with_capacity };

// Defines a read and its `_into` twin. `parse` takes the arguments that follow `x`.
template <options Options, class Operation, class... Own, class... Names>
void define_read(nb::module_& m, const char* name, Operation (*parse)(arguments&, Own...),
                 const Names&... names) {
  const std::string into = name + std::string{"_into"};
  const auto call = [=](const executor& e, handle out, handle x, Own... own, handle fill,
                        handle count) {
    return read(name, e, out, x, fill, count, [&](arguments& a) { return parse(a, own...); });
  };
  const auto none = handle{Py_None};
  const auto plain = [=](const executor& e, handle x, Own... own) {
    return call(e, {}, x, own..., none, none);
  };
  const auto plain_into = [=](const executor& e, handle out, handle x, Own... own) {
    return call(e, out, x, own..., none, none);
  };
  const auto filled = [=](const executor& e, handle x, Own... own, handle fill) {
    return call(e, {}, x, own..., fill, none);
  };
  const auto filled_into = [=](const executor& e, handle out, handle x, Own... own, handle fill) {
    return call(e, out, x, own..., fill, none);
  };

  if constexpr ((Options & with_fill) != 0) {
    m.def(name, filled, "e"_a, "x"_a, names..., nb::kw_only(), absent("fill"));
  } else {
    m.def(name, plain, "e"_a, "x"_a, names...);
  }
  if constexpr ((Options & with_capacity) != 0) {
    m.def(into.c_str(), call, "e"_a, "out"_a, "x"_a, names..., nb::kw_only(), absent("fill"),
          absent("count"));
  } else if constexpr (Options == with_fill) {
    m.def(into.c_str(), filled_into, "e"_a, "out"_a, "x"_a, names..., nb::kw_only(),
          absent("fill"));
  } else {
    m.def(into.c_str(), plain_into, "e"_a, "out"_a, "x"_a, names...);
  }
}

template <class Operation>
Operation at_keys(arguments& a, handle keys) {
  return {{a.keys(keys)}};
}
template <class Operation>
Operation along_dim(arguments& a, int64_t dim, handle index) {
  return {{dim, a.index(index)}};
}
template <class Operation>
Operation along_optional_dim(arguments& a, handle index, optional_dim dim) {
  return {{a.index(index), dim}};
}
template <class Operation>
Operation at_positions(arguments& a, handle index) {
  return {{a.index(index)}};
}
template <class Operation>
Operation under_mask(arguments& a, handle mask) {
  return {{a.mask(mask)}};
}

op::copy whole(arguments& /*a*/) { return {}; }
op::flip flipped(arguments& /*a*/, handle dims) { return {arguments::dims(dims)}; }
op::roll rolled(arguments& /*a*/, handle shifts, handle dims) {
  return {arguments::dims(shifts), arguments::dims(dims)};
}
op::repeat_interleave repeated(arguments& a, handle repeats, optional_dim dim) {
  if (arguments::is_scalar(repeats)) return {nb::cast<int64_t>(repeats), dim};
  return {a.index(repeats), dim};
}

nb::object repeat_positions(const executor& e, handle out, handle repeats, handle count) {
  arguments a{"repeat_interleave", e};
  const output to = a.output_of(int64, output_or_null(a, out), nb::none(), count);
  return a.perform(positions_call{a.index(repeats), to}, out);
}

void define_reads(nb::module_& m) {
  constexpr auto with_both = static_cast<options>(with_fill | with_capacity);
  define_read<with_both>(m, "index", at_keys<op::index>, "keys"_a.none());
  define_read<with_fill>(m, "index_select", along_dim<op::index_select>, "dim"_a, "index"_a);
  define_read<with_fill>(m, "gather", along_dim<op::gather>, "dim"_a, "index"_a);
  define_read<with_fill>(m, "take", at_positions<op::take>, "index"_a);
  define_read<with_fill>(m, "take_along_dim", along_optional_dim<op::take_along_dim>, "index"_a,
                         absent("dim"));
  define_read<with_capacity>(m, "masked_select", under_mask<op::masked_select>, "mask"_a);
  define_read<no_options>(m, "copy", whole);
  define_read<no_options>(m, "flip", flipped, "dims"_a = nb::tuple{});
  define_read<no_options>(m, "roll", rolled, "shifts"_a, "dims"_a = nb::tuple{});
  define_read<with_capacity>(m, "repeat_interleave", repeated, "repeats"_a, absent("dim"));
  m.def(
      "repeat_interleave",
      [](const executor& e, handle repeats) {
        return repeat_positions(e, {}, repeats, nb::none());
      },
      "e"_a, "repeats"_a);
  m.def("repeat_interleave_into", repeat_positions, "e"_a, "out"_a, "repeats"_a, nb::kw_only(),
        absent("count"));
}

nb::object nonzero(const char* name, const executor& e, handle out, handle x, op::nonzero what,
                   handle fill, handle count) {
  arguments a{name, e};
  const tensor* into = output_or_null(a, out);
  if (into != nullptr) what.int32 = into->dtype.bits == 32;
  const DLDataType dtype = what.int32 ? idx::dlpack_dtype<std::int32_t>() : int64;
  return a.perform(find_call{a.input(x), what, a.output_of(dtype, into, fill, count)}, out);
}

nb::object count_nonzero(const executor& e, handle out, handle x, handle dims) {
  arguments a{"count_nonzero", e};
  op::count_nonzero what;
  if (!dims.is_none()) what.over = arguments::dims(dims);
  const output to = a.output_of(int64, output_or_null(a, out), nb::none(), nb::none());
  return a.perform(find_call{a.input(x), what, to}, out);
}

nb::object bincount(const executor& e, handle out, handle values, handle weights, int64_t minlength,
                    handle count) {
  arguments a{"bincount", e};
  const tensor* amounts = weights.is_none() ? nullptr : &a.input(weights);
  const output to = a.output_of(amounts != nullptr ? amounts->dtype : int64, output_or_null(a, out),
                                nb::none(), count);
  return a.perform(bincount_call{a.index(values), amounts, minlength, to}, out);
}

void define_counts(nb::module_& m) {
  m.def(
      "nonzero",
      [](const executor& e, handle x, bool int32) {
        return nonzero("nonzero", e, {}, x, {int32, {}}, nb::none(), nb::none());
      },
      "e"_a, "x"_a, nb::kw_only(), "int32"_a = false);
  m.def(
      "nonzero_into",
      [](const executor& e, handle out, handle x, handle fill, handle count) {
        return nonzero("nonzero", e, out, x, {}, fill, count);
      },
      "e"_a, "out"_a, "x"_a, nb::kw_only(), absent("fill"), absent("count"));
  m.def(
      "nonzero_static",
      [](const executor& e, handle x, int64_t size, bool int32, handle fill, handle count) {
        return nonzero("nonzero_static", e, {}, x, {int32, size}, fill, count);
      },
      "e"_a, "x"_a, "size"_a, nb::kw_only(), "int32"_a = false, absent("fill"), absent("count"));
  m.def(
      "count_nonzero",
      [](const executor& e, handle x, handle dims) { return count_nonzero(e, {}, x, dims); }, "e"_a,
      "x"_a, absent("dims"));
  m.def("count_nonzero_into", count_nonzero, "e"_a, "out"_a, "x"_a, absent("dims"));
  m.def(
      "bincount",
      [](const executor& e, handle values, handle weights, int64_t minlength) {
        return bincount(e, {}, values, weights, minlength, nb::none());
      },
      "e"_a, "values"_a, absent("weights"), nb::kw_only(), "minlength"_a = 0);
  m.def(
      "bincount_into",
      [](const executor& e, handle out, handle values, handle weights, handle count) {
        return bincount(e, out, values, weights, 0, count);
      },
      "e"_a, "out"_a, "values"_a, absent("weights"), nb::kw_only(), absent("count"));
}

using optional_reduction = std::optional<reduction>;

nb::object write(arguments& a, handle x, write_call::operation what, handle given,
                 optional_reduction reduce = {}, bool include_self = true) {
  const tensor& to = a.destination(x);
  const tensor& source = reduce ? a.source(given, to.dtype) : a.values(given, to.dtype);
  return a.perform(write_call{to, std::move(what), source, reduce, include_self}, x);
}

nb::object add(arguments& a, handle x, const decltype(add_call::what)& what, handle source) {
  const tensor& to = a.destination(x);
  return a.perform(add_call{to, what, a.source(source, to.dtype)}, x);
}

// Defines `name(e, x, own..., source)`.
template <class Operation, class... Own, class... Names>
void define_assignment(nb::module_& m, const char* name, Operation (*parse)(arguments&, Own...),
                       const Names&... names) {
  const auto call = [=](const executor& e, handle x, Own... own, handle source) {
    arguments a{name, e};
    return write(a, x, parse(a, own...), source);
  };
  m.def(name, call, "e"_a, "x"_a, names...);
}

// Defines `name(e, x, own..., source, reduce, *, include_self)`.
template <class Reduce, class Operation, class... Own, class... Names>
void define_reduction(nb::module_& m, const char* name, Operation (*parse)(arguments&, Own...),
                      const Names&... names) {
  const auto call = [=](const executor& e, handle x, Own... own, handle source, Reduce reduce,
                        bool include_self) {
    arguments a{name, e};
    return write(a, x, parse(a, own...), source, reduce, include_self);
  };
  m.def(name, call, "e"_a, "x"_a, names..., nb::kw_only(), "include_self"_a = true);
}

void define_writes(nb::module_& m) {
  define_assignment(m, "index_copy", along_dim<op::index_copy>, "dim"_a, "index"_a, "source"_a);
  define_assignment(m, "index_fill", along_dim<op::index_fill>, "dim"_a, "index"_a, "value"_a);
  define_assignment(m, "scatter", along_dim<op::scatter>, "dim"_a, "index"_a, "source"_a);
  define_assignment(m, "masked_fill", under_mask<op::masked_fill>, "mask"_a, "value"_a);
  define_reduction<reduction>(m, "index_reduce", along_dim<op::index_copy>, "dim"_a, "index"_a,
                              "source"_a, "reduce"_a);
  define_reduction<reduction>(m, "scatter_reduce", along_dim<op::scatter>, "dim"_a, "index"_a,
                              "source"_a, "reduce"_a);
  define_reduction<optional_reduction>(m, "index_put", at_keys<op::index_put>, "keys"_a.none(),
                                       "values"_a, absent("reduce"));
  define_reduction<optional_reduction>(m, "put", at_positions<op::put>, "index"_a, "source"_a,
                                       absent("reduce"));
  m.def(
      "put_along_dim",
      [](const executor& e, handle x, handle index, handle values, optional_dim dim,
         optional_reduction reduce, bool include_self) {
        arguments a{"put_along_dim", e};
        return write(a, x, along_optional_dim<op::put_along_dim>(a, index, dim), values, reduce,
                     include_self);
      },
      "e"_a, "x"_a, "index"_a, "values"_a, absent("dim"), absent("reduce"), nb::kw_only(),
      "include_self"_a = true);
  m.def(
      "masked_scatter",
      [](const executor& e, handle x, handle mask, handle source) {
        arguments a{"masked_scatter", e};
        const tensor& to = a.destination(x);
        const auto what = under_mask<op::masked_scatter>(a, mask);
        return a.perform(write_call{to, what, a.input(source, to.dtype), {}, true}, x);
      },
      "e"_a, "x"_a, "mask"_a, "source"_a);
  m.def(
      "index_add",
      [](const executor& e, handle x, int64_t dim, handle index, handle source, handle alpha) {
        arguments a{"index_add", e};
        op::index_add what{{dim, a.index(index)}, {}};
        if (!alpha.is_none()) what.alpha = arguments::scalar(alpha);
        return add(a, x, what, source);
      },
      "e"_a, "x"_a, "dim"_a, "index"_a, "source"_a, nb::kw_only(), absent("alpha"));
  m.def(
      "scatter_add",
      [](const executor& e, handle x, int64_t dim, handle index, handle source) {
        arguments a{"scatter_add", e};
        return add(a, x, along_dim<op::scatter_add>(a, dim, index), source);
      },
      "e"_a, "x"_a, "dim"_a, "index"_a, "source"_a);
}

}  // namespace

void define_operations(nb::module_& m) {
  nb::enum_<reduction> reductions{m, "reduction", "How contributions to one element combine."};
  for (std::size_t r = 0; r < reduction_names.size(); ++r) {
    reductions.value(reduction_names[r], static_cast<reduction>(r));
  }
  define_reads(m);
  define_counts(m);
  define_writes(m);
}

}  // namespace binding
