// Softmax and its kin by group: the groups' maxima, the exponentials, their sums, and a last pass.
// The two reductions are the ordinary ones, and each exponential is computed once.
#pragma once

#include "exponential.hpp"
#include "per_group.hpp"

namespace idx::detail {

// Each step gives an element from its value, and from its group's maximum and total.
struct exponentiate {
  fusion_barrier barrier;
  template <class A>
  IDX_INLINE A operator()(A x, A top, A /*total*/) const {
    return exponential(subtract(x, top), barrier);
  }
};

struct normalise {
  template <class A>
  IDX_INLINE A operator()(A power, A /*top*/, A total) const {
    return with_plain_nan(quotient(power, total));
  }
};

struct normalise_logs {
  template <class A>
  IDX_INLINE A operator()(A x, A top, A log_of_total) const {
    return with_plain_nan(subtract(subtract(x, top), log_of_total));
  }
};

// Neighbouring elements that move as one word.
template <class T, int Lanes>
struct alignas(lesser<size_t>(Lanes > 1 ? Lanes * sizeof(T) : alignof(T), 16)) lanes_of {
  T lane[Lanes];
};

// Applies a step to `Lanes` columns of one row. All operands are row-major.
template <class Step, class From, class To, int Lanes>
struct apply_by_group {
  using wide = wide_t<To>;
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
        const wide value = traits_of<From>::widen(x.lane[i]);
        y.lane[i] = traits_of<To>::narrow(step(value, top.lane[i], total.lane[i]));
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

// Takes the logarithm of each total: in place, or with its maximum into `sums`.
template <class T>
struct take_logarithms {
  using wide = wide_t<T>;
  const wide* tops;
  wide* totals;
  byte* sums;
  fusion_barrier barrier;

  template <class Report>
  IDX_INLINE void operator()(int64_t i, const Report& /*report*/) const {
    using format = format_of<wide>;
    const wide log_of_total = logarithm(totals[i], barrier);
    if (sums == nullptr) {
      totals[i] = log_of_total;
      return;
    }
    const bool finite =
        format::magnitude(bit_cast<typename format::bits>(tops[i])) < format::infinity;
    store(sums + i * size_of<T>,
          traits_of<T>::narrow(finite ? add(tops[i], log_of_total) : tops[i]));
  }
};

template <executor E, class Given>
class softmax_family {
  using T = canonical_t<Given>;
  using wide = wide_t<T>;

 public:
  softmax_family(call_of<E>& c, const tensor& x, int64_t dim, const membership& by)
      : c_{c}, x_{x}, dim_{dim_to_group(c, x, dim)}, groups_{c, by, dims{x.shape[dim_]}} {}

  void softmax(const scalar<Given>& fill) {
    const T outside = load<T>(fill.bytes(c_.operation));
    begin(x_.shape);
    const tensor powers = room_for_powers();
    sum_powers(powers, false);
    apply<wide>(normalise{}, powers, out_, outside);
    end();
  }

  void log_softmax(const scalar<Given>& fill) {
    const T outside = fill.given() ? load<T>(fill.bytes(c_.operation))
                                   : traits_of<T>::narrow(infinity<wide>(true));
    begin(x_.shape);
    sum_powers(room_for_powers(), true);
    take_logs(nullptr);
    apply<T>(normalise_logs{}, x_, out_, outside);
    end();
  }

  void logsumexp() {
    begin(with_extent(x_.shape, dim_, groups_.groups()));
    sum_powers(scratch_like<wide>(x_.shape), true);
    take_logs(out_.data);
    end();
  }

 private:
  template <class Element>
  tensor scratch_like(const dims& shape) {
    const int64_t bytes = checked_size(c_.operation, shape, sizeof(Element)) * size_of<Element>;
    return dense(c_.scratch(bytes), sizeof(Element), shape);
  }

  void begin(const dims& shape) {
    result_ = rows_first(c_.result(shape), dim_);
    out_ = is_row_major(result_) ? result_ : scratch_like<T>(result_.shape);
    x_ = dense_rows(c_, x_, dim_);
    tops_ = scratch_like<wide>(with_extent(x_.shape, 0, groups_.groups()));
    totals_ = scratch_like<wide>(tops_.shape);
    list_ = groups_.listed(true);
  }

  void end() {
    if (out_.data != result_.data) run_copy(c_, copy_job{result_, out_});
  }

  tensor room_for_powers() { return std::same_as<T, wide> ? out_ : scratch_like<wide>(x_.shape); }

  void sum_powers(const tensor& powers, bool for_empty_groups_too) {
    using rules = policy<wide, typename E::space, typename E::mode>;
    const wide lowest = infinity<wide>(true);
    const wide zero = 0;
    reduce_groups(c_, tops_, x_, 0, list_, list_.positions,
                  rules::template fold<T>(amax, false, nullptr),
                  for_empty_groups_too ? &lowest : nullptr);
    apply<T>(exponentiate{}, x_, powers, zero);
    reduce_groups(c_, totals_, powers, 0, list_, list_.positions,
                  rules::template fold<wide>(sum, false, nullptr),
                  for_empty_groups_too ? &zero : nullptr);
  }

  void take_logs(byte* sums) {
    run_each(c_, totals_.size(),
             take_logarithms<T>{reinterpret_cast<wide*>(tops_.data),
                                reinterpret_cast<wide*>(totals_.data), sums, fusion_barrier{}});
  }

  template <class From, class Step, class To>
  void apply(const Step& step, const tensor& from, const tensor& to, To fill) {
    const bool aligned = E::is_host || (address_of(from.data) | address_of(to.data)) % 16 == 0;
    if (aligned && row_size(x_) % 4 == 0) return apply_in<4, From>(step, from, to, fill);
    apply_in<1, From>(step, from, to, fill);
  }

  template <int Lanes, class From, class Step, class To>
  void apply_in(const Step& step, const tensor& from, const tensor& to, To fill) {
    using kernel = apply_by_group<Step, From, To, Lanes>;
    run_each(c_, x_.size() / Lanes,
             kernel{step, from.data, to.data, tops_.data, totals_.data, list_.slots,
                    splitter::of(row_size(x_) / Lanes), fill});
  }

  call_of<E>& c_;
  tensor x_;
  int dim_;
  members<call_of<E>> groups_;
  group_list list_;
  tensor result_;
  tensor out_;  // the result, or a row-major stand-in for it
  tensor tops_;
  tensor totals_;
};

}  // namespace idx::detail
