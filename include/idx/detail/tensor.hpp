// A tensor with its element type erased: what lowering and the engines work on.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "../array.hpp"

namespace idx::detail {

enum class residence : uint8_t {
  unknown,
  immediate  // one value in the caller's host memory, whatever the space
};

struct tensor {
  byte* data = nullptr;
  int64_t item = 1;  // bytes an element
  dims shape;
  dims strides;  // in bytes
  residence where = residence::unknown;

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] bool is_scalar() const { return where == residence::immediate && rank() == 0; }
  [[nodiscard]] int64_t size() const {
    int64_t size = 1;
    for (const int64_t extent : shape) size *= extent;
    return size;
  }

  // The same memory, to be given new dimensions.
  [[nodiscard]] tensor origin() const { return {data, item, {}, {}, where}; }

  void add_dim(int64_t extent, int64_t stride) {
    shape.push_back(extent);
    strides.push_back(extent > 1 ? stride : 0);
  }
};

// `strides` count elements.
[[IDX_OUT_OF_LINE]] inline tensor strided(const void* data, int64_t item, int64_t rank,
                                          const int64_t* extents, const int64_t* strides) {
  tensor t;
  t.data = static_cast<byte*>(const_cast<void*>(data));
  t.item = item;
  for (int64_t d = 0; d < rank; ++d) t.add_dim(extents[d], extents[d] > 1 ? strides[d] * item : 0);
  return t;
}

template <tensor_like X>
tensor erase(X&& x) {
  const auto& v = view_of(x);
  return strided(v.data(), size_of<element_t<X>>, v.rank(), v.extents().data(), v.strides().data());
}

template <class T>
view<T> typed(const tensor& t) {
  dims strides = t.strides;
  for (int d = 0; d < t.rank(); ++d) strides[d] /= size_of<T>;
  return {reinterpret_cast<T*>(t.data), t.shape, strides};
}

[[IDX_OUT_OF_LINE]] inline tensor dense(void* data, int64_t item, const dims& shape) {
  return {static_cast<byte*>(data), item, shape, row_major_strides(shape, item)};
}

inline tensor immediate(const void* value, int64_t item) {
  return {static_cast<byte*>(const_cast<void*>(value)), item, {}, {}, residence::immediate};
}

// One value seen at every position of `shape`.
[[IDX_OUT_OF_LINE]] inline tensor repeated(const tensor& value, const dims& shape) {
  tensor t = value.origin();
  for (const int64_t extent : shape) t.add_dim(extent, 0);
  return t;
}

[[IDX_OUT_OF_LINE]] inline tensor at_least_1d(const tensor& t) {
  return t.rank() > 0 ? t : repeated(t, {1});
}

inline tensor narrowed(tensor t, int dim, int64_t start, int64_t length) {
  if (t.size() > 0 && length > 0) t.data += start * t.strides[dim];
  t.shape[dim] = length;
  return t;
}

inline bool is_row_major(const tensor& t) {
  int64_t expected = t.item;
  for (int d = t.rank() - 1; d >= 0; --d) {
    if (t.shape[d] > 1 && t.strides[d] != expected) return t.size() == 0;
    expected *= t.shape[d];
  }
  return true;
}

// Dimension numbers, from the smallest stride to the largest.
[[IDX_OUT_OF_LINE]] inline dims memory_order(const tensor& t) {
  dims order;
  for (int d = t.rank() - 1; d >= 0; --d) {
    int i = order.size();
    order.push_back(d);
    for (; i > 0 && absolute(t.strides[static_cast<int>(order[i - 1])]) > absolute(t.strides[d]);
         --i) {
      std::swap(order[i - 1], order[i]);
    }
  }
  return order;
}

struct byte_range {
  uint64_t begin = 0;
  uint64_t end = 0;
};

[[IDX_OUT_OF_LINE]] inline byte_range footprint(const tensor& t) {
  if (t.size() == 0) return {};
  byte_range range{address_of(t.data), address_of(t.data) + static_cast<uint64_t>(t.item)};
  for (int d = 0; d < t.rank(); ++d) {
    const int64_t reach = (t.shape[d] - 1) * t.strides[d];
    (reach < 0 ? range.begin : range.end) += static_cast<uint64_t>(reach);
  }
  return range;
}

inline bool overlap(byte_range a, byte_range b) { return a.begin < b.end && b.begin < a.end; }

// False only where each stride steps over all that the smaller strides reach.
inline bool may_overlap_itself(const tensor& t) {
  if (t.size() == 0) return false;
  int64_t reach = t.item;
  for (const int64_t dim : memory_order(t)) {
    const int d = static_cast<int>(dim);
    if (t.shape[d] == 1) continue;
    if (absolute(t.strides[d]) < reach) return true;
    reach += (t.shape[d] - 1) * absolute(t.strides[d]);
  }
  return false;
}

}  // namespace idx::detail
