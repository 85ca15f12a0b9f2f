// The plain loop, which updates each element where it lies. It follows the contract's order as long
// as no slot has more than one run.
#pragma once

#include "conversions.hpp"
#include "owners.hpp"
#include "row_loops.hpp"

namespace idx::detail::host {

// A copy of a built-in fold with all that the loop need not test made known to the compiler.
template <class Fold>
  requires(!Fold::opaque)
IDX_MELT inline Fold simplified(Fold fold, [[maybe_unused]] bool weighted) {
  if constexpr (requires { fold.rule.averages; }) fold.rule.averages = false;
  if constexpr (requires { fold.rule.weighted; }) fold.rule.weighted = weighted;
#if defined(__x86_64__) && !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX512F__)
  if constexpr (requires { fold.rule.barrier; }) fold.rule.barrier.zero = 0;  // nothing can fuse
#endif
  return fold;
}

// A user's operation may be costly to copy.
template <class Fold>
  requires(Fold::opaque)
IDX_MELT inline const Fold& simplified(const Fold& fold, bool /*weighted*/) {
  return fold;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

// A NaN in either part of a complex extreme spreads to the other.
template <class Fold>
inline constexpr bool has_plain_exit = !requires { decltype(Fold::rule)::smallest; };

template <class State>
[[gnu::cold, IDX_OUT_OF_LINE]] void make_nan_plain(byte* element) {
  store(element, with_plain_nan(load<State>(element)));
}

#ifdef __x86_64__
#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(precise, on, push)
#endif
// Multiplies a complex float where it lies, in one vector, and returns whether the result has a
// NaN. g++ would work the product out twice: in a vector to store it, and part by part to test it.
IDX_MELT inline bool multiply_in_place(byte* element, const byte* factor, fusion_barrier barrier) {
  const __m128 a = _mm_castsi128_ps(_mm_cvtsi64_si128(load<int64_t>(element)));
  const __m128 b = _mm_castsi128_ps(_mm_cvtsi64_si128(load<int64_t>(factor)));
  const __m128 zeros = _mm_castsi128_ps(_mm_cvtsi64_si128(static_cast<int64_t>(barrier.zero)));
  const __m128 negates_first = _mm_xor_ps(zeros, _mm_castsi128_ps(_mm_cvtsi32_si128(INT32_MIN)));
  const __m128 straight = _mm_shuffle_ps(a, a, 0xa0) * b;
  const __m128 crossed = _mm_shuffle_ps(a, a, 0xf5) * _mm_shuffle_ps(b, b, 0xb1);
  const __m128 product = _mm_xor_ps(straight, zeros) + _mm_xor_ps(crossed, negates_first);
  store(element, _mm_cvtsi128_si64(_mm_castps_si128(product)));
  return __builtin_isunordered(product[0], product[1]);
}
#if defined(__clang__) && !defined(__CUDACC__)
#pragma float_control(pop)
#endif
#endif

template <class Fold>
IDX_MELT inline void update_element(const Fold& fold, byte* element, const byte* amount) {
  using state = typename Fold::state;
#ifdef __x86_64__
  if constexpr (std::same_as<Fold, detail::fold<state, state, product_rule<complex<float>>>>) {
    if (__builtin_expect(multiply_in_place(element, amount, fold.rule.barrier), 0)) {
      make_nan_plain<state>(element);
    }
    return;
  }
#endif
  const auto x = load_number<typename Fold::source>(amount);
  const state total =
      fold.join(fold.seed(load_number<typename Fold::value>(element)), fold.take(x));
  if constexpr ((real_float<state> || is_complex<state>) && has_exact_math<state> &&
                has_plain_exit<Fold>) {  // only a NaN changes on its way out
    store_number(element, total);
    if (__builtin_expect(is_unordered(total), 0)) make_nan_plain<state>(element);
  } else {
    store_number(element, fold.finish(total, 1));
  }
}

template <class Fold>
concept updates_in_vectors = has_vector_form<Fold> && real_float<typename Fold::value>;

// Contiguous contributions to the elements of a contiguous table.
template <class Fold, class Value = typename Fold::value, class Source = typename Fold::source>
IDX_MELT inline void update_elements(const Fold& fold, byte* table, const int64_t* slots,
                                     const byte* amounts, int64_t count, int64_t reach) {
  const listed to{table, size_of<Value>, slots};
  const stepped from{amounts, size_of<Source>};
  for_each_prefetched(
      count,
      is_complex<Value> ? prefetch_distance(reach, size_of<Value>)
                        : element_prefetch_distance(reach),
      [&](int64_t i) IDX_MELT { prefetch_far(to[i]); },
      [&](int64_t i) IDX_MELT { update_element(fold, to[i], from[i]); },
      [&](int64_t i) IDX_MELT {
        prefetch_stream<8>(slots + i);
        prefetch_stream<8>(reinterpret_cast<const Source*>(from[i]));
      });
}

// Any strip, column by column.
template <class Fold>
IDX_MELT inline void update_columns(const Fold& fold, const listed table, const places amounts,
                                    int64_t count, const strip columns, bool far) {
  const auto span = [&](int64_t step) {
    return std::clamp(step, int64_t{0}, cache_line) * (columns.width - 1) + 1;
  };
  for_each_row(table, span(columns.table_step), amounts, span(columns.dense_step), count, far,
               [&](int64_t /*i*/, byte* to, const byte* from) IDX_MELT {
                 for (int64_t j = 0; j < columns.width; ++j) {
                   update_element(fold, to + j * columns.table_step, from + j * columns.dense_step);
                   stay_scalar();
                 }
               });
}

template <class Fold>
[[IDX_TIGHT_LOOP]] void update_block(const Fold& fold, isa level, const addressing& a,
                                     const contributions& block, const strip& columns) {
  constexpr int64_t source_item = size_of<typename Fold::source>;
  // A pass that multiplies by `alpha` takes less code than a second loop for elements.
  constexpr bool weighs_first = only_weighs<Fold> && built_in_number<typename Fold::source>;
  int64_t spare[block_size];
  const listed table = rows_of(a, block, spare) + columns.in_table;
  const places amounts = block.source + columns.in_dense;
  if constexpr (updates_in_vectors<Fold>) {
    if (columns.width >= 4 && columns.is_contiguous(a.item, source_item)) {
      return update_rows<isa::avx512>(fold, level, table, amounts, block.size, columns.width,
                                      has_far_rows(a));
    }
  }
  const bool is_constant = weighs_first && amounts.stride == 0;
  if (columns.width == 1 && table.stride == a.item && amounts.list == nullptr &&
      (amounts.stride == source_item || is_constant) && (weighs_first || !fold.is_weighted())) {
    const byte* weighed = amounts.base;
    alignas(cache_line) byte products[weighs_first ? block_size * source_item : 1];
    alignas(cache_line) byte copies[sizeof products];
    if constexpr (weighs_first) {
      if (is_constant) weighed = contiguous({amounts, 0}, block.size, 1, source_item, copies);
      if (fold.is_weighted()) {
        take_all<Fold>(&fold, level, products, weighed, block.size);
        weighed = products;
      }
    }
    return update_elements(simplified(fold, false), table.base, table.list, weighed, block.size,
                           a.batch_slots * a.item);
  }
  update_columns(simplified(fold, fold.is_weighted()), table, amounts, block.size, columns,
                 has_far_rows(a));
}

template <class Fold>
void reduce_in_place(context& c, const addressing& a, survey& index, const Fold& fold) {
  feed_in_place(c, a, index, sizeof(typename Fold::source),
                c.settings.unique ? delivery::any_way : delivery::in_order,
                [&](const contributions& block, const strip& columns) {
                  update_block(fold, c.level, a, block, columns);
                });
}

}  // namespace idx::detail::host
