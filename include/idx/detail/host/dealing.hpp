// Deals contributions into buckets, in one pass over the index and keeping their order.
//
// Each lane deals its own part onto a pile for each bucket. A pile is a chain of chunks, so nothing
// need be counted beforehand.
#pragma once

#include <bit>

#include "bucketing.hpp"

namespace idx::detail::host {

// Building one checks every index.
class dealing : public bucketing {
 public:
  // The payload is the position, or with `carried_bytes` the source element itself.
  [[IDX_OUT_OF_LINE]] dealing(context& c, const addressing& a, int64_t most_lanes, int bucket_bits,
                              int64_t carried_bytes)
      : bucketing{a.slots.size, bucket_bits,
                  carried_bytes > 0 ? 32 : bits_to_number(a.positions.size)},
        lanes_{std::clamp(a.positions.size / (least_pile * buckets()), int64_t{1}, most_lanes)},
        chunk_bits_{chunk_bits_for(a.positions.size / (lanes_ * buckets()))} {
    // A pile may leave part of its first and of its last chunk unused.
    const int64_t chunks = (divide_up(a.positions.size, lanes_) >> chunk_bits_) + 2 * buckets();
    entries_ = c.scratch_for<uint64_t>(lanes_ * chunks, chunk());
    links_ = c.scratch_for<int64_t>(lanes_, chunks);
    piles_ = c.scratch_for<pile>(lanes_, buckets());
    const int64_t pitch = buckets() + prefetcher_reach / 8;
    auto* const cursors = c.scratch_for<int64_t>(lanes_, pitch);
    c.parallel(lanes_, [&](int64_t lane) {
      const hand own{piles_ + lane * buckets(), cursors + lane * pitch, lane * chunks * chunk()};
      deal(c, a, share(a.positions.size, lanes_, lane), own, carried_bytes);
    });
  }

  // Whether an entry has room for a source element, which spares its reader a random access.
  static bool can_carry(const addressing& a, int64_t source_item) {
    return std::endian::native == std::endian::little && a.columns() == 1 &&
           std::has_single_bit(static_cast<uint64_t>(source_item)) && source_item <= 4;
  }

  [[nodiscard, IDX_OUT_OF_LINE]] int64_t size_of_bucket(int64_t bucket) const {
    int64_t size = 0;
    for (int64_t lane = 0; lane < lanes_; ++lane) size += pile_of(lane, bucket).size;
    return size;
  }

  // A place among a bucket's entries.
  class reader {
   public:
    reader(const dealing& dealt, int64_t bucket, int64_t lane = 0)
        : dealt_{dealt}, bucket_{bucket}, next_lane_{lane} {}

    // The next entries that lie together: at least one, which must be there.
    [[IDX_OUT_OF_LINE]] range take(int64_t most) {
      for (; left_ == 0; ++next_lane_) {
        const pile& next = dealt_.pile_of(next_lane_, bucket_);
        at_ = next.first;
        left_ = next.size;
      }
      const int64_t chunk_end = (at_ | (dealt_.chunk() - 1)) + 1;
      const range taken{at_, lesser(at_ + lesser(most, left_), chunk_end)};
      left_ -= taken.size();
      at_ = taken.end == chunk_end ? dealt_.links_[at_ >> dealt_.chunk_bits_] : taken.end;
      return taken;
    }

    // Fills `slots` and `payloads` with the next `count`.
    template <class Payload>
    [[IDX_TIGHT_LOOP]] void unpack(int64_t count, int64_t* slots, Payload* payloads) {
      const bucketing own = dealt_;  // which no store can change
      const int64_t bucket = bucket_;
      for (int64_t done = 0; done < count;) {
        const range part = take(count - done);
        const uint64_t* const entries = dealt_.entries_ + part.begin;
        streaming_for(dealt_.entries_ + at_, part.size(), [&](int64_t i) IDX_MELT {
          slots[done + i] = own.slot_of(bucket, entries[i]);
          payloads[done + i] = static_cast<Payload>(own.payload_of(entries[i]));
        });
        done += part.size();
      }
    }

   private:
    const dealing& dealt_;
    int64_t bucket_;
    int64_t next_lane_;
    int64_t at_ = 0;
    int64_t left_ = 0;  // in the pile
  };

  // Leaves only the last entry for each slot in each long pile of a bucket.
  void drop_overwritten(context& c, int64_t bucket, int64_t tasks) const {
    const int64_t slots = int64_t{1} << slot_bits();
    auto* const room = c.scratch_for<uint64_t>(tasks, slots);
    c.parallel(tasks, [&](int64_t task) {
      for (int64_t lane = task; lane < lanes_; lane += tasks) {
        if (pile_of(lane, bucket).size > 2 * slots) keep_last(lane, bucket, room + task * slots);
      }
    });
  }

 private:
  static constexpr int most_chunk_bits = 8;
  static constexpr int64_t least_pile = 64;  // on average, or its upkeep would outweigh its entries

  struct pile {
    int64_t first;  // entry
    int64_t size;
  };

  // What the piles leave unused is at most a quarter of the entries, unless they are tiny.
  static int chunk_bits_for(int64_t usual_pile) {
    return std::clamp(bit_width(static_cast<uint64_t>(usual_pile / 16)), 1, most_chunk_bits);
  }

  [[nodiscard]] IDX_MELT int64_t chunk() const { return int64_t{1} << chunk_bits_; }

  [[nodiscard]] pile& pile_of(int64_t lane, int64_t bucket) const {
    return piles_[lane * buckets() + bucket];
  }

  // One lane's piles while they grow. `cursors` has each one's next entry.
  struct hand {
    pile* piles;
    int64_t* cursors;
    int64_t fresh;  // the first entry of the unused chunks
  };

  void deal(const context& c, const addressing& a, range part, hand own,
            int64_t carried_bytes) const {
    for (int64_t bucket = 0; bucket < buckets(); ++bucket, own.fresh += chunk()) {
      // Piles that all began with their chunks would share a few sets of the cache.
      const int64_t skipped = 8 * bucket & (chunk() - 1);
      own.piles[bucket] = {own.cursors[bucket] = own.fresh + skipped, -skipped};
    }
    for_each_slot_block(c, a, part, [&](int64_t first, slot_block block) {
      if (carried_bytes == 0) return place(c.level, block, own, first, counting_words());
      int64_t spare[block_size];
      const places source = places_of(a.dense, a.positions, {first, first + block.size}, spare);
      if (carried_bytes == 4 && source.list == nullptr && source.stride == 4) {
        return place(c.level, block, own, 0, {source.base, 4});
      }
      // A narrower element takes its neighbours' bytes along, which no reader looks at.
      byte values[4 * block_size + 4];
      const stepped words{values, carried_bytes};
      stage_items(words, source, block.size, carried_bytes);
      store(words[block.size], uint32_t{0});
      place(c.level, block, own, 0, words);
    });
    for (int64_t bucket = 0; bucket < buckets(); ++bucket) {
      own.piles[bucket].size += own.cursors[bucket] & (chunk() - 1);
    }
  }

  static stepped counting_words() {
    return {reinterpret_cast<const byte*>(counting_to<block_size, uint32_t>.data()), 4};
  }

  // Each payload is `first` plus a 32-bit word.
  void place(isa level, slot_block block, hand& own, int64_t first, stepped words) const {
    dispatch<isa::avx2>(
        level, [=, &own, cursors = own.cursors, this, copy = *this](any_isa) IDX_MELT {
          const int64_t last = copy.chunk() - 1;
          for_each_slot(block, [&](int64_t i, int64_t slot) IDX_MELT {
            const int64_t bucket = copy.bucket_of(slot);
            const int64_t at = cursors[bucket];
            copy.entries_[at] = copy.entry_for(slot, first + load<uint32_t>(words[i]));
            __builtin_prefetch(copy.entries_ + at + 16, 1);
            cursors[bucket] = at + 1;
            if (__builtin_expect(((at + 1) & last) == 0, 0)) add_chunk(own, bucket);
          });
        });
  }

  [[IDX_OUT_OF_LINE]] void add_chunk(hand& own, int64_t bucket) const {
    int64_t& cursor = own.cursors[bucket];
    links_[(cursor - 1) >> chunk_bits_] = own.fresh;
    cursor = std::exchange(own.fresh, own.fresh + chunk());
    own.piles[bucket].size += chunk();
    prefetch_item(reinterpret_cast<const byte*>(entries_ + own.fresh), 2 * cache_line);
  }

  // `last` has room for an entry for each slot of the bucket.
  void keep_last(int64_t lane, int64_t bucket, uint64_t* last) const {
    const dealing own = *this;  // which no store can change
    const int64_t slots = int64_t{1} << slot_bits();
    const auto slot_in = [&](uint64_t entry) { return own.slot_of(0, entry) & (slots - 1); };
    // At first each place holds another slot's entry. A lone slot's is always replaced.
    for (int64_t slot = 0; slot < slots; ++slot) last[slot] = own.entry_for(slot ^ 1, 0);
    reader old{*this, bucket, lane};
    int64_t& size = pile_of(lane, bucket).size;
    for (int64_t left = size; left > 0;) {
      const range part = old.take(left);
      for (int64_t i = part.begin; i < part.end; ++i)
        last[slot_in(own.entries_[i])] = own.entries_[i];
      left -= part.size();
    }
    reader kept{*this, bucket, lane};
    int64_t count = 0;
    for (int64_t slot = 0; slot < slots; ++slot) {
      if (slot_in(last[slot]) != slot) continue;
      entries_[kept.take(1).begin] = last[slot];
      ++count;
    }
    size = count;
  }

  int64_t lanes_;
  int chunk_bits_;
  uint64_t* entries_;
  int64_t* links_;  // for each full chunk, the first entry of the next in its pile
  pile* piles_;
};

}  // namespace idx::detail::host
