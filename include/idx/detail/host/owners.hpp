// Gives each task some slots to own, and feeds it their contributions in order.
#pragma once

#include <optional>

#include "dealing.hpp"
#include "sieve.hpp"
#include "strips.hpp"
#include "survey.hpp"
#include "territories.hpp"

namespace idx::detail::host {

// Their slots have no gaps.
struct contributions : slot_block {
  places source;  // the first column of each
};

using contribution_sink = function_ref<const contributions&>;

class owners {
 public:
  // Up to this many lanes do best by each reading the whole index, and keeping what is its own.
  static constexpr int64_t most_that_filter = 3;

  // With `shared`, any task may take any slot's contributions.
  [[IDX_OUT_OF_LINE]] owners(context& c, const addressing& a, survey& index, int64_t source_item,
                             int64_t lanes, bool shared)
      : c_{c}, a_{a}, index_{index}, source_item_{source_item} {
    const int64_t batches = a.positions.size / a.batch_positions;
    if (shared || (lanes == 1 && !localises(a_, source_item_, lanes))) {
      divide_positions(a, reserve(c, lanes), lanes);
    } else if (batches >= 2 * lanes || (batches == lanes && lanes > 1)) {
      territory* all = reserve(c, lesser(batches, lanes * tasks_per_lane));
      divide_batches(a, all, size_);
    } else {
      divide_by_index(c, lanes);
    }
  }

  // Whether the buckets that `lanes` would own seem light enough for each to be one task.
  [[IDX_OUT_OF_LINE]] static bool would_balance(const context& c, const addressing& a,
                                                int64_t lanes) {
    return index_sample::suits(a) &&
           index_sample{c, a}.is_spread(least_bucket_bits(lanes), lanes * 2 / 3);
  }

  // Whether elements are worth dealing, even on few lanes: their slots overflow the nearer caches,
  // and each page of them is hit several times. Only several lanes are spared a filter by it.
  [[IDX_OUT_OF_LINE]] static bool localises(const addressing& a, int64_t source_item,
                                            int64_t lanes) {
    return a.batch_slots >= (lanes > 1 ? near_bytes / 2 : cached_bytes / 4) &&
           dealing::can_carry(a, source_item) &&
           a.positions.size >= greater(a.slots.size * a.item / 512, int64_t{1} << 20);
  }

  [[nodiscard]] int64_t size() const { return size_; }

  // How many owners have lower slots.
  [[nodiscard]] int64_t rank_of(int64_t owner) const { return dealt_ ? buckets_[owner] : owner; }

  // Or 0, if the owners are not buckets.
  [[nodiscard]] int64_t slots_a_bucket() const { return dealt_ ? dealt_->first_slot(1) : 0; }

  [[nodiscard]] range slots_of(int64_t owner) const { return territories_[owner].slots; }

  // For assignment: all lanes thin out the contributions of an owner that has more than its share.
  void drop_overwritten(context& c, int64_t lanes) {
    for (int64_t owner = 0; dealt_ && owner < size_; ++owner) {
      const int64_t own = most_contributions(owner);
      const int64_t parts = lesser(lanes, own >> (dealt_->slot_bits() + 3));
      if (parts < 2 || own * lanes < 2 * a_.positions.size) continue;
      dealt_->drop_overwritten(c, buckets_[owner], parts);
      territories_[owner].positions.end = dealt_->size_of_bucket(buckets_[owner]);
    }
  }

  [[nodiscard]] int64_t most_contributions(int64_t owner) const {
    return territories_[owner].positions.size();
  }

  // A sink that `checks` may get blocks with a limit, and of any size. Between them, the owners'
  // sinks then see every bad index.
  void feed(int64_t owner, contribution_sink sink, bool checks = false) const {
    feed(owner, {0, most_contributions(owner)}, sink, checks);
  }

  // Only a stretch of the owner's `most_contributions`.
  [[IDX_OUT_OF_LINE]] void feed(int64_t owner, range stretch, contribution_sink sink,
                                bool checks = false) const {
    const int64_t first = territories_[owner].positions.begin;
    const range wanted{first + stretch.begin, first + stretch.end};
    if (dealt_) return feed_bucket(*dealt_, buckets_[owner], wanted, sink);
    const range own = slots_of(owner);
    slot_reader reader{c_, a_, index_.is_within_axes()};
    for (range rest = wanted; rest.size() > 0;) {
      const range part = reader.next_stretch(rest, checks && !filters_);
      rest.begin = part.end;
      int64_t spare[block_size];
      const places source = places_of(a_.dense, a_.positions, part, spare);
      const slot_block block =
          filters_ && !reader.is_plain() ? reader.read(part) : reader.read_relative(part, checks);
      if (filters_ || block.has_gaps) {
        const bool takes_strays = block.limit != UINT64_MAX && owner == size_ - 1;
        const auto lowest = static_cast<uint64_t>(own.begin);
        const uint64_t highest = takes_strays ? UINT64_MAX : static_cast<uint64_t>(own.end - 1);
        if (takes_strays || own.size() > 0)
          feed_own(block, {lowest, highest - lowest}, source, sink);
      } else {
        sink(contributions{block, source});
      }
    }
  }

 private:
  static int least_bucket_bits(int64_t lanes) { return bits_to_number(lanes) + 3; }

  [[IDX_OUT_OF_LINE]] territory* reserve(context& c, int64_t size) {
    size_ = size;
    return territories_ = c.scratch_for<territory>(size);
  }

  [[IDX_OUT_OF_LINE]] void divide_by_index(context& c, int64_t lanes) {
    if (index_.ascends()) {
      const int64_t parts = lesser(lanes * tasks_per_lane, a_.positions.size);
      divide_ascending(c, a_, reserve(c, parts), parts);
    } else if (lanes <= most_that_filter && !localises(a_, source_item_, lanes)) {
      std::optional<index_sample> sample;
      // A filter takes half as long as the plain loop, so for elements it gains only by dividing
      // the cache misses, or a little on a long index into more than the first-level cache.
      const int64_t table = a_.slots.size * a_.item;
      const bool is_short = a_.positions.size < (table < near_bytes / 4 ? 512 : 64) * int64_t{1024};
      if (a_.columns() == 1 && (is_short || table <= near_bytes / 32)) lanes = 1;
      // One thread that had to run every filter would take longer than with none.
      if (lanes > 1 && c.settings.pool.is_short_handed()) lanes = 1;
      if (lanes > 1 && index_sample::suits(a_)) sample.emplace(c, a_);
      filters_ = lanes > 1;
      divide_slots(a_, sample ? &*sample : nullptr, reserve(c, lanes), lanes);
    } else {
      deal(c, lanes);
      index_.note_checked();
    }
  }

  [[IDX_OUT_OF_LINE]] void deal(context& c, int64_t lanes) {
    carries_ = dealing::can_carry(a_, source_item_);
    // Elements are so quick to update that their buckets should fit the first-level cache, as far
    // as the piles' last lines do too.
    const int64_t bucket_bytes = carries_ ? near_bytes / 32 : near_bytes / 4;
    const int for_cache = bits_to_number(divide_up(a_.slots.size * a_.item, bucket_bytes));
    const int bucket_bits = greater(least_bucket_bits(lanes), lesser(for_cache, carries_ ? 8 : 10));
    const dealing& dealt = dealt_.emplace(c, a_, lanes, bucket_bits, carries_ ? source_item_ : 0);
    reserve(c, dealt.buckets());
    // Crowded buckets start first, so that none is left running alone at the end.
    buckets_ = c.scratch_for<int64_t>(size_);
    range light{0, size_};
    for (int64_t bucket = size_; bucket-- > 0;) {
      const int64_t size = dealt.size_of_bucket(bucket);
      const int64_t owner = size > 2 * a_.positions.size / size_ ? light.begin++ : --light.end;
      const int64_t end = lesser(dealt.first_slot(bucket + 1), a_.slots.size);
      buckets_[owner] = bucket;
      territories_[owner] = {{dealt.first_slot(bucket), end}, {0, size}};
    }
  }

  // The size of a row of the source, or 0 if it is not contiguous.
  [[nodiscard]] int64_t dense_row_bytes() const {
    const bool is_line =
        a_.inner.rank == 1 && a_.inner.stride(0, addressing::in_dense) == source_item_;
    return a_.outer.size == 1 && (a_.inner.size == 1 || is_line) ? a_.inner.size * source_item_ : 0;
  }

  void feed_own(slot_block block, slot_window own, places source, contribution_sink sink) const {
    alignas(cache_line) int64_t slots[block_size];
    alignas(cache_line) int64_t words[block_size];
    auto* kept = reinterpret_cast<byte*>(words);
    const int64_t item = dense_row_bytes();
    const bool by_value = item <= 8 && std::has_single_bit(static_cast<uint64_t>(item)) &&
                          source.list == nullptr && source.stride == item;
    const int64_t* list = source.list != nullptr ? source.list : counting_to<block_size>.data();
    const byte* const words_in = by_value ? source.base : reinterpret_cast<const byte*>(list);
    const int64_t count = keep_own(c_.level, block.slots, words_in, block.size, own,
                                   {slots, kept, by_value ? item : 8});
    if (count > 0) {
      sink({{slots, count, false, 0, block.limit},
            by_value ? stepped{kept, item} : places{source.base, source.stride, words}});
    }
  }

  void feed_bucket(const dealing& dealt, int64_t bucket, range entries,
                   contribution_sink sink) const {
    dealing::reader next{dealt, bucket};
    for (int64_t skipped = 0; skipped < entries.begin;) {
      skipped += next.take(entries.begin - skipped).size();
    }
    for_each_block(entries, [&](range part) {
      alignas(cache_line) int64_t slots[block_size];
      const slot_block block{slots, part.size(), false};
      const auto feed_carried = [&]<class Word>(Word /*word*/) IDX_MELT {
        alignas(cache_line) Word values[block_size];
        next.unpack(part.size(), slots, values);
        sink({block, stepped{reinterpret_cast<byte*>(values), size_of<Word>}});
      };
      if (carries_) return source_item_ == 2 ? feed_carried(uint16_t{}) : feed_carried(uint32_t{});
      alignas(cache_line) int64_t positions[block_size];
      next.unpack(part.size(), slots, positions);
      sink({block, places_of(a_.dense, a_.positions, positions, part.size(), positions)});
    });
  }

  const context& c_;
  const addressing& a_;
  survey& index_;
  int64_t source_item_;
  int64_t size_ = 0;
  territory* territories_ = nullptr;
  std::optional<dealing> dealt_;  // whose entries stand in for the territories' positions
  int64_t* buckets_ = nullptr;    // each owner's
  bool filters_ = false;
  bool carries_ = false;
};

// How the contributions for one slot must reach a sink.
enum class delivery : uint8_t { in_order, any_way };

// What may thin out the owners' contributions before they are fed, given the lanes.
using thinning = void (*)(context&, owners&, int64_t);

// Checks the indices, then feeds every strip of every contribution to `sink`.
inline void feed_in_place(context& c, const addressing& a, survey& index, int64_t source_item,
                          delivery way, function_ref<const contributions&, const strip&> sink,
                          thinning thin = nullptr) {
  const strips all{a, widest_to_move(a.item)};
  const int64_t work = all.widest() * a.item + work_per_index;
  const int64_t lanes = c.lanes_for(a.positions.size * all.size(), work);
  const int64_t teams = lanes > 1 && fills_lanes(all.size(), lanes) ? lanes : 1;
  owners team{c, a, index, source_item, teams > 1 ? 1 : lanes, way == delivery::any_way};
  if (thin != nullptr) thin(c, team, lanes);
  // A read checks its indices, so a call that makes only one needs no other check.
  const bool one_read =
      lanes == 1 &&
      slot_reader{c, a}.next_stretch({0, a.positions.size}, false).size() == a.positions.size;
  if (!one_read) index.check();
  c.parallel(teams * team.size(), [&](int64_t task) {
    const range own = share(all.size(), teams, teams > 1 ? task : 0);
    // Strips that lie within a row go together. Those outside it each have their own memory.
    const int64_t together = a.outer.size == 1 || a.positions.size <= block_size ? own.size() : 1;
    for (int64_t first = own.begin; first < own.end; first += together) {
      team.feed(teams > 1 ? 0 : task, [&](const contributions& block) {
        for (int64_t i = first; i < first + together; ++i) sink(block, all[i]);
      });
    }
  });
}

}  // namespace idx::detail::host
