// Turns the keys of an addressing into slots, a block of positions at a time, and checks them.
#pragma once

#include "../addressing.hpp"
#include "movers.hpp"

namespace idx::detail::host {

struct slot_block {
  const int64_t* slots;
  int64_t size;
  bool has_gaps;  // whether any slot is `left_out`
};

template <class Index>
void widen_indices(isa level, int64_t* values, const byte* indices, int64_t count) {
  dispatch<isa::avx2>(level, [=](auto /*isa*/) IDX_MELT {
    vector_for<32 / sizeof(Index)>(count, [=](int64_t i) IDX_MELT {
      values[i] = int64_t{+load<Index>(indices + i * size_of<Index>)};
    });
  });
}

inline bool all_below(isa level, const int64_t* values, int64_t count, int64_t limit) {
  return dispatch(level, [=](auto /*isa*/) IDX_MELT {
    uint64_t signs = 0;
    vector_for<8>(count, [&](int64_t i) IDX_MELT {
      const auto value = static_cast<uint64_t>(values[i]);
      signs |= value | (static_cast<uint64_t>(limit - 1) - value);
    });
    return signs >> 63 == 0;
  });
}

// Throws for the first bad index, key by key and then in row-major order.
[[noreturn, gnu::cold]] inline void raise_first_fault(const context& c, const addressing& a) {
  for (const lowered_key& key : a.keys) {
    for (int64_t position = 0; position < key.walk.size; ++position) {
      const offsets<2> at = key.walk.at(position);
      const int64_t index = key.type.read(key.data + at[lowered_key::memory]);
      if (key.rule.place(index) != out_of_range) continue;
      raise(c.operation, key.rule.fault_of(index, at[lowered_key::own_position]));
    }
  }
  fail<index_error>(c.operation, "an index changed while it was being read");
}

// Reading throws at a bad index, so a pass that writes to the destination must not be the first.
class slot_reader {
 public:
  slot_reader(const context& c, const addressing& a) : c_{c}, a_{a} {}  // NOLINT(*-member-init)

  // At most `block_size` positions. The block is valid until the next read.
  [[gnu::noinline]] slot_block read(range part) {
    has_gaps_ = false;
    const int64_t count = part.size();
    const bool batched = a_.batch.rank > 1 || a_.batch.stride(0) != 0;
    if (a_.keys.size() == 1 && a_.keys[0].multiplier == 1 && !batched) {
      return {coordinates(a_.keys[0], part), count, has_gaps_};
    }
    start_from_batches(part);
    for (const lowered_key& key : a_.keys) add(coordinates(key, part), key.multiplier, count);
    return {slots_, count, has_gaps_};
  }

  // Only checks.
  void check(range part) {
    for (const lowered_key& key : a_.keys) {
      if (key.rule.can_fail()) coordinates(key, part);
    }
  }

 private:
  // Contiguous 64-bit indices are used where they lie.
  const int64_t* indices(const lowered_key& key, range part) {
    const int64_t stride = key.walk.stride(0, lowered_key::memory);
    if (key.type.bytes == 8 && stride == 8 && is_one_line(key.walk, part)) {
      const byte* first = key.data + key.walk.at(part.begin)[lowered_key::memory];
      if (address_of(first) % 8 == 0) return reinterpret_cast<const int64_t*>(first);
    }
    for_each_line(key.walk, part, [&](offsets<2> start, int64_t done, int64_t length) {
      widen(key.type, {key.data + start[lowered_key::memory], stride}, length, values_ + done);
    });
    return values_;
  }

  void widen(index_type type, stepped line, int64_t count, int64_t* values) const {
    if (line.stride != type.bytes || type.bytes == 8 || count < 16) {
      for (int64_t i = 0; i < count; ++i) values[i] = type.read(line[i]);
    } else if (type.bytes == 4) {
      widen_words<uint32_t>(type, line.base, count, values);
    } else if (type.bytes == 2) {
      widen_words<uint16_t>(type, line.base, count, values);
    } else {
      widen_words<uint8_t>(type, line.base, count, values);
    }
  }

  template <class Word>
  void widen_words(index_type type, const byte* words, int64_t count, int64_t* values) const {
    type.is_signed ? widen_indices<std::make_signed_t<Word>>(c_.level, values, words, count)
                   : widen_indices<Word>(c_.level, values, words, count);
  }

  const int64_t* coordinates(const lowered_key& key, range part) {
    const int64_t* given = indices(key, part);
    if (all_below(c_.level, given, part.size(), key.rule.size)) return given;
    const axis_rule rule = key.rule;
    int64_t lowest = 0;
    for (int64_t i = 0; i < part.size(); ++i) {
      values_[i] = rule.place(given[i]);
      lowest = lesser(lowest, values_[i]);
    }
    if (lowest == out_of_range) raise_first_fault(c_, a_);
    has_gaps_ = has_gaps_ || lowest == left_out;
    return values_;
  }

  void start_from_batches(range part) {
    dispatch(c_.level, [&walk = a_.batch, part, slots = +slots_](auto /*isa*/) IDX_MELT {
      const int64_t step = walk.stride(0);
      for_each_line(walk, part, [=](offsets<1> start, int64_t done, int64_t length) IDX_MELT {
        vector_for<8>(length, [=](int64_t i) IDX_MELT { slots[done + i] = start[0] + i * step; });
      });
    });
  }

  void add(const int64_t* coordinates, int64_t multiplier, int64_t count) {
    if (has_gaps_) {
      for (int64_t i = 0; i < count; ++i) {
        const bool gap = (slots_[i] | coordinates[i]) < 0;
        slots_[i] = gap ? left_out : slots_[i] + coordinates[i] * multiplier;
      }
      return;
    }
    dispatch(c_.level, [=, slots = +slots_](auto /*isa*/) IDX_MELT {
      vector_for<8>(count, [=](int64_t i) IDX_MELT { slots[i] += coordinates[i] * multiplier; });
    });
  }

  const context& c_;
  const addressing& a_;
  bool has_gaps_ = false;
  alignas(cache_line) int64_t values_[block_size];
  alignas(cache_line) int64_t slots_[block_size];
};

// Calls `body(first position, block)` over some positions.
template <class Body>
void for_each_slot_block(const context& c, const addressing& a, range part, const Body& body) {
  slot_reader reader{c, a};
  for_each_block(part, [&](range block) { body(block.begin, reader.read(block)); });
}

inline void run_check(const context& c, const addressing& a) {
  if (!a.can_fail()) return;
  c.split(a.positions.size, 8 * static_cast<int64_t>(a.keys.size()), [&](range part) {
    slot_reader reader{c, a};
    for_each_block(part, [&](range block) { reader.check(block); });
  });
}

}  // namespace idx::detail::host
