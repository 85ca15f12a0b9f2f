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

template <class Space>
struct write_job {
  call_of<Space>& c;
  const selection& chosen;
  const tensor& values;
  bool include_self;
  const byte* alpha;
};

template <class Policy, class Fold>
void reduce_with(const write_job<typename Policy::space>& job, const Fold& fold) {
  write_with(job.c, job.chosen, job.c.resident(job.values), [&](const addressing& a) {
    run_reduce(job.c, a, fold, std::bool_constant<Policy::template may_reorder<Fold>>{});
  });
}

template <class Policy, class Source = typename Policy::scalar, class Reduction>
void reduce_stored(const write_job<typename Policy::space>& job, const Reduction& reduction) {
  reduce_with<Policy>(job, Policy::template fold<Source>(reduction, job.include_self, job.alpha));
}

// How a call with executor `E` writes a source `S` to elements `T`.
template <executor E, class T, class S, class Reduction = assign_t>
struct writer {
  using source = typename source_element<S, T>::type;
  using rules = policy<T, typename E::space, typename E::mode>;
  static constexpr bool same_bits = std::same_as<canonical_t<source>, canonical_t<T>>;
  static constexpr bool keeps_bits = same_bits && std::same_as<Reduction, assign_t>;
  static constexpr bool moves_bits = keeps_bits && !is_generated<S>;

  Reduction reduction{};
  bool include_self = false;
  const byte* alpha = nullptr;

  void operator()(call_of<E>& c, const selection& chosen, const tensor& values) const {
    const write_job<typename E::space> job{c, chosen, values, include_self, alpha};
    if constexpr (is_generated<S>) {
      const auto function = evaluator_of<typename E::space>(c.template generator<S>());
      reduce_with<rules>(job, computed(generated_fold(), function));
    } else if constexpr (same_bits && requires { rules::write(job, reduction); }) {
      rules::write(job, reduction);
    } else {
      reduce_stored<rules, source>(job, reduction);
    }
  }

 private:
  [[nodiscard]] auto generated_fold() const {
    if constexpr (keeps_bits) {
      using raw = raw_element<T>;
      return fold<raw, raw, last_rule<raw>>{{}, false};
    } else {
      return rules::template fold<source>(reduction, include_self, alpha);
    }
  }
};

template <executor E, class X, class S, class Reduction = assign_t>
using writer_for = writer<E, element_t<X>, S, Reduction>;

}  // namespace idx::detail

namespace idx {

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, detail::assign_t) {
  detail::assign(job.c, job.chosen, job.values, std::same_as<Mode, idx::mode::relaxed>);
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, sum_t)
  requires detail::built_in_number<Scalar>
{
  detail::reduce_stored<policy>(job, sum);
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, prod_t)
  requires detail::built_in_number<Scalar>
{
  detail::reduce_stored<policy>(job, prod);
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, mean_t)
  requires(detail::built_in_number<Scalar> && !std::same_as<Scalar, bool>)
{
  detail::reduce_stored<policy>(job, mean);
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, amax_t)
  requires detail::built_in_number<Scalar>
{
  detail::reduce_stored<policy>(job, amax);
}

template <class Scalar, class Space, class Mode>
void policy<Scalar, Space, Mode>::write(const detail::write_job<Space>& job, amin_t)
  requires detail::built_in_number<Scalar>
{
  detail::reduce_stored<policy>(job, amin);
}

}  // namespace idx
