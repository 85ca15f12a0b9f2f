// Reading and writing through a selection: the step from lowering to the engines.
#pragma once

#include "call.hpp"
#include "lowering.hpp"

namespace idx::detail {

// An empty result reads no index, yet every index is checked.
template <class Call>
void check_unused(Call& c, const selection& chosen) {
  for (subscript s : chosen.subscripts) {
    const tensor nowhere = repeated(chosen.table, s.index.tensor().shape);
    if (nowhere.size() == 0) continue;
    s.end = nowhere.rank();
    selection alone{nowhere};
    alone.subscripts.emplace_back(s);
    run_check(c, lowering{alone, nowhere, false}.result());
  }
}

template <class Call>
void read(Call& c, const selection& chosen, const tensor& fill) {
  const tensor out = c.result(chosen.table.shape);
  if (out.size() == 0) {
    check_unused(c, chosen);
  } else if (chosen.subscripts.empty()) {
    run_copy(c, copy_job{out, chosen.table});
  } else {
    run_gather(c, lowering{chosen, out, false}.result(), c.constant(fill));
  }
}

// Calls `engine` with the addressing, unless there is nothing to write. `values` has the
// selection's shape.
template <class Call, class Engine>
void write_with(Call& c, const selection& chosen, const tensor& values, Engine engine) {
  if (checked_size(c.operation, chosen.table.shape, 1) == 0) return check_unused(c, chosen);
  const lowering lowered{chosen, c.resident(values), true};
  if (lowered.result().slots.size == 0) return run_check(c, lowered.result());
  engine(lowered.result());
}

template <class Call>
void assign(Call& c, const selection& chosen, const tensor& values, bool relaxed) {
  if (chosen.subscripts.empty()) return run_copy(c, copy_job{chosen.table, values});
  write_with(c, chosen, values, [&](const addressing& a) { run_assign(c, a, relaxed); });
}

// A scalar has the destination's type by the time that an engine sees it.
template <class S, class T>
struct source_element {
  using type = element_t<const S>;
};
template <class S, class T>
  requires scalar_for<S, T>
struct source_element<S, T> {
  using type = T;
};

// How a call with executor `E` writes a source `S` to elements `T`.
template <executor E, class T, class S, class Reduction = assign_t>
struct writer {
  using source = typename source_element<S, T>::type;
  using rules = policy<T, typename E::space, typename E::mode>;
  static constexpr bool moves_bits =
      std::same_as<Reduction, assign_t> && std::same_as<canonical_t<source>, canonical_t<T>>;

  Reduction reduction{};
  bool include_self = false;
  const byte* alpha = nullptr;

  void operator()(call_of<E>& c, const selection& chosen, const tensor& values) const {
    if constexpr (moves_bits) {
      assign(c, chosen, values, std::same_as<typename E::mode, mode::relaxed>);
    } else {
      const auto fold = rules::template fold<source>(reduction, include_self, alpha);
      constexpr bool may_reorder = rules::template may_reorder<std::remove_const_t<decltype(fold)>>;
      write_with(c, chosen, values, [&](const addressing& a) {
        run_reduce(c, a, fold, std::bool_constant<may_reorder>{});
      });
    }
  }
};

template <executor E, class X, class S, class Reduction = assign_t>
using writer_for = writer<E, element_t<X>, S, Reduction>;

}  // namespace idx::detail
