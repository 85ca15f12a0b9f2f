// Typed test data: lists on the host, tensors in the space under test, and their comparison.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <complex>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <idx/idx.hpp>
#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "reference/addressing.hpp"
#include "reference/reduction.hpp"
#include "support/inputs.hpp"
#include "support/storage.hpp"

// Compares a tensor, view or array with a list, bit for bit and in row-major order.
#define CHECK_BITS(actual, ...) CHECK(::test::mismatch((actual), __VA_ARGS__) == "")

// Also compares the shape: the result must hold what `selection` picks from `source`.
#define CHECK_PICKED(actual, ...) CHECK(::test::mispicked((actual), __VA_ARGS__) == "")

namespace test {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;
using cfloat = std::complex<float>;
using cdouble = std::complex<double>;
using reference::assigned, reference::filled, reference::picked;
using reference::operation, reference::selection, reference::size_of;

// Bools are listed as bytes, so that a true one can be any value.
template <class T>
using list = std::vector<std::conditional_t<std::same_as<T, bool>, uint8_t, T>>;

template <class T>
constexpr reference::number number_of() {
  using enum reference::number;
  if constexpr (std::same_as<T, bool>)
    return boolean;
  else if constexpr (std::same_as<T, idx::half>)
    return f16;
  else if constexpr (std::same_as<T, idx::bfloat16>)
    return bf16;
  else if constexpr (reference::is_complex<T>)
    return sizeof(T) == 8 ? c64 : c128;
  else if constexpr (std::floating_point<T>)
    return sizeof(T) == 4 ? f32 : f64;
  else if constexpr (sizeof(T) == 1)
    return std::is_signed_v<T> ? i8 : u8;
  else if constexpr (sizeof(T) == 2)
    return std::is_signed_v<T> ? i16 : u16;
  else if constexpr (sizeof(T) == 4)
    return std::is_signed_v<T> ? i32 : u32;
  else
    return std::is_signed_v<T> ? i64 : u64;
}

template <class T>
list<T> numbers(int64_t count, flavour kind = flavour::rough, uint64_t seed = 1) {
  list<T> values(count);
  fill_numbers(number_of<T>(), values.data(), count, kind, seed);
  return values;
}

// Arbitrary bit patterns, signalling NaNs among them, for operations that only move values.
template <class T>
list<T> noise(int64_t count, uint64_t seed = 1) {
  list<T> values(count);
  fill_bytes(values.data(), count * sizeof(T), seed);
  return values;
}

template <class T>
list<T> iota(int64_t count) {
  list<T> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(i);
  return values;
}

template <class T, class From>
list<T> converted(const std::vector<From>& values) {
  list<T> result;
  result.reserve(values.size());
  for (const auto value : values) result.push_back(static_cast<T>(value));
  return result;
}

template <class T>
list<T> reduced(list<T> x, const selection& to, const list<T>& values,
                const reference::reduction& how = {}) {
  reference::reduce(number_of<T>(), x.data(), to, values.data(), how);
  return x;
}

// The positions of a 1-d tensor.
inline selection flat(const integers& index) { return {{std::ssize(index)}, index}; }

template <class T>
class tensor {
 public:
  using value_type = T;

  tensor(const integers& shape, const list<T>& values, layout form = layout::dense)
      : storage_{shape, sizeof(T), std::as_bytes(std::span{values}), form} {}

  [[nodiscard]] T* data() const { return static_cast<T*>(storage_.origin()); }
  [[nodiscard]] idx::view<T> view() const { return {data(), storage_.shape(), storage_.strides()}; }
  [[nodiscard]] bytes load() const { return storage_.load(); }
  void store(const list<T>& values) const { storage_.store(std::as_bytes(std::span{values})); }

  friend idx::view<T> to_view(const tensor& self) { return self.view(); }

 private:
  storage storage_;
};

template <class T>
tensor<T> vector_of(const list<T>& values, layout form = layout::dense) {
  return {{std::ssize(values)}, values, form};
}

inline tensor<int64_t> indices(const integers& values, layout form = layout::dense) {
  return vector_of<int64_t>(values, form);
}

template <class T>
tensor<T> zeros(const integers& shape, layout form = layout::dense) {
  return {shape, list<T>(size_of(shape)), form};
}

// An output whose old contents are unlike any right answer.
template <class T>
tensor<T> blank(const integers& shape, layout form = layout::dense) {
  return {shape, noise<T>(size_of(shape), 99), form};
}

template <class X>
using element_of = std::remove_cvref_t<decltype(*std::declval<const X&>().data())>;

template <class X>
integers shape_of(const X& x) {
  integers shape(x.rank());
  for (int d = 0; d < x.rank(); ++d) shape[d] = x.extent(d);
  return shape;
}

template <class X>
integers strides_of(const X& x) {
  integers strides(x.rank());
  for (int d = 0; d < x.rank(); ++d) strides[d] = x.stride(d);
  return strides;
}

template <class X>
bytes bytes_of(const X& x) {
  if constexpr (std::same_as<X, tensor<element_of<X>>>) {
    return x.load();
  } else {
    if (x.size() == 0) return {};
    return load(x.data(), shape_of(x), strides_of(x), sizeof(element_of<X>));
  }
}

template <class X>
list<element_of<X>> values_of(const X& x) {
  const auto raw = bytes_of(x);
  list<element_of<X>> values(raw.size() / sizeof(element_of<X>));
  if (!raw.empty()) std::memcpy(static_cast<void*>(values.data()), raw.data(), raw.size());
  return values;
}

template <class X>
std::string mismatch(const X& actual, const list<element_of<X>>& expected) {
  return difference(bytes_of(actual), std::as_bytes(std::span{expected}), sizeof(element_of<X>));
}

template <class X>
std::string mispicked(const X& actual, const list<element_of<X>>& source, const selection& from) {
  if (shape_of(actual) != from.shape) {
    return "the shape is " + Catch::Detail::stringify(shape_of(actual)) + ", not " +
           Catch::Detail::stringify(from.shape);
  }
  return mismatch(actual, picked(source, from));
}

}  // namespace test
