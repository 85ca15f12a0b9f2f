// A list of bounded length that allocates nothing, and touches only the items that it holds.
#pragma once

#include <memory>
#include <utility>

#include "config.hpp"

namespace idx::detail {

template <class T, size_t Capacity>
class short_list {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  short_list() {}  // NOLINT(*-use-equals-default): the items stay uninitialised
  short_list(const short_list& other) { *this = other; }
  ~short_list() = default;

  short_list& operator=(const short_list& other) {
    if (this != &other) std::uninitialized_copy_n(other.items_, size_ = other.size_, items_);
    return *this;
  }

  // There must be room.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    return *new (items_ + size_++) T{std::forward<Arguments>(arguments)...};
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const T* data() const { return items_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T& operator[](size_t i) const { return items_[i]; }
  T& operator[](size_t i) { return items_[i]; }

 private:
  size_t size_ = 0;
  union {
    T items_[Capacity];
  };
};

}  // namespace idx::detail
