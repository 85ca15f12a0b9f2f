// Reductions and routes chosen at run time, so that one test body is compiled for all of them.
#pragma once

#include <array>
#include <idx/idx.hpp>
#include <string>
#include <vector>

#include "support/space.hpp"

namespace test {

using idx::detail::route;

inline constexpr std::array every_route{route::automatic, route::grouped, route::owned,
                                        route::atomic};
inline constexpr std::array every_operation{operation::sum, operation::prod, operation::mean,
                                            operation::amax, operation::amin};

inline std::string name_of(route way) {
  if (way == route::automatic) return "automatic";
  if (way == route::grouped) return "grouped";
  return way == route::owned ? "owned" : "atomic";
}

inline std::string name_of(operation op) {
  constexpr std::array names{"sum", "prod", "mean", "amax", "amin"};
  return names.at(static_cast<std::size_t>(op));
}

template <class T, class F>
void with_tag(operation op, const F& f) {
  if (op == operation::sum) f(idx::sum);
  if (op == operation::prod) f(idx::prod);
  if (op == operation::amax) f(idx::amax);
  if (op == operation::amin) f(idx::amin);
  if constexpr (!std::same_as<T, bool>) {
    if (op == operation::mean) f(idx::mean);
  }
}

enum class order : uint8_t { fixed, relaxed };

inline constexpr std::array both_orders{order::fixed, order::relaxed};

inline std::string name_of(order mode) {
  return mode == order::fixed ? "deterministic" : "relaxed";
}

// index_reduce along dim 0.
template <class T>
void reduce_rows(const space& e, order mode, const tensor<T>& x, const tensor<int64_t>& index,
                 const tensor<T>& source, const reference::reduction& how) {
  with_tag<T>(how.op, [&](auto op) {
    if (mode == order::fixed) {
      idx::index_reduce(e, x, 0, index, source, op, {.include_self = how.include_self});
    } else {
      idx::index_reduce(e.relaxed(), x, 0, index, source, op, {.include_self = how.include_self});
    }
  });
}

// Expects one result from a small 1-d reduction, in both modes and on every route.
template <class T>
void check_reduces(const space& e, const list<T>& old, const integers& index, const list<T>& values,
                   const reference::reduction& how, const list<T>& expected) {
  for (const auto mode : both_orders) {
    for (const auto way : every_route) {
      INFO(name_of(how.op) << ", " << name_of(mode) << ", " << name_of(way));
      const auto x = vector_of<T>(old);
      reduce_rows(idx::detail::forced(e, way), mode, x, indices(index), vector_of<T>(values), how);
      CHECK_BITS(x, expected);
    }
  }
}

}  // namespace test
