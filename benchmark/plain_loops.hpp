// The loop that a user would write for a workload: one thread, no checks, in row-major order.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <string>

#include "space.hpp"
#include "workload.hpp"

namespace bench::plain {

using std::int64_t;

// An operand of up to two dims. A vector is one column, and a missing operand is empty.
template <class T>
struct matrix {
  matrix(const workload& w, const std::string& role) {
    const auto found = w.operands.find(role);
    if (found == w.operands.end()) return;
    const operand& t = found->second;
    data = reinterpret_cast<T*>(t.storage) + t.offset;
    rows = t.extents.empty() ? 1 : t.extents[0];
    if (!t.extents.empty()) row_stride = t.strides[0];
    if (t.extents.size() < 2) return;
    columns = t.extents[1];
    column_stride = t.strides[1];
  }

  T& operator()(int64_t i, int64_t j = 0) const { return data[i * row_stride + j * column_stride]; }

  T* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 1;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// A call of `body(i, j)` for each element. Each run starts from a fresh copy of the body.
template <class T, class Body>
call over(const matrix<T>& shape, Body given) {
  return [rows = shape.rows, columns = shape.columns, given] {
    Body body = given;
    if (columns == 1) {
      for (int64_t i = 0; i < rows; ++i) body(i, 0);
      return;
    }
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) body(i, j);
    }
  };
}

// Calls `move(element of x, element of dense)`, for an index of rows or of elements.
template <class T, class Index, class Move>
call through_index(const workload& w, const std::string& dense_role, Move move) {
  const matrix<T> x(w, "x");
  const matrix<T> dense(w, dense_role);
  const matrix<Index> index(w, "index");
  const bool by_rows = w.operands.at("index").extents.size() == 1;
  if (w.dim == 0 && by_rows) {
    return over(dense, [=](int64_t i, int64_t j) { move(x(index(i), j), dense(i, j)); });
  }
  if (w.dim == 0) {
    return over(dense, [=](int64_t i, int64_t j) { move(x(index(i, j), j), dense(i, j)); });
  }
  if (by_rows) return over(dense, [=](int64_t i, int64_t j) { move(x(i, index(j)), dense(i, j)); });
  return over(dense, [=](int64_t i, int64_t j) { move(x(i, index(i, j)), dense(i, j)); });
}

template <class T, class Index>
call bind_indexed(const workload& w) {
  const std::string& name = w.operation;
  const bool is_flat = w.operands.at("x").extents.size() == 1;
  if (name == "index_select" || name == "gather" || name == "take_along_dim" ||
      (name == "take" && is_flat)) {
    return through_index<T, Index>(w, "out", [](const T& x, T& out) { out = x; });
  }
  if (name == "index_copy" || name == "scatter" || name == "put_along_dim" ||
      (name == "put" && is_flat)) {
    return through_index<T, Index>(w, "source", [](T& x, const T& source) { x = source; });
  }
  if (name == "index_add" || name == "scatter_add") {
    return through_index<T, Index>(w, "source", [](T& x, const T& source) { x += source; });
  }
  if (name == "index_reduce" && w.reduction == "prod") {
    return through_index<T, Index>(w, "source", [](T& x, const T& source) { x *= source; });
  }
  if (name == "repeat_interleave" && w.dim == 0) {
    const matrix<Index> repeats(w, "index");
    return [=, x = matrix<T>(w, "x"), out = matrix<T>(w, "out")] {
      for (int64_t i = 0, row = 0; i < x.rows; ++i) {
        for (const int64_t end = std::min(row + repeats(i), out.rows); row < end; ++row) {
          for (int64_t j = 0; j < x.columns; ++j) out(row, j) = x(i, j);
        }
      }
    };
  }
  return {};
}

template <class T>
call bind_masked(const workload& w) {
  const matrix<T> x(w, "x");
  const matrix<bool> mask(w, "mask");
  if (w.operation == "masked_fill") {
    return over(x, [=](int64_t i, int64_t j) {
      if (mask(i, j)) x(i, j) = T(1);
    });
  }
  const matrix<T> packed(w, w.operation == "masked_select" ? "out" : "source");
  if (w.operation == "masked_select") {
    return over(x, [=, next = int64_t{0}](int64_t i, int64_t j) mutable {
      if (mask(i, j) && next < packed.rows) packed(next++) = x(i, j);
    });
  }
  return over(x, [=, next = int64_t{0}](int64_t i, int64_t j) mutable {
    if (mask(i, j)) x(i, j) = packed(next++);
  });
}

template <class T>
call bind_whole(const workload& w) {
  const matrix<T> x(w, "x");
  const matrix<T> out(w, "out");
  if (w.operation == "flip" && w.dim == 0) {
    return over(x, [=](int64_t i, int64_t j) { out(i, j) = x(x.rows - 1 - i, j); });
  }
  if (w.operation == "flip") {
    return over(x, [=](int64_t i, int64_t j) { out(i, j) = x(i, x.columns - 1 - j); });
  }
  if (w.operation != "nonzero") return {};
  const matrix<int64_t> found(w, "out");
  return over(x, [=, next = int64_t{0}](int64_t i, int64_t j) mutable {
    if (x(i, j) == T(0) || next == found.rows) return;
    if (found.columns > 1) found(next, 1) = j;
    found(next++, 0) = i;
  });
}

template <class T>
call bind_typed(const workload& w) {
  if (w.operands.contains("mask")) return bind_masked<T>(w);
  if (!w.operands.contains("index")) return bind_whole<T>(w);
  return w.operands.at("index").dtype == "int32" ? bind_indexed<T, std::int32_t>(w)
                                                 : bind_indexed<T, int64_t>(w);
}

// Empty for a workload that has no loop here.
inline call bind(const workload& w) {
  if (!w.operands.contains("x") || w.operands.at("x").extents.size() > 2) return {};
  const std::string& dtype = w.operands.at("x").dtype;
  if (dtype == "uint8" || dtype == "bool") return bind_typed<std::uint8_t>(w);
  if (dtype == "float32") return bind_typed<float>(w);
  if (dtype == "float64") return bind_typed<double>(w);
  if (dtype == "complex128") return bind_typed<std::complex<double>>(w);
  return {};
}

}  // namespace bench::plain
