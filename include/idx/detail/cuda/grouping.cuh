// Brings each slot's contributions together, in their order, by stable passes over the slot's
// digits. Grouping is not sorting, so the digits can come in any order.
#pragma once

#include "partition.cuh"

namespace idx::detail::gpu {

// The order of the positions, written out.
struct grouped_list {
  const verdicts* found;
  const uint32_t* keys;       // aligned
  const uint32_t* positions;  // unless they were found sorted
};

// The order where it lies: in the last pass's pieces, or as given if that was found sorted.
template <class Payload>
struct scattered_order {
  piece_reader<Payload> pieces;
  listed_entries given;

  [[nodiscard]] __device__ const verdicts& found() const { return *pieces.index.found; }

  template <int Rows>
  __device__ __forceinline__ void read(uint32_t begin, int size,
                                       entry<Payload> (&held)[Rows]) const {
    found().sorted ? given.read(begin, size, held) : pieces.read(begin, size, held);
  }

  [[nodiscard]] __device__ uint32_t key_at_signpost(uint32_t post) const {
    const uint32_t place = post * piece_index::spacing;
    return found().sorted
               ? given.keys[place]
               : pieces.entries[place + pieces.index.pieces[pieces.index.signposts[post]].shift]
                     .key;
  }
};

// What each block has, where blocks own slots.
struct owner_share {
  int slots = 0;
  int most_positions = 0;
  int minus_one = -1;
};

struct owner_limits {
  int64_t slots;
  int64_t positions;
};

// The first pass's bins, if blocks can own them in place of more passes. There are as few as will
// do. Unless that takes the most, one more pass would sort them, should they be uneven.
inline owner_share plan_bins(const card& device, int64_t positions, int64_t slots,
                             const owner_limits& most) {
  const int64_t most_bins = int64_t{1} << tile_ranking::most_bits(device);
  const int64_t most_slots =
      slots <= most_bins * most_bins / 2 ? lesser(most.slots, most_bins) : most.slots;
  for (int64_t bins = tuning::least_owned_bins; bins <= most_bins && slots > most_bins; bins *= 2) {
    const int64_t each = divide_up(slots, bins);
    const int64_t allowed = positions / divide_up(slots, each) * 3 / 2 + tuning::slack_in_a_bin;
    if (each <= most_slots && allowed <= most.positions)
      return {static_cast<int>(each), static_cast<int>(allowed)};
  }
  return {};
}

template <class Payload>
class grouping {
 public:
  grouping(context& c, int64_t size, int64_t slots, const payloads& given,
           const owner_share& owned = {})
      : c_{c},
        size_{size},
        given_{given},
        slots_{lesser(slots, window_slots)},
        tiles_{divide_up(size, tile)},
        owned_{owned} {
    plan_digits();
    int64_t bins = 0;
    for (int p = 0; p < passes_; ++p) bins = greater<int64_t>(bins, ranking_of(p).bins);
    c.carve(std::pair{&lists_[0], tiles_ * tile}, std::pair{&lists_[1], tiles_ * tile},
            std::pair{&index_.spans, tiles_ * bins}, std::pair{&index_.pieces, tiles_ * bins},
            std::pair{&index_.signposts, size / piece_index::spacing + 2},
            std::pair{&index_.bin_starts, bins + 1},
            std::pair{&index_.totals, int64_t{piece_index::most_blocks}},
            std::pair{&index_.tickets, int64_t{1}}, std::pair{&index_.found, int64_t{1}});
  }

  // Checks every index, and sorts the contributions by their first digit.
  void begin(slot_reader reader) {
    reader.report = c_.open_gate();
    const bool looks = size_ >= tuning::least_positions_to_look_for_order;
    if (looks) {
      using body = list_if_sorted;
      const int64_t blocks = lesser(tiles_, c_.resident_blocks<body>());
      const int64_t span = round_up(divide_up(size_, blocks), body::stretch);
      c_.launch(body{reader, span, keys()}, blocks);
    }
    const first_pass<Payload> body{sorter(0), reader, given_, looks, owned_.slots > 0};
    c_.launch(body, tiles_, body.shared_bytes());
    c_.launch(list_pieces<tile>{index_, static_cast<int>(tiles_),
                                static_cast<uint32_t>(owned_.most_positions)},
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
  }

  // For a grouping of positions, once it is complete. They may go to a list of the caller's.
  void straighten(uint32_t* elsewhere = nullptr) {
    using body = write_order;
    c_.launch(body{after_pass(passes_ - 1), keys(), elsewhere != nullptr ? elsewhere : positions()},
              lesser(divide_up(size_, body::threads * body::rows), c_.resident_blocks<body>()),
              body::shared_bytes);
  }

  [[nodiscard]] verdicts* found() const { return index_.found; }
  [[nodiscard]] grouped_list list() const { return {index_.found, keys(), positions()}; }
  [[nodiscard]] scattered_order<Payload> order() const {
    return {after_pass(passes_ - 1), {keys(), given_}};
  }

  [[nodiscard]] piece_reader<Payload> after_pass(int p) const { return {lists_[p % 2], index_}; }

  // Eight bytes a position, free once the list is straight.
  [[nodiscard]] uint32_t* spare() const {
    return reinterpret_cast<uint32_t*>(lists_[1 - passes_ % 2]);
  }

 private:
  static constexpr int tile = entry<Payload>::tile;

  struct digit {
    int64_t slots;  // in a row that share it
    int64_t values;
  };

  // The slots of an owned bin differ in their low bits.
  void plan_digits() {
    if (owned_.slots > 0) digits_[passes_++] = {owned_.slots, divide_up(slots_, owned_.slots)};
    const int bits = greater(bit_width((owned_.slots > 0 ? owned_.slots : slots_) - 1), 1);
    const auto passes = static_cast<int>(divide_up(bits, tile_ranking::most_bits(c_.device())));
    for (int p = 0; p < passes; ++p) {
      const int shift = bits * p / passes;
      digits_[passes_++] = {int64_t{1} << shift, int64_t{1} << (bits * (p + 1) / passes - shift)};
    }
  }

  [[nodiscard]] tile_ranking ranking_of(int p) const { return tile_ranking::of(digits_[p].values); }
  [[nodiscard]] tile_sorter<Payload> sorter(int p) const {
    return {digit_of::every(digits_[p].slots), ranking_of(p), index_, lists_[p % 2]};
  }
  [[nodiscard]] uint32_t* keys() const { return reinterpret_cast<uint32_t*>(lists_[passes_ % 2]); }
  [[nodiscard]] uint32_t* positions() const { return keys() + tiles_ * tile; }

  context& c_;
  int64_t size_;
  payloads given_;
  int64_t slots_;
  int64_t tiles_;
  owner_share owned_;
  int passes_ = 0;
  std::array<digit, 4> digits_{};
  entry<Payload>* lists_[2] = {};
  piece_index index_{};
};

}  // namespace idx::detail::gpu
