// Tensors whose elements are computed where they are used.
#pragma once

#include <type_traits>
#include <utility>

#include "dims.hpp"

namespace idx {
namespace detail {

template <class Function, class... Coordinates>
constexpr auto first_fitting_call() {
  if constexpr (std::is_invocable_v<const Function&, Coordinates...>) {
    using result = std::invoke_result_t<const Function&, Coordinates...>;
    return std::pair{std::type_identity<std::remove_cvref_t<result>>{},
                     std::integral_constant<int, sizeof...(Coordinates)>{}};
  } else if constexpr (sizeof...(Coordinates) < 4) {
    return first_fitting_call<Function, Coordinates..., int64_t>();
  } else {
    static_assert(sizeof...(Coordinates) < 4, "idx: a generator takes 1 to 4 integers");
  }
}

}  // namespace detail

/// What `idx::generate` returns.
template <class Function>
class generated {
  using signature = decltype(detail::first_fitting_call<Function, std::int64_t>());

 public:
  using element_type = typename signature::first_type::type;
  static constexpr int arity = signature::second_type::value;

  generated(const dims& shape, Function function) : shape_{shape}, function_{std::move(function)} {
    detail::checked_size("generate", shape, 8);
    if (arity > 1 && arity != shape.size()) {
      detail::fail<shape_error>("generate", "a function of ", +arity,
                                " coordinates does not fit shape ", shape);
    }
  }

  [[nodiscard]] const dims& shape() const { return shape_; }
  [[nodiscard]] const Function& function() const { return function_; }

 private:
  dims shape_;
  Function function_;
};

/// A tensor of `function(position)`, by row-major position, or of `function(i, j, ...)`, by up to
/// four coordinates. It serves as the source of any indexed write, and as an index anywhere but in
/// `idx::at`, `idx::edges`, `bincount` and `repeat_interleave`.
///
///     idx::index_add(e, sums, 0, idx::generate({n}, voxel_of{points}), points);
///
/// The function runs in the executor's space, in any order and on any thread. It must depend only
/// on its arguments and on memory that the call does not write.
template <class Function>
generated<Function> generate(const dims& shape, Function function) {
  return {shape, std::move(function)};
}

namespace detail {

template <class X>
inline constexpr bool is_generated = false;
template <class Function>
inline constexpr bool is_generated<generated<Function>> = true;

}  // namespace detail
}  // namespace idx
