// Brings each slot's contributions together, in their order, by stable passes over the slot's
// digits. Grouping is not sorting, so the digits can come in any order.
#pragma once

#include "partition.cuh"

namespace idx::detail::gpu {

// The result, as the fold kernels see it.
struct grouped_list {
  const verdicts* found;
  const uint32_t* keys;  // aligned, and readable up to the next multiple of 16
  payloads as_given;
  payloads grouped;

  [[nodiscard]] __device__ payloads carried() const { return found->sorted ? as_given : grouped; }
};

template <class Payload>
class grouping {
 public:
  // Whether two passes would do, so that a block can own a bin of the first in place of the second.
  static bool can_own_bins(const context& c, int64_t slots) {
    const int most = tile_ranking::most_bits(c.device());
    return slots > int64_t{1} << most && slots <= int64_t{1} << 2 * most;
  }

  grouping(context& c, int64_t size, int64_t slots, const payloads& given, bool owns_bins)
      : c_{c},
        size_{size},
        given_{given},
        slots_{lesser(slots, window_slots)},
        tiles_{divide_up(size, tile)},
        owns_bins_{owns_bins} {
    plan_digits();
    int64_t bins = 0;
    for (int p = 0; p < passes_; ++p) bins = greater<int64_t>(bins, ranking_of(p).bins);
    c.carve(std::pair{&lists_[0], tiles_ * tile}, std::pair{&lists_[1], tiles_ * tile},
            std::pair{&index_.spans, tiles_ * bins}, std::pair{&index_.pieces, tiles_ * bins},
            std::pair{&index_.first_of_tile, tiles_}, std::pair{&index_.bins, bins + 1},
            std::pair{&index_.totals, int64_t{piece_index::most_blocks}},
            std::pair{&index_.found, int64_t{1}});
  }

  // Checks every index, and sorts the contributions by their first digit.
  void begin(slot_reader reader) {
    reader.report = c_.open_gate();
    const bool looks = size_ >= tuning::least_positions_to_look_for_order;
    if (looks) {
      using body = list_if_sorted;
      const int64_t blocks = lesser(tiles_, c_.resident_blocks<body>());
      const int64_t span = round_up(divide_up(size_, blocks), body::stretch);
      c_.launch(body{reader, span, keys(), index_.first_of_tile, index_.found}, blocks);
    }
    const first_pass<Payload> body{sorter(0), reader, given_, looks, owns_bins_};
    c_.launch(body, tiles_, body.shared_bytes());
    const int64_t fair_share = size_ / bins_in_use();
    c_.launch(list_pieces<tile>{index_, tiles_,
                                static_cast<uint32_t>(
                                    lesser<int64_t>(fair_share * 3 / 2 + tile / 2, UINT32_MAX))},
              ranking_of(0).bins / 4);
  }

  // Does nothing where the indices were sorted or the bins balanced.
  void complete() {
    for (int p = 1; p < passes_; ++p) {
      const later_pass<Payload> body{sorter(p), after_pass(p - 1)};
      c_.launch(body, lesser(tiles_, c_.resident_blocks<later_pass<Payload>>()),
                body.shared_bytes());
      c_.launch(list_pieces<tile>{index_, 0, 0}, ranking_of(p).bins / 4);
    }
    c_.launch(straighten<Payload>{after_pass(passes_ - 1), keys(), carried()},
              lesser(tiles_, c_.resident_blocks<straighten<Payload>>()),
              piece_reader<Payload>::shared_bytes);
  }

  [[nodiscard]] verdicts* found() const { return index_.found; }
  [[nodiscard]] grouped_list list() const {
    return {index_.found, keys(), given_, payloads::in(carried())};
  }

  [[nodiscard]] piece_reader<Payload> after_pass(int p) const { return {lists_[p % 2], index_}; }
  [[nodiscard]] int slots_a_bin() const { return 1 << digits_[0].shift; }
  [[nodiscard]] int64_t bins_in_use() const {
    return lesser<int64_t>(divide_up(slots_, slots_a_bin()), ranking_of(0).bins);
  }

  // Eight bytes a position, free once the list is complete.
  [[nodiscard]] uint32_t* spare() const {
    return reinterpret_cast<uint32_t*>(lists_[1 - passes_ % 2]);
  }

 private:
  static constexpr int tile = entry<Payload>::tile;

  struct digit {
    int shift;
    int bits;
  };

  void plan_digits() {
    const int most = tile_ranking::most_bits(c_.device());
    const int bits = greater(bit_width(slots_ - 1), 1);
    passes_ = static_cast<int>(divide_up(bits, most));
    for (int p = 0; p < passes_; ++p) {
      digits_[p] = {bits * p / passes_, bits * (p + 1) / passes_ - bits * p / passes_};
    }
    if (owns_bins_) {
      const int low = std::clamp(bits - tuning::owned_bin_bits, 3, most);
      digits_ = {{{low, bits - low}, {0, low}}};
    }
  }

  [[nodiscard]] tile_ranking ranking_of(int p) const {
    return tile_ranking::of(int64_t{1} << digits_[p].bits);
  }
  [[nodiscard]] tile_sorter<Payload> sorter(int p) const {
    return {digits_[p].shift, ranking_of(p), index_, lists_[p % 2]};
  }
  [[nodiscard]] uint32_t* keys() const { return reinterpret_cast<uint32_t*>(lists_[passes_ % 2]); }
  [[nodiscard]] Payload* carried() const {
    return reinterpret_cast<Payload*>(keys() + tiles_ * tile);
  }

  context& c_;
  int64_t size_;
  payloads given_;
  int64_t slots_;
  int64_t tiles_;
  bool owns_bins_;
  int passes_ = 0;
  std::array<digit, 4> digits_{};
  entry<Payload>* lists_[2] = {};
  piece_index index_{};
};

}  // namespace idx::detail::gpu
