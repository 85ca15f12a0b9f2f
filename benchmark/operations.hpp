// Binds a workload to its idx call, for any executor. Results go to `_into` outputs, so that the
// executor may be asynchronous and everything that a call allocates is scratch.
#pragma once

#include <idx/idx.hpp>

#include <complex>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "space.hpp"
#include "workload.hpp"

namespace bench {

// A role that the workload does not have gives an empty view.
template <class T>
idx::view<T> tensor(const workload& w, const std::string& role) {
  const auto found = w.operands.find(role);
  if (found == w.operands.end()) return {static_cast<T*>(nullptr), {0}};
  const operand& t = found->second;
  return {reinterpret_cast<T*>(t.storage) + t.offset, t.extents, t.strides};
}

inline idx::index_view index_tensor(const workload& w, const std::string& role) {
  if (w.operands.contains(role) && w.operands.at(role).dtype == "int32") {
    return tensor<const std::int32_t>(w, role);
  }
  return tensor<const std::int64_t>(w, role);
}

template <class T>
struct arguments {
  explicit arguments(const workload& w)
      : x(tensor<T>(w, "x")),
        out(tensor<T>(w, "out")),
        integer_out(tensor<std::int64_t>(w, "out")),
        source(tensor<const T>(w, "source")),
        mask(tensor<const bool>(w, "mask")),
        index(index_tensor(w, "index")),
        second_index(index_tensor(w, "second_index")),
        dim(w.dim) {}

  // x[i, j], or x[i, :, j] where the case asks for an inner axis.
  template <class Body>
  void with_keys(const Body& body) const {
    dim == 0 ? body(idx::at(index, second_index)) : body(idx::at(index, idx::all, second_index));
  }

  idx::view<T> x;
  idx::view<T> out;
  idx::view<std::int64_t> integer_out;
  idx::view<const T> source;
  idx::view<const bool> mask;
  idx::index_view index;
  idx::index_view second_index;
  std::int64_t dim;
};

// Each binder gives an empty call for an operation that it does not know. Every instantiation
// compiles kernels, so only float gets them all.

template <class T, class Executor>
call bind_search(const Executor& e, const workload& w) {
  const arguments<T> a(w);
  const std::string& name = w.operation;
  // With the output given, the two are one call; they differ in sweep.py.
  if (name == "nonzero" || name == "nonzero_static") {
    return [=] { idx::nonzero_into(e, a.integer_out, a.x); };
  }
  if (name == "count_nonzero") return [=] { idx::count_nonzero_into(e, a.integer_out, a.x); };
  if (name == "count_nonzero_dim") {
    return [=] { idx::count_nonzero_into(e, a.integer_out, a.x, {a.dim}); };
  }
  return {};
}

template <class T, class Executor>
call bind_unordered(const Executor& e, const workload& w) {
  const arguments<T> a(w);
  const std::string& name = w.operation;
  if (name == "index_select") return [=] { idx::index_select_into(e, a.out, a.x, a.dim, a.index); };
  if (name == "flip") return [=] { idx::flip_into(e, a.out, a.x, {a.dim}); };
  if (name == "masked_select") return [=] { idx::masked_select_into(e, a.out, a.x, a.mask); };
  if (name == "masked_fill") return [=] { idx::masked_fill(e, a.x, a.mask, T(1)); };
  if constexpr (std::is_same_v<T, float>) {
    if (name == "index") {
      return
          [=] { a.with_keys([&](idx::key_span keys) { idx::index_into(e, a.out, a.x, keys); }); };
    }
    if (name == "gather") return [=] { idx::gather_into(e, a.out, a.x, a.dim, a.index); };
    if (name == "take") return [=] { idx::take_into(e, a.out, a.x, a.index); };
    if (name == "take_along_dim") {
      return [=] { idx::take_along_dim_into(e, a.out, a.x, a.index, a.dim); };
    }
    if (name == "index_fill") return [=] { idx::index_fill(e, a.x, a.dim, a.index, 1.0F); };
    if (name == "masked_scatter") return [=] { idx::masked_scatter(e, a.x, a.mask, a.source); };
    if (name == "copy") return [=] { idx::copy_into(e, a.out, a.x); };
    if (name == "roll") return [=] { idx::roll_into(e, a.out, a.x, 7, a.dim); };
    if (name == "repeat_interleave") {
      return [=] { idx::repeat_interleave_into(e, a.out, a.x, a.index, a.dim); };
    }
    if (name == "bincount" && w.reduction == "none") {
      return [=] { idx::bincount_into(e, a.integer_out, a.index); };
    }
  }
  return bind_search<T>(e, w);
}

template <class T, class Executor>
call bind_ordered(const Executor& e, const workload& w) {
  const arguments<T> a(w);
  const std::string name = w.reduction == "none" ? w.operation : w.operation + ":" + w.reduction;
  const auto reduce = [&](auto reduction, bool include_self) -> call {
    return [=] {
      idx::index_reduce(e, a.x, a.dim, a.index, a.source, reduction,
                        {.include_self = include_self});
    };
  };
  if (name == "index_add:sum") return [=] { idx::index_add(e, a.x, a.dim, a.index, a.source); };
  if (name == "index_copy") return [=] { idx::index_copy(e, a.x, a.dim, a.index, a.source); };
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, std::complex<float>>) {
    if (name == "index_reduce:prod") return reduce(idx::prod, true);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (name == "index_reduce:mean") return reduce(idx::mean, true);
    // With the old value included, a repeated amax or amin would find nothing left to do.
    if (name == "index_reduce:amax") return reduce(idx::amax, false);
    if (name == "index_reduce:amin") return reduce(idx::amin, false);
    if (name == "scatter_reduce:amax") {
      return [=] {
        idx::scatter_reduce(e, a.x, a.dim, a.index, a.source, idx::amax, {.include_self = false});
      };
    }
    if (name == "scatter") return [=] { idx::scatter(e, a.x, a.dim, a.index, a.source); };
    if (name == "scatter_add:sum") {
      return [=] { idx::scatter_add(e, a.x, a.dim, a.index, a.source); };
    }
    if (name == "index_put") {
      return
          [=] { a.with_keys([&](idx::key_span keys) { idx::index_put(e, a.x, keys, a.source); }); };
    }
    if (name == "index_put:sum") {
      return [=] {
        a.with_keys([&](idx::key_span keys) { idx::index_put(e, a.x, keys, a.source, idx::sum); });
      };
    }
    if (name == "put") return [=] { idx::put(e, a.x, a.index, a.source); };
    if (name == "put_along_dim") {
      return [=] { idx::put_along_dim(e, a.x, a.index, a.source, a.dim); };
    }
    if (name == "bincount:sum") return [=] { idx::bincount_into(e, a.out, a.index, a.source); };
  }
  return {};
}

template <class T, class Executor>
call bind_in_mode(const Executor& e, const workload& w) {
  return w.relaxed ? bind_ordered<T>(e.relaxed(), w) : bind_ordered<T>(e, w);
}

template <class T, class Executor>
call bind_any(const Executor& e, const workload& w) {
  const call ordered = bind_in_mode<T>(e, w);
  return ordered ? ordered : bind_unordered<T>(e, w);
}

template <class Executor>
call bind_operation(const Executor& e, const workload& w) {
  const std::string dtype = w.operands.contains("x") ? w.operands.at("x").dtype : "float32";
  call bound;
  if (dtype == "bool") bound = bind_search<bool>(e, w);
  if (dtype == "uint8") bound = bind_any<std::uint8_t>(e, w);
  if (dtype == "bfloat16") bound = bind_any<idx::bfloat16>(e, w);
  if (dtype == "float32") bound = bind_any<float>(e, w);
  if (dtype == "float64") bound = bind_any<double>(e, w);
  if (dtype == "complex64") bound = bind_in_mode<std::complex<float>>(e, w);
  if (dtype == "complex128") bound = bind_any<std::complex<double>>(e, w);
  if (!bound) throw std::invalid_argument(w.operation + " is not compiled in for " + dtype);
  return bound;
}

}  // namespace bench
