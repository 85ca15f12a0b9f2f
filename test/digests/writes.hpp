// The table's indexed writes, as calls of the library.
#pragma once

#include <complex>
#include <concepts>

#include "digests/compare.hpp"

namespace test::digests {

template <class T>
void write(const trial& t) {
  using reference::operation;
  const auto x = typed<T>(t.result, t.s.destination());
  const auto source = typed<const T>(t.values, t.s.source());
  if (t.c.what == action::assign) return idx::index_copy(t.e, x, 1, t.index, source);
  const auto reduce = [&](auto op) {
    idx::index_reduce(t.e, x, 1, t.index, source, op, {.include_self = t.c.how.include_self});
  };
  if constexpr (!std::same_as<T, bool>) {
    if (t.c.how.alpha) return idx::index_add(t.e, x, 1, t.index, source, {.alpha = *t.c.how.alpha});
    if (t.c.how.op == operation::mean) reduce(idx::mean);
  }
  if (t.c.how.op == operation::sum) reduce(idx::sum);
  if (t.c.how.op == operation::prod) reduce(idx::prod);
  if (t.c.how.op == operation::amax) reduce(idx::amax);
  if (t.c.how.op == operation::amin) reduce(idx::amin);
}

inline findings compare_writes(const conditions& under) {
  findings found;
  const auto of_type = [&]<class T>(number type, T /*zero*/) {
    compare(type, false, under, write<T>, found);
  };
  of_type(number::boolean, bool{});
  of_type(number::i8, std::int8_t{});
  of_type(number::u8, std::uint8_t{});
  of_type(number::i16, std::int16_t{});
  of_type(number::u16, std::uint16_t{});
  of_type(number::i32, std::int32_t{});
  of_type(number::u32, std::uint32_t{});
  of_type(number::i64, std::int64_t{});
  of_type(number::u64, std::uint64_t{});
  of_type(number::f16, idx::half{});
  of_type(number::bf16, idx::bfloat16{});
  of_type(number::f32, float{});
  of_type(number::f64, double{});
  of_type(number::c64, std::complex<float>{});
  of_type(number::c128, std::complex<double>{});
  return found;
}

}  // namespace test::digests
