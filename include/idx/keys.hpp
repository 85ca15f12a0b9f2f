// Index arguments, and the keys of NumPy-style subscripts.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "detail/tensor.hpp"

namespace idx {
namespace detail {

struct axis_rule;
struct group_list;

// What an index stands for, if it is not simply integers in memory: a grouping, or a function.
struct index_origin {
  const group_list* groups = nullptr;
  bool on_host = false;
  const void* generator = nullptr;
  void (*evaluate)(void* call, const void* generator, const axis_rule& rule,
                   const tensor& places) = nullptr;
};

}  // namespace detail

/// Any integer tensor, borrowed and read in place. An `idx::grouping` converts to one.
class index_view {
 public:
  template <integer_tensor X>
  index_view(const X& x) : tensor_{detail::erase(x)}, signed_{std::is_signed_v<element_t<X>>} {}

  index_view(const detail::tensor& tensor, bool is_signed, const detail::index_origin& origin = {})
      : tensor_{tensor}, signed_{is_signed}, origin_{origin} {}

  /// The same index in another place or shape.
  [[nodiscard]] index_view moved_to(const detail::tensor& t) const { return {t, signed_, origin_}; }

  [[nodiscard]] const detail::tensor& tensor() const { return tensor_; }
  [[nodiscard]] bool is_signed() const { return signed_; }
  [[nodiscard]] const detail::index_origin& origin() const { return origin_; }

 private:
  detail::tensor tensor_;
  bool signed_;
  detail::index_origin origin_;
};

/// `start:stop:step`, as in Python. An empty field takes its default: `slice{1, {}, 2}` is `1::2`.
struct slice {
  struct field : std::optional<std::int64_t> {
    constexpr field() = default;
    constexpr field(std::nullopt_t /*none*/) {}
    constexpr field(std::optional<std::int64_t> value) : optional{value} {}
    template <std::integral Integer>
    constexpr field(Integer value) : optional{static_cast<std::int64_t>(+value)} {
      if (std::is_unsigned_v<Integer> && **this < 0) emplace(INT64_MAX);
    }
  };

  field start = std::nullopt;
  field stop = std::nullopt;
  field step = std::nullopt;
};

inline constexpr slice all{};
inline constexpr struct newaxis_t {
} newaxis{};
inline constexpr struct ellipsis_t {
} ellipsis{};

/// One entry of a subscript: an integer tensor, a mask, an integer, a slice, `newaxis` or
/// `ellipsis`. A `bool` is a 0-d mask. Tensors are borrowed.
class key {
 public:
  struct integer {
    std::int64_t bits;
    bool is_signed;
  };
  struct mask {
    detail::tensor tensor;
  };

  key(const index_view& index) : value_{index} {}
  template <class X>
    requires(!std::same_as<X, key> && std::convertible_to<const X&, index_view>)
  key(const X& index) : value_{std::in_place_type<index_view>, index} {}
  template <tensor_of<bool> X>
  key(const X& selected) : value_{mask{detail::erase(selected)}} {}
  template <std::integral Integer>
  key(Integer i) : value_{integer{static_cast<std::int64_t>(+i), std::is_signed_v<Integer>}} {
    if constexpr (std::same_as<Integer, bool>) {
      static constexpr std::array truths{false, true};
      value_ = mask{detail::immediate(&truths[i ? 1 : 0], 1)};
    }
  }
  key(const slice& range) : value_{range} {}
  key(newaxis_t axis) : value_{axis} {}
  key(ellipsis_t rest) : value_{rest} {}

  /// The key as a `Kind`, or null if it is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&value_);
  }

 private:
  std::variant<index_view, mask, integer, slice, newaxis_t, ellipsis_t> value_;
};

/// A subscript that is built key by key at run time.
using keys = std::vector<key>;

/// A subscript from `at`, which allocates nothing. With a mask, its result's size depends on the
/// data.
template <std::size_t Size, bool HasMask>
struct fixed_keys {
  std::array<key, Size> list;

  operator keys() const { return keys(list.begin(), list.end()); }
};

/// A subscript of either kind, or keys in braces, borrowed for a call.
class key_span : public std::span<const key> {
 public:
  key_span(const keys& list) : span{list} {}
  key_span(std::initializer_list<key> list) : span{list.begin(), list.size()} {}
  template <std::size_t Size, bool HasMask>
  key_span(const fixed_keys<Size, HasMask>& fixed) : span{fixed.list.data(), Size} {}
};

/// `at(i, all, 2)` is NumPy's `[i, :, 2]`.
template <std::convertible_to<key>... Keys>
auto at(const Keys&... each) {
  return fixed_keys<sizeof...(Keys), (tensor_of<Keys, bool> || ...)>{{key(each)...}};
}

namespace detail {

template <class Keys>
inline constexpr bool has_mask_key = false;
template <std::size_t Size>
inline constexpr bool has_mask_key<fixed_keys<Size, true>> = true;

}  // namespace detail
}  // namespace idx
