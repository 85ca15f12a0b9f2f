// The plain loop, which updates each element where it lies. It follows the contract's order as long
// as no slot has more than one run.
#pragma once

#include "fold_traits.hpp"
#include "owners.hpp"
#include "row_loops.hpp"

namespace idx::detail::host {

// Calls `update(element, contribution)` for a strip of each contribution, in order.
template <class Value, class Source, class Update>
IDX_MELT inline void update_each(const addressing& a, const listed table, const places source,
                                 int64_t count, const strip columns, const Update& update) {
  const bool is_dense = table.stride == size_of<Value> && source.stride == size_of<Source>;
  if (columns.width == 1 && source.list == nullptr && is_dense) {
    const listed to{table.base, size_of<Value>, table.list};
    const stepped from{source.base, size_of<Source>};
    const int64_t reach = a.batch_slots * a.item;
    return for_each_prefetched(
        count,
        is_complex<Value> ? prefetch_distance(reach, a.item) : element_prefetch_distance(reach),
        [&](int64_t i) IDX_MELT { prefetch_far(to[i]); },
        [&](int64_t i) IDX_MELT { update(to[i], load_number<Source>(from[i])); },
        [&](int64_t i) IDX_MELT {
          prefetch_stream<8>(to.list + i);
          prefetch_stream<8>(reinterpret_cast<const Source*>(from[i]));
        });
  }
  const auto span = [&](int64_t step) {
    return std::clamp(step, int64_t{0}, cache_line) * (columns.width - 1) + 1;
  };
  for_each_row(table, span(columns.table_step), source, span(columns.dense_step), count,
               has_far_rows(a), [&](int64_t /*i*/, byte* to, const byte* from) IDX_MELT {
                 for (int64_t j = 0; j < columns.width; ++j) {
                   update(to + j * columns.table_step,
                          load_number<Source>(from + j * columns.dense_step));
                   stay_scalar();
                 }
               });
}

// A copy of a built-in fold with all that the loop need not test made known to the compiler.
template <class Fold>
IDX_MELT inline Fold simplified(Fold fold) {
  if constexpr (requires { fold.rule.averages; }) fold.rule.averages = false;
#if defined(__x86_64__) && !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX512F__)
  if constexpr (requires { fold.rule.barrier; }) fold.rule.barrier.zero = 0;  // nothing can fuse
#endif
  return fold;
}

// A NaN in either part of a complex extreme spreads to the other.
template <class Fold>
inline constexpr bool has_plain_exit = !requires { decltype(Fold::rule)::smallest; };

template <class State>
[[gnu::cold, gnu::noinline]] void make_nan_plain(byte* element) {
  store(element, with_plain_nan(load<State>(element)));
}

template <class Fold>
IDX_MELT inline void update_element(const Fold& fold, byte* element,
                                    const typename Fold::source& x) {
  using state = typename Fold::state;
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

// For contiguous rows.
template <class Fold, class Value = typename Fold::value, class Source = typename Fold::source>
void update_rows(const Fold& fold, isa level, listed table, places source, int64_t count,
                 int64_t width, bool far) {
  dispatch(level, [=](auto tag) IDX_MELT {
    const auto update = [&](int64_t /*i*/, byte* to, const byte* from) IDX_MELT {
      with_known_weighting(fold, [&](const Fold& known) IDX_MELT {
        for_each_column<decltype(tag)::vector_bytes, sizeof(Value)>(width, [&](int64_t j) IDX_MELT {
          const auto old = known.seed(load<Value>(to + j * size_of<Value>));
          const auto amount = known.take(load<Source>(from + j * size_of<Source>));
          if constexpr (real_float<typename Fold::state>) {
            store(to + j * size_of<Value>, plain_if_nan(known.join(old, amount)));
          } else {
            store(to + j * size_of<Value>, known.finish(known.join(old, amount), 1));
          }
        });
      });
    };
    for_each_row(table, width * size_of<Value>, source, width * size_of<Source>, count, far,
                 update);
  });
}

template <class Fold>
[[gnu::noinline]] void update_block(const Fold& given, isa level, const addressing& a,
                                    const contributions& block, const strip& columns) {
  using source = typename Fold::source;
  int64_t spare[block_size];
  const listed table = rows_of(a, block, spare) + columns.in_table;
  const places amounts = block.source + columns.in_dense;
  if constexpr (updates_in_vectors<Fold>) {
    if (columns.width >= 4 && columns.is_contiguous(a.item, sizeof(source))) {
      return update_rows(given, level, table, amounts, block.size, columns.width, has_far_rows(a));
    }
  }
  const auto update_with = [&](const Fold& fold) IDX_MELT {
    update_each<typename Fold::value, source>(a, table, amounts, block.size, columns,
                                              [&](byte* element, const source& x)
                                                  IDX_MELT { update_element(fold, element, x); });
  };
  if constexpr (Fold::opaque) {
    update_with(given);
  } else {
    with_known_weighting(simplified(given), update_with);
  }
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
