// Borrowed strided tensors, and everything that a call accepts as one.
#pragma once

#include <concepts>
#include <span>
#include <utility>

#include "dims.hpp"

namespace idx {
namespace detail {

// Afterwards no offset in bytes can overflow, nor can a stride times its extent.
inline void check_strides(const char* operation, const dims& shape, const dims& strides,
                          int64_t item) {
  int64_t reach = item;
  for (int d = 0; d < shape.size(); ++d) {
    if (shape[d] <= 1) continue;
    int64_t span = 0;
    if (__builtin_mul_overflow(strides[d], shape[d] * item, &span) || span == INT64_MIN ||
        __builtin_add_overflow(reach, absolute(span - strides[d] * item), &reach)) {
      fail<shape_error>(operation, "strides ", strides, " are too large for shape ", shape);
    }
  }
}

inline int64_t checked_elements(const char* operation, const void* data, const dims& shape,
                                int64_t item) {
  const int64_t size = checked_size(operation, shape, item);
  if (data == nullptr && size > 0) {
    fail<value_error>(operation, "the data of shape ", shape, " is null");
  }
  return size;
}

}  // namespace detail

/// A pointer, extents, and strides in elements, of any sign. It owns nothing and belongs to no
/// space: the executor says where the memory is. The constructors throw `shape_error` for a
/// negative extent, or for bytes that 64 bits cannot count, and `value_error` for null elements.
template <class T>
class view {
  static_assert(std::is_trivially_copyable_v<T>, "idx: elements must be trivially copyable");

 public:
  using element_type = T;

  /// An empty view of rank 1.
  view() : extents_{0}, strides_{1} {}

  /// A contiguous row-major view. `{pointer, {}}` is 0-d.
  view(T* data, const dims& extents)
      : data_{data},
        size_{detail::checked_elements("view", data, extents, sizeof(T))},
        extents_{extents},
        strides_{detail::row_major_strides(extents, 1)} {}

  view(T* data, const dims& extents, const dims& strides)
      : data_{data},
        size_{detail::checked_elements("view", data, extents, sizeof(T))},
        extents_{extents},
        strides_{strides} {
    if (extents.size() != strides.size()) {
      detail::fail<shape_error>("view", "extents ", extents, " and strides ", strides,
                                " differ in length");
    }
    detail::check_strides("view", extents, strides, sizeof(T));
  }

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  view(const view<Mutable>& other)
      : data_{other.data_},
        size_{other.size_},
        extents_{other.extents_},
        strides_{other.strides_} {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t rank() const { return extents_.size(); }
  [[nodiscard]] std::int64_t extent(std::int64_t d) const { return extents_[static_cast<int>(d)]; }
  [[nodiscard]] std::int64_t stride(std::int64_t d) const { return strides_[static_cast<int>(d)]; }
  [[nodiscard]] std::span<const std::int64_t> extents() const {
    return {extents_.begin(), extents_.end()};
  }
  [[nodiscard]] std::span<const std::int64_t> strides() const {
    return {strides_.begin(), strides_.end()};
  }

  /// One element of host memory, unchecked.
  template <std::integral... Coordinates>
  T& operator()(Coordinates... coordinates) const {
    std::int64_t offset = 0;
    [[maybe_unused]] int d = 0;
    ((offset += static_cast<std::int64_t>(coordinates) * strides_[d++]), ...);
    return data_[offset];
  }

  /// Column `j` of a matrix.
  [[nodiscard]] view column(std::int64_t j) const {
    if (rank() != 2 || j < 0 || j >= extent(1)) {
      detail::fail<shape_error>("column", "shape ", extents_, " has no column ", j);
    }
    return {size_ == 0 ? data_ : data_ + j * stride(1), {extent(0)}, {stride(0)}};
  }

 private:
  friend view<const T>;

  T* data_ = nullptr;
  std::int64_t size_ = 0;
  dims extents_;
  dims strides_;
};

namespace detail {

template <class X>
inline constexpr bool is_view = false;
template <class T>
inline constexpr bool is_view<view<T>> = true;

template <class X>
concept hooked = requires(X& x) { requires is_view<std::remove_cvref_t<decltype(to_view(x))>>; };

template <class X>
concept strided_mdspan = requires(X& x) {
  requires std::is_pointer_v<typename X::data_handle_type>;
  x.mapping().stride(0);
} || requires(X& x) { requires std::is_pointer_v<typename X::data_handle_type> && X::rank() == 0; };

// Thrust's iterators wrap a pointer, but do not say that they are contiguous.
template <class Iterator>
concept steps_by_one = std::contiguous_iterator<Iterator> || requires(Iterator i) {
  requires std::is_pointer_v<std::remove_cvref_t<decltype(i.base())>>;
};

// `data()` and `size()` are not enough: a strided row of an Eigen matrix has them too.
template <class X>
concept contiguous_range = requires(X& x) {
  requires std::is_pointer_v<decltype(std::data(x))>;
  std::size(x);
  { std::begin(x) } -> steps_by_one;
};

}  // namespace detail

/// A view, an array, a strided mdspan, a contiguous range, or any class for which
/// argument-dependent lookup finds a `to_view(x)` that returns an `idx::view`.
template <class X>
concept tensor_like =
    detail::is_view<std::remove_cvref_t<X>> || detail::hooked<std::remove_reference_t<X>> ||
    detail::strided_mdspan<std::remove_reference_t<X>> ||
    detail::contiguous_range<std::remove_reference_t<X>>;

/// The view that a call makes of an argument.
template <tensor_like X>
decltype(auto) view_of(X&& x) {
  using type = std::remove_reference_t<X>;
  if constexpr (detail::is_view<std::remove_const_t<type>>) {
    if constexpr (std::is_lvalue_reference_v<X>) {
      return std::as_const(x);
    } else {
      return std::remove_const_t<type>{x};
    }
  } else if constexpr (detail::hooked<type>) {
    return to_view(x);
  } else if constexpr (detail::strided_mdspan<type>) {
    dims extents;
    dims strides;
    if constexpr (type::rank() > 0) {
      for (std::size_t d = 0; d < type::rank(); ++d) {
        extents.push_back(static_cast<std::int64_t>(x.extent(d)));
        strides.push_back(static_cast<std::int64_t>(x.stride(d)));
      }
    }
    return view<typename type::element_type>{x.data_handle(), extents, strides};
  } else {
    return view<std::remove_pointer_t<decltype(std::data(x))>>{std::data(x), {std::size(x)}};
  }
}

namespace detail {
template <class X>
using viewed_t = typename std::remove_cvref_t<decltype(view_of(std::declval<X&>()))>::element_type;
}

/// A tensor's element type, without const.
template <tensor_like X>
using element_t = std::remove_const_t<detail::viewed_t<X>>;

template <class X>
concept writable_tensor = tensor_like<X> && !std::is_const_v<detail::viewed_t<X>>;

template <class X, class T>
concept tensor_of = tensor_like<X> && std::same_as<element_t<X>, T>;

/// A writable tensor of `T`: the output of an `_into` call.
template <class X, class T>
concept output_of = writable_tensor<X> && tensor_of<X, T>;

template <class X>
concept integer_tensor = tensor_like<X> && std::integral<element_t<X>> && !tensor_of<X, bool>;

/// Reads one-byte elements as a mask, in which any byte but zero is true.
template <tensor_like X>
  requires(sizeof(element_t<X>) == 1)
view<const bool> mask(const X& bytes) {
  const auto& v = view_of(bytes);
  return {reinterpret_cast<const bool*>(v.data()), v.extents(), v.strides()};
}

}  // namespace idx
