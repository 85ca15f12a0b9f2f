// Element types and operations of the kinds that a user brings.
#pragma once

#include "support/tensor.hpp"

namespace test::user_types {

// The map x -> scale * x + shift. Composing two is associative, but not commutative.
struct affine {
  uint32_t scale;
  uint32_t shift;
};

struct compose {
  IDX_HOST_DEVICE affine operator()(affine first, affine second) const {
    return {first.scale * second.scale, (first.shift * second.scale) + second.shift};
  }
};

// A number stored in eighths, which accumulates in a built-in type.
struct eighths {
  int16_t count;
};

// A number that is its own accumulator.
struct pair {
  int32_t first;
  int32_t second;

  IDX_HOST_DEVICE friend pair operator+(pair a, pair b) {
    return {a.first + b.first, a.second + b.second};
  }
  IDX_HOST_DEVICE friend pair operator*(pair a, pair b) {
    return {a.first * b.first, a.second * b.second};
  }
  IDX_HOST_DEVICE friend pair operator/(pair a, int64_t count) {
    return {static_cast<int32_t>(a.first / count), static_cast<int32_t>(a.second / count)};
  }
  IDX_HOST_DEVICE friend bool operator<(pair a, pair b) { return a.first < b.first; }
};

}  // namespace test::user_types

template <>
struct idx::scalar_traits<test::user_types::eighths> {
  using accumulator = float;
  IDX_HOST_DEVICE static float widen(test::user_types::eighths value) {
    return static_cast<float>(value.count) / 8;
  }
  IDX_HOST_DEVICE static test::user_types::eighths narrow(float value) {
    return {static_cast<std::int16_t>(value * 8)};
  }
};

template <>
struct idx::scalar_traits<test::user_types::pair> {
  using accumulator = test::user_types::pair;
  IDX_HOST_DEVICE static accumulator widen(accumulator value) { return value; }
  IDX_HOST_DEVICE static accumulator narrow(accumulator value) { return value; }
};
