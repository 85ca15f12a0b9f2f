// Instantiates reductions, and adds them to the list of reducers.
#pragma once

#include "spaces/reducers.hpp"

namespace binding {

/// Reductions of `Source` elements into `T` elements.
template <class Space, class T, class Source = T>
class reductions {
 public:
  /// A floating mean is the sum's kernels with a division at the end.
  static void offer_sum() {
    reducer<Space>& added = offer<idx::sum_t>(reduction::sum);
    added.add = add;
    if constexpr (std::same_as<T, Source>) added.bincount = bincount;
    if constexpr (!std::integral<T>) offer_mean();
  }

  static void offer_mean() { offer<idx::mean_t>(reduction::mean); }

  static void offer_prod() { offer<idx::prod_t>(reduction::prod); }

  /// amin shares its kernels.
  static void offer_amax() {
    offer<idx::amax_t>(reduction::amax);
    offer<idx::amin_t>(reduction::amin);
  }

 private:
  template <class Reduction>
  static reducer<Space>& offer(reduction name) {
    return reducer<Space>::all().emplace_back(
        reducer<Space>{idx::dlpack_dtype<T>(), idx::dlpack_dtype<Source>(), name,
                       reducer<Space>::erased::template of<T, Source, Reduction>()});
  }

  static outcome add(const executor& settings, const add_call& call) {
    const operand<T> x{call.x};
    const operand<const Source> source{call.source};
    return with_mode(Space{}, settings, [&](const auto& e) {
      if (const auto* a = std::get_if<op::index_add>(&call.what)) {
        idx::add_options<T> options;
        if (a->alpha) std::visit([&](auto alpha) { options.alpha = alpha; }, *a->alpha);
        idx::index_add(e, x, a->dim, a->index, source, options);
      } else {
        const auto& b = std::get<op::scatter_add>(call.what);
        idx::scatter_add(e, x, b.dim, b.index, source);
      }
      return outcome{};
    });
  }

  static outcome bincount(const executor& settings, const bincount_call& call) {
    return with_mode(Space{}, settings, [&](const auto& e) {
      if constexpr (std::same_as<T, std::int64_t>) {
        if (call.weights == nullptr) return bincount_with(e, call);
      }
      return bincount_with(e, call, operand<const T>{*call.weights});
    });
  }

  template <class E, class... Weights>
  static outcome bincount_with(const E& e, const bincount_call& call, const Weights&... weights) {
    if (call.to.out != nullptr) {
      const operand<T> out{*call.to.out};
      const idx::count_options options{options_of<T>(call.to).count};
      return outcome_of(
          [&] { return idx::bincount_into(e, out, call.values, weights..., options); });
    }
    if constexpr (E::waits) {
      const idx::bincount_options options{call.minlength};
      return outcome_of([&] { return idx::bincount(e, call.values, weights..., options); });
    }
    refuse_async("bincount");
  }
};

}  // namespace binding
