// Brings each slot's contributions together, in their order, by stable passes over the slot's digits.
// Grouping is not sorting, so the digits can come in any order.
#pragma once

#include "partition.cuh"

namespace idx::detail::gpu {

// The result, as the fold kernels see it.
struct grouped_list {
  const verdicts* found;
  const uint32_t* keys_as_given;
  const uint32_t* keys_grouped;
  payloads as_given;
  payloads grouped;

  [[nodiscard]] __device__ const uint32_t* keys() const { return found->sorted ? keys_as_given : keys_grouped; }
  [[nodiscard]] __device__ payloads carried() const { return found->sorted ? as_given : grouped; }
};

// The outcome of a first pass by the top bits, where each bucket may go to one block.
struct bucket_list {
  const uint32_t* starts;
  const uint32_t* keys;
  payloads carried;
  int64_t buckets;
  int slots_each;
};

template <class Payload>
class grouping {
 public:
  // Whether two passes would do, so that a block can own a bucket in place of the second.
  static bool can_stop_at_buckets(const context& c, int64_t slots) {
    const int most = tile_ranking::limits::of(c.device()).bits;
    return slots > int64_t{1} << most && slots <= int64_t{1} << 2 * most;
  }

  grouping(context& c, const slot_reader& reader, int64_t slots, const payloads& given, bool with_buckets)
      : c_{c}, reader_{reader}, given_{given}, room_{tile_ranking::limits::of(c.device())},
        slots_{lesser(slots, key_window::most_slots)}, with_buckets_{with_buckets} {
    const int64_t size = reader.size;
    const int64_t blocks = int64_t{c.device().multiprocessors} * 2;
    span_ = round_up(greater(divide_up(size, blocks), tuning::least_span), tile_ranking::threads);
    spans_ = static_cast<int>(divide_up(size, span_));
    plan_digits();
    int64_t most_bins = 8;
    for (int p = 0; p < passes_; ++p) most_bins = greater<int64_t>(most_bins, int64_t{1} << digits_[p].bits);
    const int64_t padded = round_up(size, key_padding);
    c.carve(std::pair{&keys_[0], padded}, std::pair{&keys_[1], padded}, std::pair{&payloads_[0], padded},
            std::pair{&payloads_[1], padded}, std::pair{&counts_, (spans_ + 1) * most_bins},
            std::pair{&disordered_, int64_t{spans_}}, std::pair{&found_, int64_t{1}},
            std::pair{&bucket_starts_, int64_t{4 * tile_ranking::threads + 1}});
  }

  // Keys are read in packs, up to this many at once.
  static constexpr int key_padding = 16;

  void make_keys_for(const key_window& window) {
    const pass first = pass_number(0);
    c_.launch(make_keys{reader_, window, first, keys_[0]}, spans_, first.ranking.bins * size_of<uint32_t>);
  }

  void group() {
    for (int p = 0; p < passes_; ++p) {
      const pass own = pass_number(p);
      const int from = p % 2;
      if (p > 0) c_.launch(count_digits{own, keys_[from]}, spans_, own.ranking.bins * size_of<uint32_t>);
      if (spans_ > tuning::most_spans_unscanned) c_.launch(add_up_spans{own}, divide_up(own.ranking.bins, warp_size));
      const int64_t fair_share = reader_.size / divide_up(slots_, int64_t{1} << own.shift);
      const partition_kernel<Payload> body{own, keys_[from], p == 0 ? given_ : payloads::in(payloads_[from]),
                                           keys_[1 - from], payloads_[1 - from], with_buckets_ ? bucket_starts_ : nullptr,
                                           static_cast<uint32_t>(lesser<int64_t>(fair_share * 3 / 2 + own.ranking.tile() / 2, UINT32_MAX))};
      c_.launch(body, spans_, body.shared_bytes());
    }
  }

  [[nodiscard]] verdicts* found() const { return found_; }

  [[nodiscard]] grouped_list list() const {
    return {found_, keys_[0], keys_[passes_ % 2], given_, payloads::in(payloads_[passes_ % 2])};
  }

  [[nodiscard]] bucket_list buckets() const {
    const int slots_each = 1 << digits_[0].shift;
    return {bucket_starts_, keys_[1], payloads::in(payloads_[1]), divide_up(slots_, slots_each), slots_each};
  }

  // Room for one item a position, free once the list is grouped.
  [[nodiscard]] Payload* spare() const { return payloads_[1 - passes_ % 2]; }

 private:
  struct digit {
    int shift;
    int bits;
  };

  void plan_digits() {
    const int bits = greater(bit_width(slots_ - 1), 1);
    passes_ = static_cast<int>(divide_up(bits, room_.bits));
    if (with_buckets_) {
      const int low = lesser(bits - tuning::bucket_bits, room_.bits);
      digits_ = {{{low, bits - low}, {0, low}}};
      return;
    }
    for (int p = 0; p < passes_; ++p) {
      digits_[p] = {bits * p / passes_, bits * (p + 1) / passes_ - bits * p / passes_};
    }
  }

  [[nodiscard]] pass pass_number(int p) const {
    const digit d = digits_[p];
    const int64_t values = lesser(int64_t{1} << d.bits, divide_up(slots_, int64_t{1} << d.shift));
    return {d.shift, (1U << d.bits) - 1, p == 0, reader_.size, span_, spans_, tile_ranking::of(values, room_),
            counts_, disordered_, found_};
  }

  context& c_;
  slot_reader reader_;
  payloads given_;
  tile_ranking::limits room_;
  int64_t slots_;
  bool with_buckets_;
  int64_t span_ = 0;
  int spans_ = 0;
  int passes_ = 0;
  std::array<digit, 4> digits_{};
  uint32_t* keys_[2] = {};
  Payload* payloads_[2] = {};
  uint32_t* counts_ = nullptr;
  bool* disordered_ = nullptr;
  verdicts* found_ = nullptr;
  uint32_t* bucket_starts_ = nullptr;
};

}  // namespace idx::detail::gpu
