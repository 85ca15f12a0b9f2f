// The levels above the runs, for a thread that folds all results of a slot's runs itself.
#pragma once

#include "../rules.hpp"

namespace idx::detail::gpu {

// Serves up to 256^(Levels + 1) contributions.
template <class Fold, int Levels>
struct finished_runs {
  using state = typename Fold::state;
  state held[Levels];

  // Adds the run that ends with contribution `count`. If that is the slot's last, returns the
  // total.
  template <class Count>
  __device__ __forceinline__ state add(const Fold& fold, Count count, state result, bool is_last) {
    Count number = (count - 1) / run_length;
#pragma unroll 1
    for (int level = 0; !is_last || number > 0; ++level, number /= run_length) {
      if (number % run_length != 0) result = fold.join(held[level], result);
      held[level] = result;
      if (!is_last && number % run_length != run_length - 1) break;
    }
    return result;
  }
};

}  // namespace idx::detail::gpu
