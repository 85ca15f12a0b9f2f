// idx's exp and log, computed in the space under test, and the softmax family built from them.
#pragma once

#include <cmath>
#include <limits>

#include "support/grouped.hpp"

namespace test {

template <class F>
struct exp_or_log {
  F* values;
  bool takes_logs;
  idx::detail::fusion_barrier barrier;

  template <class Report>
  IDX_HOST_DEVICE void operator()(int64_t i, const Report& /*report*/) const {
    values[i] = takes_logs ? idx::detail::logarithm(values[i], barrier)
                           : idx::detail::exponential(values[i], barrier);
  }
};

template <class F>
list<F> exp_or_log_of(const space& e, const list<F>& values, bool takes_logs) {
  const auto x = vector_of<F>(values);
  idx::detail::modify(e, "exp", x, [&](auto& c) {
    run_each(c, std::ssize(values), exp_or_log<F>{x.data(), takes_logs, {}});
  });
  return values_of(x);
}

// The three results by a plain loop on the host, with sums in the contract's order.
template <class F>
struct softmax_reference {
  list<F> softmax;
  list<F> log_softmax;
  list<F> logsumexp;

  softmax_reference(const list<F>& x, const integers& shape, std::size_t dim,
                    const integers& index) {
    constexpr F infinity = std::numeric_limits<F>::infinity();
    const idx::detail::fusion_barrier barrier;
    const auto at = reference::slices(shape, dim, index);
    const auto tops = reduced<F>(list<F>(size_of(shape), -infinity), at, x, {operation::amax});
    const auto top = picked(tops, at);
    list<F> powers;
    for (std::size_t i = 0; i < x.size(); ++i) {
      powers.push_back(idx::detail::exponential(x[i] - top[i], barrier));
    }
    const auto totals = reduced<F>(list<F>(tops.size()), at, powers, {.include_self = false});
    for (std::size_t i = 0; i < x.size(); ++i) {
      const int64_t g = at.positions[i];
      softmax.push_back(g < 0 ? 0 : powers[i] / totals[g]);
      log_softmax.push_back(g < 0 ? -infinity
                                  : x[i] - top[i] - idx::detail::logarithm(totals[g], barrier));
    }
    for (std::size_t g = 0; g < tops.size(); ++g) {
      logsumexp.push_back(
          std::isinf(tops[g]) ? tops[g] : tops[g] + idx::detail::logarithm(totals[g], barrier));
    }
    for (auto* results : {&softmax, &log_softmax, &logsumexp}) {
      for (F& each : *results) each = std::isnan(each) ? std::numeric_limits<F>::quiet_NaN() : each;
    }
  }
};

}  // namespace test
