// The typed loops of the grouped reduction: they fold runs of rows, and then the runs' results.
#pragma once

#include "fold_traits.hpp"
#include "strips.hpp"

namespace idx::detail::host {

// Up to `run_length` rows for one slot.
struct run {
  int64_t target;   // the slot's offset in the table
  int64_t partial;  // the row of partial results that takes this run's, or -1 if it is the only run
  int32_t count;
  bool is_first;
};

// Where some rows lie in the source: by their numbers, if those are at equal steps and fit 32 bits,
// or else by their offsets.
struct row_list {
  const int32_t* numbers;
  int64_t stride;
  const int64_t* offsets;

  IDX_MELT int64_t operator[](int64_t k) const {
    return numbers != nullptr ? numbers[k] * stride : offsets[k];
  }
};

// The runs' rows follow each other in `sources`. Both lists can be read `lookahead` past their end.
struct run_list {
  static constexpr int64_t lookahead = most_ahead;

  const run* runs;
  int64_t size;
  row_list sources;
  byte* table;
  const byte* dense;
  byte* partials;
  int64_t columns;      // in a row of partial results
  int64_t first_place;  // of the first row, among a weighted fold's weights
};

// The state of one element of the row at some place.
template <class Fold>
IDX_MELT inline typename Fold::state contribution(const Fold& fold, [[maybe_unused]] int64_t place,
                                                  const byte* at) {
  if constexpr (Fold::has_weights) {
    const auto* weight = reinterpret_cast<const byte*>(fold.weights + place);
    return fold.take_weighted(fold.read(at), load<typename Fold::weight>(weight));
  } else {
    return fold.take(fold.read(at));
  }
}

// A strip's states stay in the first-level cache.
inline constexpr int64_t strip_state_bytes = 8192;

// For any fold and any steps. A single column's state stays in a register.
template <class Fold>
[[IDX_TIGHT_LOOP]] void fold_runs_by_element(const Fold& fold, const run_list list,
                                             const strip columns) {
  using value = typename Fold::value;
  using state = typename Fold::state;
  alignas(state) byte spare[greater(strip_state_bytes, size_of<state>)];
  spare[0] = {};  // or g++ at -O0 warns that `stepped` may read it
  constexpr bool is_stored = !Fold::is_computed;
  const stepped totals{spare, size_of<state>};
  const int64_t span = lesser(greater(columns.dense_step, 0), cache_line) * (columns.width - 1) + 1;
  const int64_t ahead = items_ahead(span);
  const byte* const dense = list.dense + columns.in_dense;
  int64_t first = 0;
  const auto row = [&](int64_t k) IDX_MELT { return dense + list.sources[first + k]; };
  for (const run* r = list.runs; r < list.runs + list.size; first += r++->count) {
    prefetch_far(list.table + columns.in_table + r[ahead].target);
    const stepped target{list.table + columns.in_table + r->target, columns.table_step};
    const auto take = [&](int64_t k, int64_t j) {
      return contribution(fold, list.first_place + first + k, row(k) + j * columns.dense_step);
    };
    const bool seeded = r->is_first && fold.include_self;
    for (int64_t j = 0; j < columns.width; ++j) {
      store(totals[j], seeded ? fold.seed(load<value>(target[j])) : take(0, j));
    }
    if (!seeded && is_stored) prefetch_item(row(ahead), span);
    if (columns.width == 1) {
      auto total = load<state>(spare);
      for (int64_t k = seeded ? 0 : 1; k < r->count; ++k) {
        if (is_stored) prefetch_far(row(k + ahead));
        total = fold.join(total, take(k, 0));
      }
      store(spare, total);
    }
    for (int64_t k = seeded ? 0 : 1; k < r->count && columns.width > 1; ++k) {
      if (is_stored) prefetch_item(row(k + ahead), span);
      for (int64_t j = 0; j < columns.width; ++j) {
        store(totals[j], fold.join(load<state>(totals[j]), take(k, j)));
        stay_scalar();
      }
    }
    if (r->partial >= 0) {
      std::memcpy(
          list.partials + (r->partial * list.columns + columns.first_column) * totals.stride, spare,
          static_cast<size_t>(columns.width) * sizeof(state));
      continue;
    }
    for (int64_t j = 0; j < columns.width; ++j) {
      store(target[j], fold.finish(load<state>(totals[j]), r->count));
      stay_scalar();
    }
  }
}

// For contiguous rows. The last vector steps back to end with the row. Each has states of its own,
// so columns that two of them share come out the same twice. With `OneVector`, the states stay in
// registers.
template <int64_t Lanes, bool OneVector, class Fold>
IDX_MELT inline void fold_runs_by_vector(const Fold fold, const run_list list,
                                         const strip columns) {
  using value = typename Fold::value;
  using source = typename Fold::source;
  using state = typename Fold::state;
  constexpr int64_t most = OneVector ? 1 : strip_state_bytes / size_of<state> / Lanes + 1;
  alignas(cache_line) state totals[most * Lanes];
  // Prefetches the row at `soon` on the way, unless its `item` is 0.
  const auto each_column = [&](const byte* soon, int64_t item, const auto& body) IDX_MELT {
    for (int64_t own = 0; own < (OneVector ? Lanes : columns.width); own += Lanes) {
      if (item > 0) prefetch_far(soon + own * item);
      const int64_t j = OneVector ? 0 : lesser(own, columns.width - Lanes);
      IDX_INDEPENDENT
      for (int64_t i = 0; i < Lanes; ++i) body(totals[own + i], j + i);
      if constexpr (OneVector) break;
    }
    if (item > 0) prefetch_far(soon + columns.width * item - 1);
  };
  const int64_t ahead = items_ahead(columns.width * size_of<source>);
  const int64_t runs_ahead = lesser(ahead, list.size / 8 + 1);
  state identity = identity_of(fold.rule);
  asm("" : "+m"(identity));  // known zeros would be stored in pieces, and stall the next load
  byte* const table = list.table + columns.in_table;
  const byte* const dense = list.dense + columns.in_dense;
  const auto row_at = [&](int64_t k) IDX_MELT {
    return dense + (OneVector ? list.sources.numbers[k] * list.sources.stride : list.sources[k]);
  };

  int64_t first = 0;
  for (const run* r = list.runs; r < list.runs + list.size; first += r++->count) {
    byte* const target = table + r->target;
    const byte* const next_target = table + r[runs_ahead].target;
    const int64_t count = r->count;
    if (r->is_first && fold.include_self) {
      each_column(next_target, sizeof(value), [&](state& total, int64_t j) IDX_MELT {
        total = fold.seed(load<value>(target + j * size_of<value>));
      });
    } else {
      each_column(next_target, sizeof(value),
                  [&](state& total, int64_t /*j*/) IDX_MELT { total = identity; });
    }
    const auto take_rows = [&](const Fold& known) IDX_MELT {
      for (int64_t k = first; k < first + count; ++k) {
        const byte* const row = row_at(k);
        each_column(row_at(k + ahead), sizeof(source), [&](state& total, int64_t j) IDX_MELT {
          total = known.join(total,
                             contribution(known, list.first_place + k, row + j * size_of<source>));
        });
      }
    };
    if constexpr (OneVector || Fold::has_weights) {
      take_rows(without_alpha(fold));
    } else {
      with_known_weighting(fold, take_rows);
    }
    if (r->partial >= 0) {
      byte* const row =
          list.partials + (r->partial * list.columns + columns.first_column) * size_of<state>;
      each_column(nullptr, 0, [&](const state& total, int64_t j) IDX_MELT {
        store(row + j * size_of<state>, total);
      });
      continue;
    }
    with_known_averaging(fold, [&](const Fold& known) IDX_MELT {
      each_column(nullptr, 0, [&](const state& total, int64_t j) IDX_MELT {
        store(target + j * size_of<value>, known.finish(total, count));
      });
    });
  }
}

template <class Fold>
void fold_runs(const void* erased, isa level, const run_list& list, const strip& columns);

template <class Fold>
inline constexpr bool is_complex_sum = false;
template <class Real>
inline constexpr bool is_complex_sum<fold<complex<Real>, complex<Real>, sum_rule<complex<Real>>>> =
    true;

// An unweighted complex sum is a real one of twice the columns.
template <class Fold>
void fold_runs_by_part(const Fold& whole, isa level, run_list list, strip columns) {
  using real = decltype(Fold::value::re);
  fold<real, real, sum_rule<real>> parts{{}, whole.include_self};
  parts.rule.averages = whole.rule.averages;
  list.columns *= 2;
  columns.width *= 2;
  columns.first_column *= 2;
  columns.table_step = columns.dense_step = size_of<real>;
  fold_runs<decltype(parts)>(&parts, level, list, columns);
}

template <class Fold>
void fold_runs(const void* erased, isa level, const run_list& list, const strip& columns) {
  const Fold& fold = *static_cast<const Fold*>(erased);
  if constexpr (has_vector_form<Fold> && !Fold::is_computed) {
    // A vector's width is that of the narrowest type in its loop.
    constexpr int64_t item = size_of<typename Fold::source>;
    const int64_t bytes = columns.width * item;
    if (bytes >= 16 && columns.width > 1 &&
        columns.is_contiguous(sizeof(typename Fold::value), item)) {
      // A loop that only adds rows from all over memory gains nothing from the widest vectors.
      constexpr isa highest = is_real_fold<Fold> && converts<Fold> ? isa::avx512 : isa::avx2;
      return dispatch<highest>(lesser(level, isa_of_width(bytes)), [&](auto tag) IDX_MELT {
        fold_runs_by_vector<decltype(tag)::vector_bytes / item, false>(fold, list, columns);
      });
    }
  }
  if constexpr (is_complex_sum<Fold>) {
    constexpr int64_t item = size_of<typename Fold::value>;
    if (!fold.rule.weighted && columns.is_contiguous(item, item)) {
      return fold_runs_by_part(fold, level, list, columns);
    }
  }
  fold_runs_by_element(fold, list, columns);
}

// `fold_runs` for segments and edges. Their rows are often one vector of float or double, and there
// is no sort to hide the trips of its states through memory.
template <class Fold>
void fold_listed_runs(const void* erased, isa level, const run_list& list, const strip& columns) {
  constexpr int64_t item = size_of<typename Fold::source>;
  if constexpr (has_vector_form<Fold> && !Fold::is_computed && real_float<typename Fold::source> &&
                item == sizeof(typename Fold::state)) {
    const Fold& fold = *static_cast<const Fold*>(erased);
    const int64_t bytes = columns.width * item;
    const isa fitting = isa_of_width(bytes);
    if (fitting <= level && bytes == vector_bytes_of(fitting) &&
        columns.is_contiguous(item, item) && !fold.is_weighted() &&
        list.sources.numbers != nullptr) {
      return dispatch(fitting, [&](auto tag) IDX_MELT {
        fold_runs_by_vector<decltype(tag)::vector_bytes / item, true>(fold, list, columns);
      });
    }
  }
  fold_runs<Fold>(erased, level, list, columns);
}

// The results of one slot's runs, as rows of states.
struct partial_results {
  byte* first;
  int64_t rows;
  int64_t pitch;  // in states
  int64_t contributions;
};

// Folds them by the rule that made them, in place, and finishes the slot's strip.
template <class Fold>
[[IDX_OUT_OF_LINE]] void fold_partials(const void* erased, const partial_results& given, byte* row,
                                       const strip& columns) {
  using state = typename Fold::state;
  const Fold& fold = *static_cast<const Fold*>(erased);
  const auto at = [first = given.first, pitch = given.pitch](int64_t i, int64_t j) {
    return first + (i * pitch + j) * size_of<state>;
  };
  const int64_t width = columns.width;
  for (int64_t step = 1; step < given.rows; step *= run_length) {
    for (int64_t i = step; i < given.rows; i += step) {
      const int64_t head = i - i / step % run_length * step;
      for (int64_t j = 0; j < width && head != i; ++j) {
        store(at(head, j), fold.join(load<state>(at(head, j)), load<state>(at(i, j))));
      }
    }
  }
  for (int64_t j = 0; j < width; ++j) {
    store(row + columns.in_table + j * columns.table_step,
          fold.finish(load<state>(at(0, j)), given.contributions));
  }
}

}  // namespace idx::detail::host
