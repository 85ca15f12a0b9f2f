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

/// What may be written to a tensor of `T`: a scalar, or a tensor, stored or generated, whose
/// elements widen exactly.
template <class S, class T>
concept source_for = detail::scalar_for<S, T> ||
                     (tensor_like<const S> && detail::widens_to<element_t<const S>, T>) ||
                     (detail::is_generated<S> && detail::widens_to<typename S::element_type, T>);

/// A callable `bool(T)`; on CUDA it must be callable on the device.
template <class P>
concept predicate = !tensor_like<P> && !std::convertible_to<P, dims> &&
                    (std::is_class_v<P> || std::is_function_v<std::remove_pointer_t<P>>) &&
                    !requires(P options) { options.fill; };

template <class X, executor E>
using result_t = array<element_t<const X>, typename E::space>;

}  // namespace idx
