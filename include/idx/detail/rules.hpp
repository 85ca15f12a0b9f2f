// The scalar rule of each reduction, written once for every engine in both spaces.
//
// A rule takes values of type `A` in through `enter`, joins two of its `state`s, and gives an `A`
// back through `leave`. `order_free` promises the same bits in any order.
#pragma once

#include "arithmetic.hpp"
#include "layout.hpp"

namespace idx::detail {

// Runs of this many contributions are folded left to right, then their results likewise.
inline constexpr int run_length = 256;

// The hardware atomic that does a rule's `join` on its state, if there is one.
enum class native_atomic : uint8_t { none, add, max };

template <class A>
struct rule_base {
  using state = A;
  static constexpr bool order_free = integer<A>;
  static constexpr native_atomic native = native_atomic::none;

  [[nodiscard]] IDX_INLINE bool needs_count() const { return false; }
  [[nodiscard]] IDX_INLINE A weigh(const A& contribution) const { return contribution; }
  [[nodiscard]] IDX_INLINE A enter(const A& value) const { return value; }
  [[nodiscard]] IDX_INLINE A leave(const A& total, int64_t /*count*/) const {
    return with_plain_nan(total);
  }
};

// Sum, and with `averages` the floating mean.
template <class A>
struct sum_rule : rule_base<A> {
  static constexpr native_atomic native = native_atomic::add;
  bool averages = false;
  bool weighted = false;
  A alpha{};
  fusion_barrier barrier;

  [[nodiscard]] IDX_INLINE bool needs_count() const { return averages; }
  [[nodiscard]] IDX_INLINE A weigh(const A& contribution) const {
    if constexpr (plain_number<A> || requires { alpha * contribution; }) {
      if (weighted) return multiply(alpha, contribution, barrier);
    }
    return contribution;
  }
  [[nodiscard]] IDX_INLINE A join(const A& a, const A& b) const { return add(a, b); }
  [[nodiscard]] IDX_INLINE A leave(const A& total, [[maybe_unused]] int64_t count) const {
    if constexpr (!integer<A> && (plain_number<A> || requires { total / count; })) {
      if (averages) return with_plain_nan(mean_of(total, count));
    }
    return with_plain_nan(total);
  }
};

template <class A>
struct product_rule : rule_base<A> {
  fusion_barrier barrier;
  [[nodiscard]] IDX_INLINE A join(const A& a, const A& b) const { return multiply(a, b, barrier); }
};

template <integer A>
struct integer_mean_rule : rule_base<A> {
  using state = std::conditional_t<sizeof(A) == 8, int128,
                                   std::conditional_t<std::is_signed_v<A>, int64_t, uint64_t>>;
  static constexpr native_atomic native = native_atomic::add;

  [[nodiscard]] IDX_INLINE bool needs_count() const { return true; }
  [[nodiscard]] IDX_INLINE state enter(A value) const { return +value; }
  [[nodiscard]] IDX_INLINE state join(state a, state b) const { return a + b; }
  [[nodiscard]] IDX_INLINE A leave(state total, int64_t count) const {
    const auto divisor = static_cast<state>(count);
    if constexpr (std::is_signed_v<A>) {
      if (total < 0) total -= divisor - 1;  // floors
    }
    return static_cast<A>(total / divisor);
  }
};

// amax and amin of reals, as the maximum of unsigned keys. XOR with `flip` turns the order round.
template <class A>
struct keyed_extreme_rule : rule_base<A> {
  using state = unsigned_of<sizeof(A)>;
  static constexpr bool order_free = true;
  static constexpr native_atomic native = native_atomic::max;
  static constexpr state ones = static_cast<state>(~state{0});
  state flip;

  keyed_extreme_rule(bool smallest, bool signed_integer)
      : flip{static_cast<state>((smallest ? ones : 0) ^ (signed_integer ? ones / 2 + 1 : 0))} {}

  [[nodiscard]] IDX_INLINE state enter(A value) const {
    if constexpr (integer<A>) {
      return static_cast<state>(value) ^ flip;
    } else {
      return (order_key(value) ^ flip) | (is_nan(value) ? state{ones} : 0);
    }
  }
  [[nodiscard]] IDX_INLINE state join(state a, state b) const { return greater(a, b); }
  [[nodiscard]] IDX_INLINE bool beats(state later, state earlier) const { return earlier < later; }
  [[nodiscard]] IDX_INLINE A leave(state key, int64_t /*count*/) const {
    if constexpr (integer<A>) {
      return static_cast<A>(key ^ flip);
    } else {
      return with_plain_nan(from_order_key<A>(key ^ flip));
    }
  }
};

// amax and amin of complex values and of a user's numbers.
template <class A>
struct compared_extreme_rule : rule_base<A> {
  static constexpr bool order_free = is_complex<A>;
  bool smallest = false;
  fusion_barrier barrier;

  [[nodiscard]] IDX_INLINE A join(const A& a, const A& b) const {
    if constexpr (is_complex<A>) {
      if (is_nan(a) || is_nan(b)) return nan();
      return precedes(a, b, barrier) != smallest ? b : a;
    } else {
      return beats(b, a) ? b : a;
    }
  }
  [[nodiscard]] IDX_INLINE bool beats(const A& later, const A& earlier) const {
    if constexpr (is_complex<A>) {
      if (is_nan(earlier) || is_nan(later)) return !is_nan(earlier);
      return precedes(smallest ? later : earlier, smallest ? earlier : later, barrier);
    } else {
      return smallest ? later < earlier : earlier < later;
    }
  }
  [[nodiscard]] IDX_INLINE A leave(const A& total, int64_t /*count*/) const {
    if constexpr (is_complex<A>) {
      if (is_nan(total)) return nan();
    }
    return total;
  }

 private:
  IDX_INLINE static A nan() { return {quiet_nan<decltype(A::re)>(), quiet_nan<decltype(A::re)>()}; }
};

// Assignment from a narrower type.
template <class A>
struct last_rule : rule_base<A> {
  static constexpr bool order_free = false;
  static constexpr bool opaque = true;
  [[nodiscard]] IDX_INLINE A join(const A& /*a*/, const A& b) const { return b; }
};

// The user's operation, which sees an `A` as the `Seen` of the same bits.
template <class A, class Seen, class Operation>
struct user_rule : rule_base<A> {
  static constexpr bool order_free = false;
  static constexpr bool opaque = true;
  Operation operation;

  [[nodiscard]] IDX_INLINE A join(const A& a, const A& b) const {
    return detail::bit_cast<A>(
        static_cast<Seen>(operation(detail::bit_cast<Seen>(a), detail::bit_cast<Seen>(b))));
  }
};

// Numbers go through their traits. Anything else, under a user's operation, is its own accumulator.
template <class T>
struct as_itself {
  using accumulator = T;
  IDX_INLINE static T widen(const T& x) { return x; }
  IDX_INLINE static T narrow(const T& x) { return x; }
};
template <class T>
using traits_of = std::conditional_t<number<T>, scalar_traits<T>, as_itself<T>>;

// A rule between a source type and a destination type: all that an engine knows of a reduction.
template <class Value, class Source, class Rule>
struct fold {
  using value = Value;
  using source = Source;
  using state = typename Rule::state;
  static constexpr bool order_free = Rule::order_free && built_in_number<Value>;
  static constexpr native_atomic native = Rule::native;
  // Engines may join in vain what is no contribution, but an opaque rule must not see that.
  static constexpr bool opaque = requires { Rule::opaque; };
  // Whether one compare-and-swap can update the state, and a reordering is known to be harmless.
  static constexpr bool fits_atomics = sizeof(state) <= 8 && built_in_number<Value> && !opaque;

  // Whether, with no weight, it is the same fold of the real and of the imaginary parts.
  static constexpr bool splits_in_parts =
      std::is_same_v<Rule, sum_rule<complex<double>>> && std::is_same_v<Source, Value>;

  // See groups.hpp for the folds that differ.
  static constexpr bool has_weights = false;
  static constexpr bool is_computed = false;

  Rule rule;
  bool include_self;

  [[nodiscard]] IDX_INLINE Source read(const byte* at) const { return load<Source>(at); }

  [[nodiscard]] IDX_INLINE state seed(const Value& old) const {
    return rule.enter(traits_of<Value>::widen(old));
  }
  [[nodiscard]] IDX_INLINE state take(const Source& contribution) const {
    return rule.enter(rule.weigh(widened(contribution)));
  }
  [[nodiscard]] IDX_INLINE state take_unweighted(const Source& contribution) const {
    return rule.enter(widened(contribution));
  }
  [[nodiscard]] IDX_INLINE bool is_weighted() const {
    if constexpr (requires { rule.weighted; }) {
      return rule.weighted;
    } else {
      return false;
    }
  }
  [[nodiscard]] IDX_INLINE static auto widened(const Source& contribution) {
    return exactly<typename traits_of<Value>::accumulator>(traits_of<Source>::widen(contribution));
  }
  [[nodiscard]] IDX_INLINE state join(const state& a, const state& b) const {
    return rule.join(a, b);
  }
  [[nodiscard]] IDX_INLINE Value finish(const state& total, int64_t contributions) const {
    return traits_of<Value>::narrow(rule.leave(total, contributions + (include_self ? 1 : 0)));
  }
};

// Holds a user's callable for the host, where nvcc must not ask for a device version of it.
template <class Function, class Result>
struct host_callable {
  Function function;

  template <class... Arguments>
  IDX_INLINE Result operator()([[maybe_unused]] const Arguments&... arguments) const {
#ifdef __CUDA_ARCH__
    __builtin_unreachable();
#else
    return static_cast<Result>(function(arguments...));
#endif
  }
};

template <class Space, class Function, class Result>
struct callable_for {
  static_assert(Space::is_host || std::is_class_v<Function>,
                "idx: on CUDA pass a functor or a lambda, not a function");
  using type = std::conditional_t<Space::is_host, host_callable<Function, Result>, Function>;
};

template <class Space, class Function, class Result>
using callable_in = typename callable_for<Space, Function, Result>::type;

}  // namespace idx::detail
