// Positions that are already grouped by destination, in terms that both spaces share.
//
// Each space has two engines for them:
//     run_group(c, addressing, group_list)
// checks the indices and fills the list (after a fault a GPU leaves it with no members), and
//     run_reduce_groups(c, group_job, fold)
// folds each group in the contract's order.
#pragma once

#include "addressing.hpp"
#include "rules.hpp"

namespace idx::detail {

inline constexpr int64_t most_grouped = INT32_MAX;  // positions, and groups

// Group g has the places from offsets[g] to offsets[g + 1], which hold its positions in order.
struct group_list {
  int64_t groups = 0;
  int64_t size = 0;  // positions, of which some may be in no group
  int32_t* offsets = nullptr;
  int32_t* positions = nullptr;  // by place; null if each place is its own position
  int32_t* slots = nullptr;      // by position, its group or `left_out`; may be null
  // On the host, what folds an idx::grouping's groups for an indexed write. It comes with the
  // grouping, so that a file that makes none does not compile it.
  void (*fold)(void* context, const row_geometry&, const group_list&, const void* folder) = nullptr;

  [[nodiscard]] IDX_INLINE bool covers(int32_t place) const {
    return place >= offsets[0] && place < offsets[groups];
  }

  // `place` must lie in a group.
  [[nodiscard]] IDX_INLINE int32_t group_at(int32_t place) const {
    if (slots != nullptr) return slots[positions != nullptr ? positions[place] : place];
    int32_t low = 0;
    for (auto high = static_cast<int32_t>(groups); high - low > 1;) {
      const int32_t middle = low + (high - low) / 2;
      (offsets[middle] <= place ? low : high) = middle;
    }
    return low;
  }
};

// Slot g of the geometry takes, from each place k of group g, the dense row at position
// `sources[k]`. The geometry may have any number of positions.
struct group_job {
  const row_geometry& rows;
  group_list list;
  const int32_t* sources;          // null if each place takes the row of its own number
  const byte* if_empty = nullptr;  // one element in host memory for an empty group, or null to keep
};

// What a weight is kept as, which is how the rules see it.
template <class Weight>
struct weighting {
  using stored = canonical_t<Weight>;
  using wide = typename traits_of<stored>::accumulator;
};
template <>
struct weighting<void> {
  using stored = void;
  using wide = void;
};

template <class Weight>
using wide_t = typename weighting<Weight>::wide;

// A fold whose contribution from place k is first multiplied by `weights[k]`.
template <class Fold>
struct weighted_fold : Fold {
  using weight = decltype(Fold::widened(std::declval<typename Fold::source>()));
  static constexpr bool has_weights = true;
  const weight* weights;
  fusion_barrier barrier;

  [[nodiscard]] IDX_INLINE typename Fold::state take_weighted(
      const typename Fold::source& contribution, const weight& factor) const {
    return this->rule.enter(multiply(factor, Fold::widened(contribution), barrier));
  }
};

inline constexpr uint64_t numbering_origin = 4096;

// A tensor of one-byte elements in no memory: an address in it stands for an element's number.
inline tensor numbering(const dims& shape) {
  return dense(reinterpret_cast<void*>(numbering_origin), 1, shape);
}

// A fold whose contributions are computed. Engines get a `numbering` as the dense operand.
template <class Fold, class Function>
struct computed_fold : Fold {
  static constexpr bool is_computed = true;
  static constexpr bool fits_atomics = false;
  static constexpr bool splits_in_parts = false;
  Function function;

  [[nodiscard]] IDX_INLINE typename Fold::source read(const byte* at) const {
    return detail::bit_cast<typename Fold::source>(
        function(static_cast<int64_t>(address_of(at) - numbering_origin)));
  }
};

template <class Fold, class Function>
computed_fold<Fold, Function> computed(const Fold& fold, const Function& function) {
  return {fold, function};
}

}  // namespace idx::detail
