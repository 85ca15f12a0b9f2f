// Reading and writing through a selection: the step from lowering to the engines.
#pragma once

#include "lowering.hpp"
#include "stand_ins.hpp"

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
void read(Call& c, const selection& given, const tensor& fill) {
  const tensor out = c.result(given.table.shape);
  spare_selection spare;
  const selection& chosen = settled(c, given, spare);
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
void write_with(Call& c, const selection& given, const tensor& values, Engine engine) {
  spare_selection spare;
  const selection& chosen = settled(c, given, spare);
  if (checked_size(c.operation, chosen.table.shape, 1) == 0) return check_unused(c, chosen);
  const lowering lowered{chosen, values, true};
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
template <class Function, class T>
struct source_element<generated<Function>, T> {
  using type = typename generated<Function>::element_type;
};

// The bits of a `T`, on which no scalar rule has a hold.
template <class T, class Word = unsigned_of<lesser<size_t>(alignof(T), 8)>>
struct raw_element {
  Word words[sizeof(T) / sizeof(Word)];
};

// How a call with executor `E` writes a source `S` to elements `T`.
template <executor E, class T, class S, class Reduction = assign_t>
struct writer {
  using source = typename source_element<S, T>::type;
  using rules = policy<T, typename E::space, typename E::mode>;
  static constexpr bool keeps_bits =
      std::same_as<Reduction, assign_t> && std::same_as<canonical_t<source>, canonical_t<T>>;
  static constexpr bool moves_bits = keeps_bits && !is_generated<S>;

  Reduction reduction{};
  bool include_self = false;
  const byte* alpha = nullptr;

  void operator()(call_of<E>& c, const selection& chosen, const tensor& values) const {
    if constexpr (moves_bits) {
      assign(c, chosen, values, std::same_as<typename E::mode, mode::relaxed>);
    } else if constexpr (is_generated<S>) {
      const auto function = evaluator_of<typename E::space>(c.template generator<S>());
      reduce(c, chosen, values, computed(stored_fold(), function));
    } else {
      reduce(c, chosen, values, stored_fold());
    }
  }

 private:
  [[nodiscard]] auto stored_fold() const {
    if constexpr (keeps_bits) {
      using raw = raw_element<T>;
      return fold<raw, raw, last_rule<raw>>{{}, false};
    } else {
      return rules::template fold<source>(reduction, include_self, alpha);
    }
  }

  template <class Fold>
  static void reduce(call_of<E>& c, const selection& chosen, const tensor& values,
                     const Fold& fold) {
    write_with(c, chosen, c.resident(values), [&](const addressing& a) {
      run_reduce(c, a, fold, std::bool_constant<rules::template may_reorder<Fold>>{});
    });
  }
};

template <executor E, class X, class S, class Reduction = assign_t>
using writer_for = writer<E, element_t<X>, S, Reduction>;

}  // namespace idx::detail
