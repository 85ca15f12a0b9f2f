// The owning tensor that operations return.
#pragma once

#include <memory>
#include <utility>

#include "view.hpp"

namespace idx {

/// Owning and move-only; row-major, except as `nonzero` returns it. `Space` is `idx::host` or
/// `idx::device`. Device memory is freed in the order of the stream that allocated it, so that
/// stream must outlive the array.
template <class T, class Space>
class array {
 public:
  using element_type = T;
  using space = Space;

  /// An empty array of rank 1.
  array() = default;

  /// Uninitialised elements, from the executor's memory.
  template <class Executor>
    requires std::same_as<typename Executor::space, Space>
  array(const Executor& executor, const dims& extents)
      : memory_{executor.allocate(
            static_cast<std::size_t>(detail::checked_size("array", extents, sizeof(T))) * sizeof(T),
            alignof(T))},
        view_{static_cast<T*>(memory_.get()), extents} {}

  explicit array(const dims& extents) : array{Space{}, extents} {}

  /// Adopts `memory`, in which `elements` lie densely.
  array(std::shared_ptr<void> memory, const idx::view<T>& elements)
      : memory_{std::move(memory)}, view_{elements} {}

  array(const array&) = delete;
  array& operator=(const array&) = delete;
  array(array&& other) noexcept
      : memory_{std::move(other.memory_)}, view_{std::exchange(other.view_, {})} {}
  array& operator=(array&& other) noexcept {
    memory_ = std::exchange(other.memory_, nullptr);
    view_ = std::exchange(other.view_, {});
    return *this;
  }
  ~array() = default;

  [[nodiscard]] idx::view<T> view() { return view_; }
  [[nodiscard]] idx::view<const T> view() const { return view_; }
  [[nodiscard]] idx::view<T> column(std::int64_t j) { return view_.column(j); }
  [[nodiscard]] idx::view<const T> column(std::int64_t j) const { return view_.column(j); }

  [[nodiscard]] T* data() { return view_.data(); }
  [[nodiscard]] const T* data() const { return view_.data(); }
  [[nodiscard]] std::int64_t size() const { return view_.size(); }
  [[nodiscard]] std::int64_t rank() const { return view_.rank(); }
  [[nodiscard]] std::int64_t extent(std::int64_t d) const { return view_.extent(d); }
  [[nodiscard]] std::int64_t stride(std::int64_t d) const { return view_.stride(d); }
  [[nodiscard]] std::span<const std::int64_t> extents() const { return view_.extents(); }
  [[nodiscard]] std::span<const std::int64_t> strides() const { return view_.strides(); }

  template <std::integral... Coordinates>
    requires(Space::is_host)
  T& operator()(Coordinates... coordinates) {
    return view_(coordinates...);
  }
  template <std::integral... Coordinates>
    requires(Space::is_host)
  const T& operator()(Coordinates... coordinates) const {
    return view_(coordinates...);
  }

  /// Iteration is in memory order.
  T* begin()
    requires(Space::is_host)
  {
    return data();
  }
  T* end()
    requires(Space::is_host)
  {
    return data() + size();
  }
  const T* begin() const
    requires(Space::is_host)
  {
    return data();
  }
  const T* end() const
    requires(Space::is_host)
  {
    return data() + size();
  }

  friend const idx::view<T>& to_view(array& a) { return a.view_; }
  friend idx::view<const T> to_view(const array& a) { return a.view_; }

 private:
  std::shared_ptr<void> memory_;
  idx::view<T> view_;
};

namespace detail {

template <class X>
inline constexpr bool is_device_array = false;
template <class T, class Space>
inline constexpr bool is_device_array<array<T, Space>> = !Space::is_host;

// An array is the only argument whose type says where its memory is.
template <bool OnHost, class X>
struct must_reach : std::true_type {};
template <bool OnHost, class T, class Space>
struct must_reach<OnHost, array<T, Space>> : std::true_type {
  static_assert(!OnHost || Space::is_host,
                "idx: a host executor cannot reach a device array; use idx::to_host");
  static_assert(OnHost || !Space::is_host,
                "idx: a device executor cannot reach a host array; use idx::to_device");
};

}  // namespace detail
}  // namespace idx
