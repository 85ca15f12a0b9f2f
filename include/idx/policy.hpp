// Reductions, modes, and the policy that turns them into kernels.
#pragma once

#include "detail/rules.hpp"

namespace idx {

namespace mode {
/// The same bits in every space, at any thread count.
struct deterministic {};
/// Any order of contributions.
struct relaxed {};
}  // namespace mode

/// The built-in reductions. Any associative `T(T, T)` may stand in their place.
inline constexpr struct sum_t {
} sum{};
inline constexpr struct prod_t {
} prod{};
inline constexpr struct mean_t {
} mean{};
inline constexpr struct amax_t {
} amax{};
inline constexpr struct amin_t {
} amin{};

namespace detail {
struct assign_t {};

struct addressing;

// A lowered write, and the options that its reduction takes.
template <class Space>
struct write_job {
  typename Space::context& c;
  const addressing& lowered;
  bool include_self;
  const byte* alpha;
};

template <class T, class... Options>
concept one_of = (std::same_as<T, Options> || ...);
}  // namespace detail

template <class R>
concept built_in_reduction = detail::one_of<R, sum_t, prod_t, mean_t, amax_t, amin_t>;

template <class R>
concept reduction = built_in_reduction<R> || (std::is_class_v<R> && std::copy_constructible<R>) ||
                    std::is_function_v<std::remove_pointer_t<R>>;

/// What a call deduces from its destination and its executor. It fixes the accumulator and the
/// scalar rule, and says whether the space's engine may reorder contributions.
///
/// To compile a policy's indexed writes once for a whole project, put the first line in a header
/// and the second in one source file:
///
///     extern template struct idx::policy<float, idx::host, idx::mode::deterministic>;
///     template struct idx::policy<float, idx::host, idx::mode::deterministic>;
template <class Scalar, class Space, class Mode>
struct policy {
  using scalar = Scalar;
  using space = Space;
  using mode = Mode;
  using accumulator = typename detail::traits_of<Scalar>::accumulator;

  template <class Fold>
  static constexpr bool may_reorder =
      (Fold::fits_atomics || (Fold::splits_in_parts && !Space::is_host)) &&
      (Fold::order_free || std::same_as<Mode, idx::mode::relaxed>);

  /// The fold of `Source` elements into `Scalar`s. `alpha`, if not null, points to an accumulator.
  template <class Source, class Reduction>
  static auto fold(const Reduction& reduction, bool include_self, const std::byte* alpha) {
    static_assert(number<Scalar> || !built_in_reduction<Reduction>,
                  "idx: specialise idx::scalar_traits to reduce this element type");
    static_assert(!std::same_as<Scalar, bool> || !std::same_as<Reduction, mean_t>,
                  "idx: bool has no mean");
    using stored = detail::canonical_t<Scalar>;
    using source = detail::canonical_t<Source>;
    // Signed and unsigned integers share the kernels in which only their bits matter.
    constexpr bool signless = detail::integer<stored> && std::same_as<stored, source> &&
                              detail::one_of<Reduction, sum_t, prod_t, amax_t, amin_t>;
    using value = std::conditional_t<signless, detail::unsigned_of<sizeof(Scalar)>, stored>;
    using wide = typename detail::traits_of<value>::accumulator;
    auto rule = rule_for<wide>(reduction, alpha);
    return detail::fold<value, std::conditional_t<signless, value, source>, decltype(rule)>{
        rule, include_self};
  }

  /// Hands a fold to the space's engine.
  template <class Fold>
  static void reduce(const detail::write_job<Space>& job, const Fold& folding) {
    run_reduce(job.c, job.lowered, folding, std::bool_constant<may_reorder<Fold>>{});
  }

  /// The indexed writes of `Scalar`s. They are defined below and not inline, or `extern` would not
  /// hold them back.
  static void write(const detail::write_job<Space>& job, detail::assign_t);
  static void write(const detail::write_job<Space>& job, sum_t)
    requires detail::built_in_number<Scalar>;
  static void write(const detail::write_job<Space>& job, prod_t)
    requires detail::built_in_number<Scalar>;
  static void write(const detail::write_job<Space>& job, mean_t)
    requires(detail::built_in_number<Scalar> && !std::same_as<Scalar, bool>);
  static void write(const detail::write_job<Space>& job, amax_t)
    requires detail::built_in_number<Scalar>;
  static void write(const detail::write_job<Space>& job, amin_t)
    requires detail::built_in_number<Scalar>;

 private:
  template <class A, class Reduction>
  static auto rule_for(const Reduction& reduction, const std::byte* alpha) {
    constexpr bool logical = std::same_as<Scalar, bool>;
    constexpr bool smallest = detail::one_of<Reduction, amin_t, prod_t>;
    if constexpr (std::same_as<Reduction, detail::assign_t>) {
      return detail::last_rule<A>{};
    } else if constexpr (!built_in_reduction<Reduction>) {
      return user_rule_for<A, std::decay_t<Reduction>>(reduction);
    } else if constexpr (logical || detail::one_of<Reduction, amax_t, amin_t>) {
      if constexpr (detail::integer<A> || detail::real_float<A>) {
        constexpr bool is_signed = detail::integer<A> && std::is_signed_v<accumulator>;
        return detail::keyed_extreme_rule<A>{smallest, is_signed};
      } else {
        return detail::compared_extreme_rule<A>{{}, smallest, {}};
      }
    } else if constexpr (std::same_as<Reduction, prod_t>) {
      return detail::product_rule<A>{};
    } else if constexpr (std::same_as<Reduction, mean_t> && detail::integer<A>) {
      return detail::integer_mean_rule<A>{};
    } else {
      constexpr bool averages = std::same_as<Reduction, mean_t>;
      static_assert(
          !averages || detail::plain_number<A> || requires(A a) { a / std::int64_t{}; },
          "idx: a mean needs an accumulator that divides by a count");
      return detail::sum_rule<A>{
          {}, averages, alpha != nullptr, alpha ? detail::load<A>(alpha) : A{}, {}};
    }
  }

  // The operation sees the element's own type, except that 16-bit floats accumulate as float.
  template <class A, class Operation>
  static auto user_rule_for(const Operation& operation) {
    constexpr bool own_type = detail::built_in_number<Scalar> && sizeof(Scalar) == sizeof(A);
    using seen = std::conditional_t<own_type, Scalar, A>;
    return detail::user_rule<A, seen, detail::callable_in<Space, Operation, seen>>{{}, {operation}};
  }
};

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, detail::assign_t) {
  run_assign(job.c, job.lowered, std::same_as<Mode, idx::mode::relaxed>);
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, sum_t)
  requires detail::built_in_number<Scalar>
{
  reduce(job, fold<Scalar>(sum, job.include_self, job.alpha));
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, prod_t)
  requires detail::built_in_number<Scalar>
{
  reduce(job, fold<Scalar>(prod, job.include_self, job.alpha));
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, mean_t)
  requires(detail::built_in_number<Scalar> && !std::same_as<Scalar, bool>)
{
  reduce(job, fold<Scalar>(mean, job.include_self, job.alpha));
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, amax_t)
  requires detail::built_in_number<Scalar>
{
  reduce(job, fold<Scalar>(amax, job.include_self, job.alpha));
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, amin_t)
  requires detail::built_in_number<Scalar>
{
  reduce(job, fold<Scalar>(amin, job.include_self, job.alpha));
}

}  // namespace idx
