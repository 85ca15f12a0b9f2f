// The last, named arguments of the operations, and the concepts of their sources and predicates.
#pragma once

#include <optional>

#include "array.hpp"
#include "executor.hpp"
#include "generate.hpp"

namespace idx {

template <class T>
struct read_options {
  /// What a read gives that the bounds mode leaves out. Zero by default.
  detail::scalar<T> fill = {};
};

/// For an output of fixed capacity, where the data decides how much there is to write.
template <class T>
struct capacity_options {
  /// Pads the rest: zero by default, or -1 for coordinates.
  detail::scalar<T> fill = {};
  /// One element in the executor's memory, which receives the true count.
  view<std::int64_t> count = {};
};

struct reduce_options {
  /// Whether a touched element's old value takes part.
  bool include_self = true;
};

template <class T>
struct add_options {
  /// Multiplies each contribution, in the accumulator's type.
  detail::scalar<
      std::conditional_t<std::same_as<T, bool>, bool, typename detail::traits_of<T>::accumulator>>
      alpha = {};
};

namespace detail {

// For the commonest mistakes, a sentence is a better first error than "no matching function".
template <class X>
struct must_be_writable : std::true_type {
  static_assert(writable_tensor<X>, "idx: the destination is const");
};

template <class From, class To>
struct must_widen : std::true_type {
  static_assert(widens_to<From, To>,
                "idx: the source must have the destination's type, or widen to it exactly");
};

}  // namespace detail

/// A tensor that an operation changes in place. A const one is a compile error.
template <class X>
concept destination = tensor_like<X> && detail::must_be_writable<X>::value;

/// What may be written to a tensor of `T`: a scalar, or a tensor, stored or generated. One whose
/// elements do not widen exactly is a compile error.
template <class S, class T>
concept source_for =
    detail::scalar_for<S, T> ||
    (tensor_like<const S> && detail::must_widen<element_t<const S>, T>::value) ||
    (detail::is_generated<S> && detail::must_widen<typename S::element_type, T>::value);

/// A callable `bool(T)`; on CUDA it must be callable on the device.
template <class P>
concept predicate = !tensor_like<P> && !std::convertible_to<P, dims> &&
                    (std::is_class_v<P> || std::is_function_v<std::remove_pointer_t<P>>) &&
                    !requires(P options) { options.fill; };

template <class X, executor E>
using result_t = array<element_t<const X>, typename E::space>;

}  // namespace idx
