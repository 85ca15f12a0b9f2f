// What a scatter can learn about its index before it writes. Each pass runs at most once, and only
// when it is asked for.
#pragma once

#include <atomic>
#include <optional>

#include "../rules.hpp"
#include "slot_reader.hpp"

namespace idx::detail::host {

class survey {
 public:
  survey(context& c, const addressing& a) : c_{c}, a_{a} {}

  // Throws at a bad index, unless an earlier pass has found none.
  void check() {
    if (!checked_) note_checked(check_indices(c_, a_));
  }
  void note_checked(bool within_axes = false) {
    checked_ = true;
    within_axes_ = within_axes_ || within_axes;
  }
  [[nodiscard]] bool has_checked() const { return checked_; }

  // Whether a pass has found that no index needs the bounds rule.
  [[nodiscard]] bool is_within_axes() const { return within_axes_; }

  // True also proves that no position is left out.
  [[IDX_OUT_OF_LINE]] bool ascends() {
    if (!ascends_) ascends_ = seems_to_ascend() && all_ascend();
    return *ascends_;
  }

  // True proves that no slot has more than one run.
  bool finds_single_runs() { return ascends() ? !has_long_group_ : take_census(); }

 private:
  // Most indices fail this after a few reads. A short one would not repay even those.
  [[nodiscard, IDX_OUT_OF_LINE]] bool seems_to_ascend() const {
    constexpr int64_t probes = 16;
    if (a_.positions.size * a_.columns() < 16 * 1024 || a_.positions.size < probes) return false;
    slot_reader reader{c_, a_};
    for (int64_t i = 0, last = 0; i < probes; ++i) {
      const int64_t slot = reader.slot_at(share(a_.positions.size, probes, i).begin);
      if (slot < std::exchange(last, slot)) return false;
    }
    return true;
  }

  [[IDX_OUT_OF_LINE]] bool all_ascend() {
    // A long group holds two of any positions that lie half a run apart.
    constexpr int64_t half = run_length / 2;
    static_assert(block_size % half == 0);
    std::atomic<bool> ascend{true};
    std::atomic<bool> repeats{false};
    std::atomic<bool> strays{false};
    c_.split(divide_up(a_.positions.size, block_size), 8 * block_size, [&](range blocks) IDX_MELT {
      const range part{blocks.begin * block_size,
                       lesser(blocks.end * block_size, a_.positions.size)};
      slot_reader reader{c_, a_};
      int64_t last = part.begin > 0 ? greater(reader.slot_at(part.begin - 1), 0) : 0;
      int64_t probed = part.begin > 0 ? reader.slot_at(part.begin - half) : left_out;
      bool repeated = false;
      for_each_block(part, [&](range positions) {
        if (!ascend.load(std::memory_order_relaxed)) return;
        const slot_block block = reader.read(positions);
        if (descends(block, std::exchange(last, block.slots[block.size - 1]))) ascend = false;
        for (int64_t i = 0; i < block.size; i += half) {
          repeated |= block.slots[i] == std::exchange(probed, block.slots[i]);
        }
      });
      if (repeated) repeats = true;
      if (reader.has_met_strays()) strays = true;
    });
    has_long_group_ = repeats;
    if (ascend) note_checked(!strays);
    return ascend;
  }

  [[nodiscard]] bool descends(slot_block block, int64_t before) const {
    return dispatch<isa::avx2>(c_.level, [=](any_isa) IDX_MELT {
      int64_t signs = block.slots[0] - before;
      vector_for<32>(block.size - 1,
                     [&](int64_t i) IDX_MELT { signs |= block.slots[i + 1] - block.slots[i]; });
      return signs < 0;
    });
  }

  // Counts the positions by a hash of their slot, which bounds how often any slot repeats. Skew
  // shows early, and then the count stops.
  [[IDX_OUT_OF_LINE]] bool take_census() {
    const int bits = greater(bits_to_number(divide_up(a_.positions.size, run_length / 2)), 6);
    const int64_t bins = int64_t{1} << bits;
    const int64_t lanes = c_.lanes_for(a_.positions.size, work_per_index / 4);
    auto* counts = c_.scratch_for<uint8_t>(lanes, bins);
    std::atomic<bool> crowded{false};
    std::atomic<bool> strays{false};
    c_.parallel(lanes, [&](int64_t lane) IDX_MELT {
      uint8_t* own = counts + lane * bins;
      std::fill_n(own, bins, 0);
      slot_reader reader{c_, a_};
      for_each_block(share(a_.positions.size, lanes, lane), [&](range part) {
        if (crowded.load(std::memory_order_relaxed)) return;
        if (count_overflows(reader.read(part), own, 64 - bits)) crowded = true;
      });
      if (reader.has_met_strays()) strays = true;
    });
    if (crowded) return false;
    note_checked(!strays);
    return lanes == 1 || !total_overflows(counts, lanes, bins);
  }

  static bool count_overflows(slot_block block, uint8_t* counts, int dropped_bits) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    bool overflows = false;
    for_each_slot(block, [&](int64_t /*i*/, int64_t slot) IDX_MELT {
      uint8_t& count = counts[static_cast<uint64_t>(slot) * golden_ratio >> dropped_bits];
      if (__builtin_expect(++count == 0, 0)) {
        overflows = true;
        stay_scalar();
      }
    });
    return overflows;
  }

  [[nodiscard]] bool total_overflows(const uint8_t* counts, int64_t lanes, int64_t bins) const {
    std::atomic<bool> overflows{false};
    c_.split(bins / 64, 64 * lanes, [&](range part) IDX_MELT {
      for (int64_t first = part.begin * 64; first < part.end * 64; first += 64) {
        uint32_t totals[64] = {};
        for (const uint8_t* own = counts + first; own < counts + lanes * bins; own += bins) {
          for_lanes<64>([&](int64_t i) { totals[i] += own[i]; });
        }
        uint32_t any = 0;
        for_lanes<64>([&](int64_t i) { any |= totals[i]; });
        if (any >= run_length) overflows = true;
      }
    });
    return overflows;
  }

  context& c_;
  const addressing& a_;
  std::optional<bool> ascends_;
  bool has_long_group_ = false;
  bool checked_ = false;
  bool within_axes_ = false;
};

}  // namespace idx::detail::host
