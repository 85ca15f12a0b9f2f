// Every scalar type under every reduction. This is the one place that compiles them all.
#pragma once

#include "support/reducing.hpp"

namespace test::scalar_types {

struct workload {
  int64_t slots;
  int64_t count;
  int64_t width;
  spread kind;
  layout form;
};

inline constexpr std::array workloads{workload{301, 500, 1, spread::uniform, layout::dense},
                                      workload{7, 3000, 1, spread::hot, layout::misaligned},
                                      workload{5003, 40'000, 1, spread::padded, layout::dense},
                                      workload{5003, 9001, 3, spread::padded, layout::transposed},
                                      workload{40, 1500, 3, spread::zipf, layout::strided},
                                      workload{9, 400, 32, spread::hot, layout::dense},
                                      workload{20, 60, 77, spread::padded, layout::misaligned}};

// The sign of a zero in a complex product depends on the order. Adding zero removes it.
template <class T>
list<T> without_signed_zeros(list<T> values) {
  if constexpr (reference::is_complex<T>) {
    for (auto& value : values) value += T{};
  }
  return values;
}

template <class T>
void check_workload(const space& e, const workload& w, operation op, order mode, flavour kind) {
  const integers shape{w.slots, w.width};
  const auto rows = random_indices(w.count, w.slots, w.kind);
  const auto at = reference::slices(shape, 0, rows);
  const auto old = numbers<T>(size_of(shape), kind);
  const auto values = numbers<T>(size_of(at.shape), kind, 2);
  const auto index = indices(rows);
  const tensor<T> source{at.shape, values, w.form};
  const tensor<T> x{shape, old, w.form};
  for (const bool self : {true, false}) {
    const bool loose = mode == order::relaxed && op == operation::prod;
    const auto expected = reduced<T>(old, at, values, {op, self});
    for (const auto way : every_route) {
      INFO(name_of(op) << ", " << name_of(mode) << ", " << name_of(way) << ", self " << self << ", "
                       << w.count << " rows of " << w.width << " into " << w.slots);
      x.store(old);
      reduce_rows(idx::detail::forced(e, way).bounds(idx::bounds::pad), mode, x, index, source,
                  {op, self});
      if (loose) x.store(without_signed_zeros<T>(values_of(x)));
      CHECK_BITS(x, loose ? without_signed_zeros<T>(expected) : expected);
    }
  }
}

template <class T>
void check_type(const space& e) {
  for (const auto op : every_operation) {
    if (std::same_as<T, bool> && op == operation::mean) continue;
    for (const auto& w : workloads) {
      check_workload<T>(e, w, op, order::fixed, order_sensitive(op));
      check_workload<T>(e, w, op, order::relaxed, order_free(op));
    }
    for (const auto& v : variants()) {
      INFO("special values, " << v.name);
      check_workload<T>(v.executor, {700, 1500, 1, spread::uniform, layout::dense}, op,
                        order::fixed, flavour::special);
      check_workload<T>(v.executor, {30, 70, 37, spread::uniform, layout::dense}, op, order::fixed,
                        flavour::special);
    }
  }
}

SPACE_TEST("every reduction of bool", "[types]") { check_type<bool>(e); }
SPACE_TEST("every reduction of int8", "[types]") { check_type<int8_t>(e); }
SPACE_TEST("every reduction of uint8", "[types]") { check_type<uint8_t>(e); }
SPACE_TEST("every reduction of int16", "[types]") { check_type<int16_t>(e); }
SPACE_TEST("every reduction of uint16", "[types]") { check_type<uint16_t>(e); }
SPACE_TEST("every reduction of int32", "[types]") { check_type<int32_t>(e); }
SPACE_TEST("every reduction of uint32", "[types]") { check_type<uint32_t>(e); }
SPACE_TEST("every reduction of int64", "[types]") { check_type<int64_t>(e); }
SPACE_TEST("every reduction of uint64", "[types]") { check_type<uint64_t>(e); }
SPACE_TEST("every reduction of half", "[types]") { check_type<idx::half>(e); }
SPACE_TEST("every reduction of bfloat16", "[types]") { check_type<idx::bfloat16>(e); }
SPACE_TEST("every reduction of float", "[types]") { check_type<float>(e); }
SPACE_TEST("every reduction of double", "[types]") { check_type<double>(e); }
SPACE_TEST("every reduction of complex float", "[types]") { check_type<cfloat>(e); }
SPACE_TEST("every reduction of complex double", "[types]") { check_type<cdouble>(e); }

}  // namespace test::scalar_types
