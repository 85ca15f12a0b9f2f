// Reduction in any order, by atomics: the rules that both spaces follow.
//
// Contributions go straight to the destination where that is exact. Otherwise they meet in cells of
// scratch, which are settled into the destination afterwards, so that it rounds once.
#pragma once

#include "addressing.hpp"
#include "atomics.hpp"
#include "rules.hpp"

namespace idx::detail {

template <class Fold>
struct tally {
  using value = typename Fold::value;
  using state = typename Fold::state;
  using cell = atomic_word<sizeof(state)>;  // holds a state in its low bits
  using state_bits = unsigned_of<sizeof(state)>;

  static constexpr bool floating = !integer<state>;
  static constexpr bool adds = Fold::native == native_atomic::add;
  static constexpr bool can_be_direct = sizeof(value) >= 4 && sizeof(value) == sizeof(state);

  Fold fold;
  bool only_swaps;  // leave the hardware's own reductions aside

  // An untouched cell: the rule's identity, or a NaN that no join leaves there.
  IDX_INLINE static cell blank() {
    if constexpr (!floating) {
      return Fold::native == native_atomic::none ? 1 : 0;
    } else if constexpr (!adds) {
      return ~cell{0};
    } else {  // -0, in each part
      return static_cast<cell>(is_complex<state> ? 0x8000000080000000U
                                                 : uint64_t{1} << (8 * sizeof(state) - 1));
    }
  }

  IDX_INLINE static state state_in(cell bits) {
    return bit_cast<state>(static_cast<state_bits>(bits));
  }

  IDX_INLINE static cell cell_of(state total) { return bit_cast<state_bits>(total); }

  // Without counts a blank cell is taken as untouched. That is right when the old value stays, and
  // for the extremes of floats, none of whose keys is blank.
  [[nodiscard]] IDX_HOST_DEVICE bool needs_counts() const {
    if constexpr (Fold::native == native_atomic::max &&
                  real_float<typename traits_of<value>::accumulator>) {
      return false;
    } else {
      return !fold.include_self || fold.rule.needs_count();
    }
  }

  [[nodiscard]] bool is_direct_for(const row_geometry& rows) const {
    return can_be_direct && fold.include_self && !needs_counts() &&
           rows.address_bits(row_geometry::in_table) % sizeof(value) == 0;
  }

  // A `Near` cell lies in a GPU's shared memory.
  template <bool Near = false>
  IDX_INLINE void add_to_cell(cell* target, state amount) const {
    if (add_natively<Near>(target, amount)) return;
#ifdef __CUDA_ARCH__
    if constexpr (Fold::native == native_atomic::max) {
      return Near ? void(atomicMax(target, cell{amount})) : send_max(target, cell{amount});
    }
#endif
    atomic_update(target, [&](cell seen) -> cell {
      const bool first = floating && seen == blank();
      return bit_cast<state_bits>(
          with_plain_nan(first ? amount : fold.join(state_in(seen), amount)));
    });
  }

  IDX_INLINE void add_to_element([[maybe_unused]] byte* element,
                                 [[maybe_unused]] state amount) const {
    if constexpr (can_be_direct) {
      auto* target = reinterpret_cast<cell*>(element);
      if (add_natively(target, amount)) return;
      atomic_update(target, [&](cell seen) {
        return bit_cast<cell>(fold.finish(fold.join(fold.seed(bit_cast<value>(seen)), amount), 1));
      });
    }
  }

  [[nodiscard]] IDX_INLINE bool is_touched(cell bits, int64_t count) const {
    return needs_counts() ? count != 0 : bits != blank();
  }

  [[nodiscard]] IDX_INLINE value settled(const value& old, cell bits, int64_t count) const {
    const state total = state_in(bits);
    return fold.finish(fold.include_self ? fold.join(fold.seed(old), total) : total, count);
  }

  IDX_INLINE void settle(byte* element, cell bits, int64_t count) const {
    if (is_touched(bits, count)) store(element, settled(load<value>(element), bits, count));
  }

 private:
  template <bool Near = false>
  IDX_INLINE bool add_natively([[maybe_unused]] cell* target, [[maybe_unused]] state amount) const {
#ifdef __CUDA_ARCH__
    [[maybe_unused]] const auto add = []<class T>(T* to, T term) {
      Near ? void(atomicAdd(to, term)) : send_add(to, term);
    };
    if constexpr (adds && !floating) {
      add(target, cell{static_cast<state_bits>(amount)});
    } else if constexpr (adds && real_float<state>) {
      add(reinterpret_cast<state*>(target), amount);
    } else if constexpr (adds) {
      if (only_swaps || Near) return false;
      send_add(reinterpret_cast<float*>(target), amount.re, amount.im);
    }
    return adds;
#else
    if constexpr (adds && !floating) atomic_add<cell>(target, static_cast<state_bits>(amount));
    return adds && !floating;
#endif
  }
};

}  // namespace idx::detail
