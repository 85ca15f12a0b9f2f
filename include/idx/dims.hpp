// A short list of integers: extents, strides, dims or shifts.
#pragma once

#include <algorithm>
#include <concepts>
#include <iterator>

#include "detail/fault.hpp"

namespace idx {

/// Up to `max_rank` integers, from braces that may mix integer types or from a run-time range.
class dims {
 public:
  // A call makes and copies dozens of these. Left to itself, g++ would do each with a string
  // instruction, whose start-up would be most of a small call's time.
  dims() { std::fill_n(items_, usual_rank, 0); }
  dims(const dims& other) { *this = other; }
  ~dims() = default;

  dims& operator=(const dims& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    size_ = other.size_;
    for (int i = 0; i < usual_rank; ++i) items_[i] = other.items_[i];
    if (size_ > usual_rank) copy_rest(other);
    return *this;
  }

  template <std::integral... Items>
  dims(Items... items) : dims() {
    (push_back(static_cast<std::int64_t>(items)), ...);
  }

  template <class Range>
    requires std::integral<std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>>
  dims(const Range& items) : dims() {
    for (const auto item : items) push_back(static_cast<std::int64_t>(item));
  }

  void push_back(std::int64_t item) {
    if (size_ == max_rank) refuse_more();
    items_[size_++] = item;
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const std::int64_t* begin() const { return items_; }
  [[nodiscard]] const std::int64_t* end() const { return items_ + size_; }
  std::int64_t operator[](int i) const { return items_[i]; }
  std::int64_t& operator[](int i) { return items_[i]; }

  friend bool operator==(const dims& a, const dims& b) {
    int same = 0;  // std::equal would call memcmp
    while (same < a.size_ && same < b.size_ && a[same] == b[same]) ++same;
    return same == a.size_ && same == b.size_;
  }

 private:
  static constexpr int usual_rank = 4;

  [[noreturn, gnu::cold, IDX_OUT_OF_LINE]] static void refuse_more() {
    detail::fail<shape_error>("idx", "rank is limited to ", max_rank);
  }

  [[IDX_OUT_OF_LINE]] void copy_rest(const dims& other) {
    for (int i = usual_rank; i < size_; ++i) items_[i] = other.items_[i];
  }

  int size_ = 0;
  std::int64_t items_[max_rank];
};

namespace detail {

// The number of elements, for a shape whose bytes can be counted in 64 bits.
[[IDX_OUT_OF_LINE]] inline int64_t checked_size(const char* operation, const dims& shape,
                                                int64_t item) {
  int64_t bytes = item;
  int64_t size = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) fail<shape_error>(operation, "shape ", shape, " has a negative extent");
    if (__builtin_mul_overflow(bytes, greater(extent, 1), &bytes)) {
      fail<shape_error>(operation, "shape ", shape, " is too large");
    }
    size *= extent;
  }
  return size;
}

[[IDX_OUT_OF_LINE]] inline dims row_major_strides(const dims& shape, int64_t item) {
  dims strides = shape;
  for (int d = shape.size() - 1; d >= 0; --d) {
    strides[d] = item;
    item *= greater(shape[d], 1);
  }
  return strides;
}

}  // namespace detail
}  // namespace idx
