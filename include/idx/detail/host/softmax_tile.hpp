// The typed loops of the host's softmax, on a few columns of some rows that lie in grouped order in
// the first-level cache.
#pragma once

#include "../softmax_job.hpp"
#include "walking.hpp"

namespace idx::detail::host {

// Neighbouring places: whole groups, or a run of one long group.
struct place_span {  // NOLINT(*-member-init)
  static constexpr int64_t most = 2 * run_length;
  static constexpr int64_t spare = 32;  // what a loop may read or write past the last row
  range places{0, 0};
  int64_t groups = 0;
  int32_t group_of[most];          // by place, counting from the span's first
  int32_t ends[most];              // by group, likewise
  int64_t slots[most];             // by group
  int64_t rows[2 * most + spare];  // the offsets of its rows, and of as many that follow

  void list_rows(isa level, const group_list& list, int64_t row_bytes) {
    const int64_t first = places.begin;
    const int64_t wanted = 2 * places.size() + spare;
    const int64_t count = lesser(wanted, list.offsets[list.groups] - first);
    dispatch(level, [=, to = +rows, positions = list.positions](any_isa) IDX_MELT {
      if (positions == nullptr) {
        return vector_for(count, [=](int64_t k) IDX_MELT { to[k] = (first + k) * row_bytes; });
      }
      vector_for(count, [=](int64_t k) IDX_MELT { to[k] = positions[first + k] * row_bytes; });
    });
    std::fill(rows + count, rows + wanted, rows[0]);
  }
};

// A long group is swept once for its top, once for its total, and once more to write its rows.
enum class sweep : uint8_t { whole, top, total, write };

template <class T, softmax_kind Kind, int64_t Lanes>
class softmax_tile {
  using wide = accumulator_t<T>;
  using bits = typename format_of<wide>::bits;

 public:
  // One run's results, or its whole group's.
  struct summary {
    bits top[Lanes];  // as amax orders it
    wide total[Lanes];
  };

  // Every sweep but `whole` takes what the earlier ones found from `known`, and adds its own.
  IDX_MELT static void process(const softmax_job<T, Kind>& job, const place_span& span,
                               int64_t column, sweep what, summary& known) {
    arrays room;
    softmax_tile{job, span, column, room}.run(what, known);
  }

 private:
  static constexpr int64_t flat = 16;  // the elements that a loop over all of them takes at once
  static constexpr int64_t most = place_span::most * Lanes + flat;

  // They are kept apart from the tile, whose members can then stay in registers.
  struct alignas(cache_line) arrays {
    wide powers[most];
    bits tops[most];
    wide totals[most];
  };

  IDX_MELT softmax_tile(const softmax_job<T, Kind>& job, const place_span& span, int64_t column,
                        arrays& room)
      : from_{job.x + column * size_of<T>},
        to_{job.out + column * size_of<T>},
        row_bytes_{job.columns * size_of<T>},
        size_{span.places.size()},
        groups_{span.groups},
        span_{span},
        a_{room} {}

  IDX_MELT void run(sweep what, summary& known) {
    if (what == sweep::whole || what == sweep::top) {
      find_tops();
      if (what == sweep::top) return copy_lanes(known.top, a_.tops);
    } else {
      copy_lanes(a_.tops, known.top);
    }
    for_all(a_.tops, groups_,
            [&](bits key) IDX_MELT { return bit_cast<bits>(highest_.finish(key, 0)); });
    const byte* const written =
        what == sweep::total || Kind == softmax_kind::logsumexp ? from_ : to_;
    if (what != sweep::write || Kind == softmax_kind::softmax) exponentiate(written);
    if (what == sweep::write) {
      copy_lanes(a_.totals, known.total);
    } else {
      find_totals(written);
      if (what == sweep::total) return copy_lanes(known.total, a_.totals);
    }
    if constexpr (Kind != softmax_kind::softmax) {
      for_all(a_.totals, groups_, [&](wide total) IDX_MELT { return logarithm(total, barrier_); });
    }
    write();
  }

  template <class Lane>
  IDX_MELT static void copy_lanes(Lane* to, const Lane* from) {
    std::memcpy(to, from, Lanes * sizeof(Lane));
  }

  template <class Lane, class Change>
  IDX_MELT static void for_all(Lane* values, int64_t rows, const Change& change) {
    std::fill_n(values + rows * Lanes, flat, 0);
    for (Lane* next = values; next < values + rows * Lanes; next += flat) {
      for_lanes<flat>([&](int64_t i) IDX_MELT { next[i] = change(next[i]); });
      stay_scalar();
    }
  }

  [[nodiscard]] IDX_MELT wide x_at(int64_t k, int64_t i) const {
    return scalar_traits<T>::widen(load<T>(from_ + span_.rows[k] + i * size_of<T>));
  }

  // Folds each group's rows with `join(state, row, lane)`. Zero is below every top, and adding a
  // power to it changes no bit.
  template <class Lane, class Join>
  IDX_MELT void fold_groups(Lane* results, const byte* soon, int64_t ahead,
                            const Join& join) const {
    int64_t k = 0;
    for (int64_t g = 0; g < groups_; ++g) {
      Lane state[Lanes] = {};
      for (const int64_t end = span_.ends[g]; k < end; ++k) {
        __builtin_prefetch(soon + span_.rows[k + ahead]);  // also keeps -O3 from interleaving rows
        for_lanes<Lanes>([&](int64_t i) IDX_MELT { state[i] = join(state[i], k, i); });
      }
      copy_lanes(results + g * Lanes, state);
    }
  }

  IDX_MELT void find_tops() {
    fold_groups(a_.tops, from_, 24, [&](bits top, int64_t k, int64_t i) IDX_MELT {
      return highest_.join(top, highest_.rule.enter(x_at(k, i)));
    });
  }

  // The arithmetic hides the wait for the same rows of `soon`, and for the rows that follow.
  IDX_MELT void exponentiate(const byte* soon) {
    for (int64_t k = 0; k < size_; ++k) {
      const bits* const top = a_.tops + span_.group_of[k] * Lanes;
      for_lanes<Lanes>([&](int64_t i) IDX_MELT {
        a_.powers[k * Lanes + i] = subtract(x_at(k, i), bit_cast<wide>(top[i]));
      });
      stay_scalar();
    }
    std::fill_n(a_.powers + size_ * Lanes, flat, 0);
    for (int64_t k = 0; k < size_; k += flat / Lanes) {
      for (int64_t row = k; row < k + flat / Lanes; ++row) {
        prefetch_far(soon + span_.rows[row]);
        prefetch_far(from_ + span_.rows[row + size_]);
      }
      for_lanes<flat>([&](int64_t i) IDX_MELT {
        a_.powers[k * Lanes + i] = exponential(a_.powers[k * Lanes + i], barrier_);
      });
    }
  }

  IDX_MELT void find_totals(const byte* soon) {
    fold_groups(a_.totals, soon, 0, [&](wide total, int64_t k, int64_t i) IDX_MELT {
      return add(total, a_.powers[k * Lanes + i]);
    });
  }

  IDX_MELT void write() {
    constexpr bool by_group = Kind == softmax_kind::logsumexp;
    for (int64_t k = 0; k < (by_group ? groups_ : size_); ++k) {
      byte* const row = to_ + (by_group ? span_.slots[k] * row_bytes_ : span_.rows[k]);
      const int64_t group = (by_group ? k : span_.group_of[k]) * Lanes;
      for_lanes<Lanes>([&](int64_t i) IDX_MELT {
        store(row + i * size_of<T>, scalar_traits<T>::narrow(result(k, i, group + i)));
      });
      stay_scalar();
    }
  }

  [[nodiscard]] IDX_MELT wide result([[maybe_unused]] int64_t k, [[maybe_unused]] int64_t i,
                                     int64_t of_group) const {
    const wide total = a_.totals[of_group];
    if constexpr (Kind == softmax_kind::softmax) {
      return softmax_of(a_.powers[k * Lanes + i], total);
    } else if constexpr (Kind == softmax_kind::log_softmax) {
      return log_softmax_of(x_at(k, i), bit_cast<wide>(a_.tops[of_group]), total);
    } else {
      return logsumexp_of(bit_cast<wide>(a_.tops[of_group]), total);
    }
  }

  const byte* from_;
  byte* to_;
  int64_t row_bytes_;
  int64_t size_;
  int64_t groups_;
  const place_span& span_;
  arrays& a_;
  decltype(fold_of_tops<T>()) highest_ = fold_of_tops<T>();
  fusion_barrier barrier_;
};

}  // namespace idx::detail::host
