// The last step of an indexed write: from a selection and its values to the policy.
#pragma once

#include "access.hpp"

namespace idx::detail {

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
  static constexpr bool same_bits = std::same_as<canonical_t<source>, canonical_t<T>>;
  static constexpr bool keeps_bits = same_bits && std::same_as<Reduction, assign_t>;
  static constexpr bool moves_bits = keeps_bits && !is_generated<S>;

  Reduction reduction{};
  bool include_self = false;
  const byte* alpha = nullptr;

  void operator()(call_of<E>& c, const selection& chosen, const tensor& values) const {
    write_with(c, chosen, moves_bits ? values : c.resident(values), [&](const addressing& a) {
      const write_job<typename E::space> job{c, a, include_self, alpha};
      if constexpr (is_generated<S>) {
        const auto function = evaluator_of<typename E::space>(c.template generator<S>());
        rules::reduce(job, computed(generated_fold(), function));
      } else if constexpr (same_bits && requires { rules::write(job, reduction); }) {
        rules::write(job, reduction);
      } else {
        rules::reduce(job, rules::template fold<source>(reduction, include_self, alpha));
      }
    });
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

// A reduction and its element types, chosen at run time. With it, a language binding compiles each
// operation once for all of them.
template <class Space>
struct erased_reduction {
  void (*write)(call_of<Space>&, const selection&, const tensor&, bool relaxed, bool include_self);

  template <class T, class Source, class Reduction>
  static erased_reduction of() {
    return {write_as<T, view<const Source>, Reduction>};
  }

 private:
  template <class T, class S, class Reduction>
  static void write_as(call_of<Space>& c, const selection& chosen, const tensor& values,
                       bool relaxed, bool include_self) {
    using unordered = decltype(std::declval<Space>().relaxed());
    if (relaxed) return writer<unordered, T, S, Reduction>{{}, include_self}(c, chosen, values);
    writer<Space, T, S, Reduction>{{}, include_self}(c, chosen, values);
  }
};

template <executor E, class T, class S, class Space>
struct writer<E, T, S, erased_reduction<Space>> {
  static constexpr bool moves_bits = false;
  erased_reduction<Space> reduction;
  bool include_self;

  void operator()(call_of<E>& c, const selection& chosen, const tensor& values) const {
    reduction.write(c, chosen, values, std::same_as<typename E::mode, mode::relaxed>, include_self);
  }
};

template <executor E, class X, class S, class Reduction = assign_t>
using writer_for = writer<E, element_t<X>, S, Reduction>;

}  // namespace idx::detail
