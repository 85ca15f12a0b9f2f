// A softmax_job as passes over all rows, which is how a GPU runs it: the tops, the exponentials,
// their totals, and the results. The two reductions are the ordinary ones.
#pragma once

#include "members.hpp"
#include "softmax_job.hpp"

namespace idx::detail {

// The steps of `map_by_group`. Each takes an element, and two values of its group.
struct exponentiate {
  fusion_barrier barrier;
  template <class F>
  IDX_INLINE F operator()(F x, F top, F /*total*/) const {
    return exponential(subtract(x, top), barrier);
  }
};

struct normalise {
  template <class F>
  IDX_INLINE F operator()(F power, F /*top*/, F total) const {
    return softmax_of(power, total);
  }
};

struct normalise_logs {
  template <class F>
  IDX_INLINE F operator()(F x, F top, F log_of_total) const {
    return log_softmax_of(x, top, log_of_total);
  }
};

// Neighbouring elements that move as one word.
template <class T, int Lanes>
struct alignas(lesser<size_t>(Lanes * sizeof(T), 16)) lanes_of {
  T lane[Lanes];
};

// Applies a step to `Lanes` columns of one row. All operands are row-major.
template <class Step, class From, class To, int Lanes>
struct map_by_group {
  using wide = accumulator_t<To>;
  Step step;
  const byte* from;
  byte* to;
  const byte* tops;
  const byte* totals;
  const int32_t* slots;
  splitter packs_a_row;
  To fill;

  template <class Report>
  IDX_INLINE void operator()(int64_t pack, const Report& /*report*/) const {
    const auto x = read<From>(from, pack);
    int64_t row = pack;
    const int64_t column = packs_a_row.split_any(row);
    const int32_t slot = slots[row];
    lanes_of<To, Lanes> y;
    if (slot < 0) {
      for (To& each : y.lane) each = fill;
    } else {
      const auto top = read<wide>(tops, slot * packs_a_row.by.value + column);
      const auto total = read<wide>(totals, slot * packs_a_row.by.value + column);
      for (int i = 0; i < Lanes; ++i) {
        const wide value = scalar_traits<From>::widen(x.lane[i]);
        y.lane[i] = scalar_traits<To>::narrow(step(value, top.lane[i], total.lane[i]));
      }
    }
    store(to + pack * size_of<decltype(y)>, y);
  }

 private:
  template <class T>
  IDX_INLINE static lanes_of<T, Lanes> read(const byte* base, int64_t pack) {
    return load<lanes_of<T, Lanes>>(base + pack * size_of<lanes_of<T, Lanes>>);
  }
};

// Takes the logarithm of each total: in place, or with its top into `sums`.
template <class T>
struct take_logarithms {
  using wide = accumulator_t<T>;
  const wide* tops;
  wide* totals;
  byte* sums;
  fusion_barrier barrier;

  template <class Report>
  IDX_INLINE void operator()(int64_t i, const Report& /*report*/) const {
    const wide log_of_total = logarithm(totals[i], barrier);
    if (sums == nullptr) {
      totals[i] = log_of_total;
    } else {
      store(sums + i * size_of<T>, scalar_traits<T>::narrow(logsumexp_of(tops[i], log_of_total)));
    }
  }
};

template <class Call, class T, softmax_kind Kind>
class softmax_passes {
  using wide = accumulator_t<T>;

 public:
  softmax_passes(Call& c, const softmax_job<T, Kind>& job)
      : c_{c},
        job_{job},
        tops_{scratch_rows(job.list.groups)},
        totals_{scratch_rows(job.list.groups)} {}

  void run() {
    const bool fit_out = std::same_as<T, wide> && Kind != softmax_kind::logsumexp;
    byte* const powers = fit_out ? job_.out : scratch_rows(job_.list.size);
    reduce(tops_, job_.x, fold_of_tops<T>(), infinity<wide>(true));
    map<T>(exponentiate{}, job_.x, powers, wide{0});
    reduce(totals_, powers, fold_of_totals<wide>(), 0);
    if constexpr (Kind == softmax_kind::softmax) {
      map<wide>(normalise{}, powers, job_.out, job_.fill);
    } else {
      const take_logarithms<T> logs{
          reinterpret_cast<wide*>(tops_), reinterpret_cast<wide*>(totals_),
          Kind == softmax_kind::logsumexp ? job_.out : nullptr, fusion_barrier{}};
      run_each(c_, job_.list.groups * job_.columns, logs);
    }
    if constexpr (Kind == softmax_kind::log_softmax) {
      map<T>(normalise_logs{}, job_.x, job_.out, job_.fill);
    }
  }

 private:
  byte* scratch_rows(int64_t rows) {
    return c_.scratch(checked_size(c_.operation, {rows, job_.columns}, sizeof(wide)) *
                      size_of<wide>);
  }

  // A softmax never reads the values of an empty group.
  template <class Fold>
  void reduce(byte* to, const byte* from, const Fold& fold, wide if_empty) {
    const group_list& list = job_.list;
    reduce_groups(
        c_, dense(to, sizeof(wide), {list.groups, job_.columns}),
        dense(const_cast<byte*>(from), sizeof(typename Fold::source), {list.size, job_.columns}), 0,
        list, list.positions, fold, Kind == softmax_kind::softmax ? nullptr : &if_empty);
  }

  template <class From, class Step, class To>
  void map(const Step& step, const byte* from, byte* to, To fill) {
    const bool aligned = (address_of(from) | address_of(to)) % 16 == 0;
    if (aligned && job_.columns % 4 == 0) return map_in<4, From>(step, from, to, fill);
    map_in<1, From>(step, from, to, fill);
  }

  template <int Lanes, class From, class Step, class To>
  void map_in(const Step& step, const byte* from, byte* to, To fill) {
    const int64_t packs = job_.columns / Lanes;
    const map_by_group<Step, From, To, Lanes> kernel{
        step, from, to, tops_, totals_, job_.list.slots, splitter::of(packs), fill};
    run_each(c_, job_.list.size * packs, kernel);
  }

  Call& c_;
  softmax_job<T, Kind> job_;
  byte* tops_;
  byte* totals_;
};

template <class Call, class T, softmax_kind Kind>
  requires(!Call::is_host)
void run_softmax(Call& c, const softmax_job<T, Kind>& job) {
  softmax_passes<Call, T, Kind>{c, job}.run();
}

}  // namespace idx::detail
