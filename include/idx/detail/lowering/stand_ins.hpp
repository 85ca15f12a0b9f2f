// What may stand in for an index array: a grouping, or a generated tensor. Either becomes an array
// of checked places before lowering, so that no engine knows of them.
#pragma once

#include "call.hpp"

namespace idx::detail {

// A generated tensor's element at a row-major position.
template <class Callable, class Result, int Arity>
struct evaluator {
  Callable function;
  splitter extents[Arity];

  IDX_INLINE Result operator()(int64_t position) const { return with_inner(position); }

 private:
  template <class... Inner>
  [[nodiscard]] IDX_INLINE Result with_inner(int64_t outer, Inner... inner) const {
    constexpr int dim = Arity - 1 - static_cast<int>(sizeof...(Inner));
    if constexpr (dim == 0) {
      return function(outer, inner...);
    } else {
      const int64_t coordinate = extents[dim].split_any(outer);
      return with_inner(outer, coordinate, inner...);
    }
  }
};

template <class Space, class Function>
auto evaluator_of(const generated<Function>& given) {
  using result = typename generated<Function>::element_type;
  using callable = callable_in<Space, Function, result>;
  constexpr int arity = generated<Function>::arity;
  const callable function{given.function()};
  evaluator<callable, result, arity> made{function, {}};
  for (int d = 1; d < arity; ++d) made.extents[d] = splitter::of(given.shape()[d]);
  return made;
}

template <class Evaluator>
struct place_generated {
  Evaluator index_at;
  axis_rule rule;
  byte* places;
  bool wide;

  template <class Report>
  IDX_INLINE void operator()(int64_t position, const Report& report) const {
    const auto index = static_cast<int64_t>(+index_at(position));
    const int64_t place = rule.place(index);
    if (place == out_of_range) report(rule.fault_of(index, position));
    if (wide) {
      store(places + 8 * position, place);
    } else {
      store(places + 4 * position, static_cast<int32_t>(place));
    }
  }
};

// An index argument. A generated one gets its kernel here, where the space is known.
template <class Context>
class index_argument : public index_view {
 public:
  template <class X>
    requires std::convertible_to<const X&, index_view>
  index_argument(const X& index) : index_view(index) {
    static_assert(must_reach<Context::is_host, X>::value);
  }

  template <tensor_like X>
    requires(!std::convertible_to<const X&, index_view>)
  index_argument(const X& index) : index_view{erase(index), false} {
    static_assert(integer_tensor<X>, "idx: an index must be a tensor of integers");
  }

  template <class Function>
    requires integer<typename generated<Function>::element_type>
  index_argument(const generated<Function>& index)
      : index_view{numbering(index.shape()),
                   std::is_signed_v<typename generated<Function>::element_type>,
                   {nullptr, false, &index, evaluate<Function>}} {}

 private:
  template <class Function>
  static void evaluate(void* c, const void* index, const axis_rule& rule,
                       const detail::tensor& places) {
    auto each = evaluator_of<Context>(*static_cast<const generated<Function>*>(index));
    run_each(*static_cast<call<Context>*>(c), places.size(),
             place_generated<decltype(each)>{each, rule, places.data, places.item == 8});
  }
};

inline bool is_stand_in(const index_view& index) {
  return index.origin().groups != nullptr || index.origin().generator != nullptr;
}

// Leaves an index in memory, and the rule by which to read it.
template <class Call>
[[IDX_OUT_OF_LINE]] void settle(Call& c, index_view& index, axis_rule& rule) {
  if (!is_stand_in(index)) return;
  const index_origin origin = index.origin();
  if (origin.generator != nullptr) {
    const int64_t item = rule.size > INT32_MAX ? 8 : 4;
    const tensor places =
        dense(c.scratch(index.tensor().size() * item), item, index.tensor().shape);
    origin.evaluate(&c, origin.generator, rule, places);
    index = {places, true};
  } else if (origin.groups->groups > rule.size) {
    c.refuse("a grouping of ", origin.groups->groups, " groups does not fit axis ", rule.axis,
             " of size ", rule.size);
  }
  rule.mode = bounds::skip;
  rule.is_signed = true;
}

// g++ would zero all of a `std::optional`'s kilobytes, which is a quarter of a small call's time.
using spare_selection = short_list<selection, 1>;

template <class Call>
[[IDX_OUT_OF_LINE]] const selection& settled_copy(Call& c, const selection& given,
                                                  spare_selection& spare) {
  for (subscript& s : spare.emplace_back(given).subscripts) settle(c, s.index, s.rule);
  return spare[0];
}

// `given` itself, or if it has stand-ins a settled copy in `spare`.
template <class Call>
const selection& settled(Call& c, const selection& given, spare_selection& spare) {
  bool has_stand_ins = false;
  for (const subscript& s : given.subscripts) has_stand_ins = has_stand_ins || is_stand_in(s.index);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers name theirs
  return has_stand_ins ? settled_copy(c, given, spare) : given;
}

}  // namespace idx::detail

namespace idx {

/// An index in a call with executor `E`: an integer tensor, a grouping, or a generated tensor.
template <executor E>
using index_for = detail::index_argument<typename E::context>;

}  // namespace idx
