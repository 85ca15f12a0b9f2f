// Gives each task some slots to own, and feeds it their contributions in order.
#pragma once

#include <optional>

#include "partition.hpp"
#include "strips.hpp"

namespace idx::detail::host {

struct contributions {
  const int64_t* slots;
  places source;  // the first column of each
  int64_t size;
};

using contribution_sink = function_ref<const contributions&>;

// Keeps the slots in `own`, and with them their positions, or else their contiguous `Word`s.
template <class Word>
int64_t keep_own(isa level, slot_block block, range own, int64_t* slots, const byte* words,
                 byte* kept_words) {
  return dispatch(level, [=](auto tag) IDX_MELT {
    int64_t kept = 0;
    int64_t i = 0;
    for (; i + 64 <= block.size; i += 64) {
      const uint64_t bits = within_bits(tag, block.slots + i, own.begin, own.end);
      if (bits == 0) continue;
      compress<int64_t>(tag, reinterpret_cast<byte*>(slots + kept),
                        reinterpret_cast<const byte*>(block.slots + i), bits);
      compress<Word>(tag, kept_words + kept * size_of<Word>, words + i * size_of<Word>, bits);
      kept += count_ones(bits);
    }
    for (; i < block.size; ++i) {
      slots[kept] = block.slots[i];
      store(kept_words + kept * size_of<Word>, load<Word>(words + i * size_of<Word>));
      kept += block.slots[i] >= own.begin && block.slots[i] < own.end ? 1 : 0;
    }
    return kept;
  });
}

class owners {
 public:
  // With `shared`, any task may write to any slot, so the positions are simply cut up.
  owners(context& c, const addressing& a, int64_t source_item, int64_t lanes, bool shared)
      : c_{c}, a_{a}, source_item_{source_item} {
    if (lanes == 1) return;
    const int64_t batches = shared ? a.positions.size : a.positions.size / a.batch_positions;
    if (batches >= 2 * lanes || batches == lanes) {
      batches_ = batches;
      size_ = lesser(batches, lanes * tasks_per_lane);
      shared_ = shared;
    } else if (lanes <= most_that_filter) {
      size_ = lesser(lanes, a.slots.size);
    } else {
      carries_ = partition::can_carry(a, source_item);
      dealt_.emplace(c, a, lanes, bits_to_number(lanes) + 3, carries_ ? source_item : 0);
      size_ = dealt_->buckets();
    }
  }

  [[nodiscard]] int64_t size() const { return size_; }

  // Whether an owner that has been fed knows that every index is good.
  [[nodiscard]] bool sees_all() const { return batches_ == 1; }
  [[nodiscard]] bool has_checked() const { return dealt_.has_value(); }

  [[nodiscard]] range slots_of(int64_t owner) const {
    if (dealt_) {
      return {dealt_->first_slot(owner), lesser(dealt_->first_slot(owner + 1), a_.slots.size)};
    }
    if (shared_) return {0, a_.slots.size};
    return batches_ == 1 ? share(a_.slots.size, size_, owner) : batches_of(owner, a_.slots.size);
  }

  [[nodiscard]] int64_t most_contributions(int64_t owner) const {
    return (dealt_ ? dealt_->entries_of(owner) : positions_of(owner)).size();
  }

  void feed(int64_t owner, contribution_sink sink) const {
    if (dealt_) return feed_bucket(owner, sink);
    const range own = slots_of(owner);
    const bool filters = batches_ == 1 && size_ > 1;
    for_each_slot_block(c_, a_, positions_of(owner), [&](int64_t first, slot_block block) {
      int64_t spare[block_size];
      const places source = places_of(a_.dense, a_.positions, {first, first + block.size}, spare);
      if (filters || block.has_gaps) return feed_own(block, own, source, sink);
      sink({block.slots, source, block.size});
    });
  }

 private:
  // Up to this many lanes do best by each reading the whole index, and keeping what is its own.
  static constexpr int64_t most_that_filter = 3;

  [[nodiscard]] range batches_of(int64_t owner, int64_t total) const {
    const range part = share(batches_, size_, owner);
    return {part.begin * (total / batches_), part.end * (total / batches_)};
  }

  [[nodiscard]] range positions_of(int64_t owner) const {
    return batches_ == 1 ? range{0, a_.positions.size} : batches_of(owner, a_.positions.size);
  }

  void feed_own(slot_block block, range own, places source, contribution_sink sink) const {
    alignas(cache_line) int64_t slots[block_size];
    alignas(cache_line) int64_t words[block_size];
    auto* kept = reinterpret_cast<byte*>(words);
    const int64_t item = source_item_;
    const bool by_value = a_.columns() == 1 && source.list == nullptr && source.stride == item;
    if (by_value && item == 4) {
      const int64_t count = keep_own<uint32_t>(c_.level, block, own, slots, source.base, kept);
      return sink({slots, stepped{kept, item}, count});
    }
    const int64_t* list = source.list != nullptr ? source.list : counting_to<block_size>.data();
    const bool whole_values = by_value && item == 8;
    const byte* given = whole_values ? source.base : reinterpret_cast<const byte*>(list);
    const int64_t count = keep_own<int64_t>(c_.level, block, own, slots, given, kept);
    sink({slots, whole_values ? stepped{kept, item} : places{source.base, source.stride, words},
          count});
  }

  void feed_bucket(int64_t bucket, contribution_sink sink) const {
    for_each_block(dealt_->entries_of(bucket), [&, dealt = *dealt_](range part) {
      int64_t slots[block_size];
      int64_t positions[block_size];
      const uint64_t* entries = dealt.entries() + part.begin;
      vector_for<2>(part.size(), [&](int64_t i) { slots[i] = dealt.slot_of(bucket, entries[i]); });
      if (carries_) {
        return sink({slots, stepped{reinterpret_cast<const byte*>(entries), 8}, part.size()});
      }
      for (int64_t i = 0; i < part.size(); ++i) positions[i] = dealt.position_of(entries[i]);
      sink({slots, places_of(a_.dense, a_.positions, positions, part.size(), positions),
            part.size()});
    });
  }

  const context& c_;
  const addressing& a_;
  int64_t source_item_;
  int64_t size_ = 1;
  int64_t batches_ = 1;  // stretches of positions that reach no slot in common
  bool shared_ = false;
  bool carries_ = false;
  std::optional<partition> dealt_;
};

// Whether `independent` pieces of work keep every lane about equally busy.
inline bool fills_lanes(int64_t independent, int64_t lanes) {
  return independent >= 4 * lanes || independent % lanes == 0;
}

// Checks the indices unless `checked`, then feeds every strip of every contribution to `sink`.
// Those for one slot come in order, on one thread, unless `shared`.
inline void feed_in_place(context& c, const addressing& a, int64_t source_item, bool shared,
                          bool checked, function_ref<const contributions&, const strip&> sink) {
  const strips all{a, widest_to_move(a.item)};
  const int64_t work = all.widest() * a.item + work_per_index;
  const int64_t lanes = c.lanes_for(a.positions.size * all.size(), work);
  const int64_t teams = lanes > 1 && fills_lanes(all.size(), lanes) ? lanes : 1;
  const owners team{c, a, source_item, teams > 1 ? 1 : lanes, shared};
  const bool one_read = lanes == 1 && a.positions.size <= block_size;
  if (!checked && !one_read && !team.has_checked()) run_check(c, a);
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
