// Turns the keys of an addressing into slots, a block of positions at a time, and checks them.
#pragma once

#include <atomic>

#include "../addressing.hpp"
#include "movers.hpp"

namespace idx::detail::host {

inline int bits_to_number(int64_t count) { return bit_width(static_cast<uint64_t>(count - 1)); }

struct slot_block {
  const int64_t* slots;
  int64_t size;
  bool has_gaps;                // whether any slot is `left_out`
  int64_t base = 0;             // which the slots count from
  uint64_t limit = UINT64_MAX;  // if less, the slots are unchecked: one not below it is an error
};

// `count` is a multiple of 16. `sign` is the sign bit or 0, so that one loop serves both kinds.
template <class Word>
void widen_indices(isa level, int64_t* values, const byte* indices, int64_t count, int64_t sign) {
  dispatch<sizeof(Word) == 4 ? isa::avx2 : isa::baseline>(level, [=](any_isa) IDX_MELT {
    for (int64_t done = 0; done < count; done += 16) {
      prefetch_stream<16>(reinterpret_cast<const Word*>(indices) + done);
      for_lanes<16>([&](int64_t i) IDX_MELT {
        values[done + i] =
            (int64_t{load<Word>(indices + (done + i) * size_of<Word>)} ^ sign) - sign;
      });
    }
  });
}

[[IDX_OUT_OF_LINE]] inline void widen(isa level, index_type type, stepped line, int64_t count,
                                      int64_t* values) {
  const int64_t whole = line.stride == type.bytes && type.bytes < 8 ? count & -16 : 0;
  for (int64_t i = whole; i < count; ++i) values[i] = type.read(line[i]);
  if (whole == 0) return;
  with_word(type.bytes, [&]<class Word>(Word /*word*/) {
    if constexpr (sizeof(Word) < 8) {
      widen_indices<Word>(level, values, line.base, whole,
                          int64_t{type.is_signed} << (8 * sizeof(Word) - 1));
    }
  });
}

inline bool is_usable_in_place(index_type type, stepped line) {
  return type.bytes == 8 && line.stride == 8 && address_of(line.base) % 8 == 0;
}

// Integers are used where they lie if they can be, and otherwise go to `spare`.
inline const int64_t* widened(isa level, index_type type, stepped line, int64_t count,
                              int64_t* spare) {
  if (is_usable_in_place(type, line)) {
    return reinterpret_cast<const int64_t*>(line.base);
  }
  widen(level, type, line, count, spare);
  return spare;
}

inline bool all_below(isa level, const int64_t* values, int64_t count, int64_t limit) {
  if (count < 64) {
    int64_t i = 0;
    while (i < count && range{0, limit}.holds(values[i])) ++i;
    return i == count;
  }
  return dispatch(level, [=](auto tag) IDX_MELT {
    for (int64_t i = 0; i < count; i += 64) {
      if (!all_within(tag, values + lesser(i, count - 64), 0, limit)) return false;
    }
    return true;
  });
}

// Throws for the first bad index, key by key and then in row-major order.
[[noreturn, gnu::cold, IDX_OUT_OF_LINE]] inline void raise_first_fault(const context& c,
                                                                       const addressing& a) {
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
  // `trusting` is for indices that are all known to lie within their axes.
  slot_reader(const context& c, const addressing& a,
              bool trusting = false)  // NOLINT(*-member-init)
      : c_{c}, a_{a}, trusting_{trusting} {}

  // At most `block_size` positions. The block is valid until the next read.
  [[IDX_OUT_OF_LINE]] slot_block read(range part) {
    has_gaps_ = false;
    const int64_t count = part.size();
    if (is_plain()) return {coordinates(a_.keys[0], part), count, has_gaps_};
    if (a_.is_batched()) {
      list_offsets(a_.batch, part, slots_);
    } else {
      std::fill_n(slots_, count, 0);
    }
    for (const lowered_key& key : a_.keys) add(coordinates(key, part), key.multiplier, count);
    return {slots_, count, has_gaps_};
  }

  // As `read`, but within one batch the slots may count from the batch's first, which spares a
  // pass. With `defers`, so may their check be left to the caller.
  slot_block read_relative(range part, bool defers = false) {
    if (!has_relative_slots() || !is_one_line(a_.batch, part)) return read(part);
    const lowered_key& key = a_.keys[0];
    const int64_t base = offset_of(a_.batch, part.begin);
    if (defers && can_defer()) {
      return {indices(key, part), part.size(), false, base, static_cast<uint64_t>(key.rule.size)};
    }
    has_gaps_ = false;
    const int64_t* slots = coordinates(key, part);
    return has_gaps_ && !is_plain() ? read(part) : slot_block{slots, part.size(), has_gaps_, base};
  }

  // The first positions of `rest` to give to `read_relative`. They end with their batch, unless
  // batches are short, and are more than a block where nothing will be copied.
  [[nodiscard, IDX_OUT_OF_LINE]] range next_stretch(range rest, bool defers) const {
    int64_t length = block_size;
    if (has_relative_slots() && a_.batch.extent(0) >= block_size / 4) {
      const lowered_key& key = a_.keys[0];
      const bool in_place =
          key.walk.rank == 1 && a_.positions.rank == 1 &&
          is_usable_in_place(key.type, {key.data, key.walk.stride(0, lowered_key::memory)});
      if (defers && in_place && can_defer()) length *= 8;
      if (a_.batch.rank > 1) {
        const divisor& batch = a_.batch.axes[0].extent;
        length = lesser(length, (batch.divide(rest.begin) + 1) * batch.value - rest.begin);
      }
    }
    return {rest.begin, lesser(rest.begin + length, rest.end)};
  }

  // Whether an index within its axis is its own slot.
  [[nodiscard]] bool is_plain() const {
    return a_.keys.size() == 1 && a_.keys[0].multiplier == 1 && !a_.is_batched();
  }

  // Whether any index so far lay outside its axis, and was moved or left out.
  [[nodiscard]] bool has_met_strays() const { return has_met_strays_; }

  int64_t slot_at(int64_t position) { return read({position, position + 1}).slots[0]; }

  // Only checks.
  void check(range part) {
    for (const lowered_key& key : a_.keys) coordinates(key, part);
  }

 private:
  [[nodiscard]] bool has_relative_slots() const {
    return a_.keys.size() == 1 && a_.keys[0].multiplier == 1 && a_.slots.rank == 1 &&
           a_.batch.stride(0) == 0;
  }

  // Whether every index outside its axis is an error.
  [[nodiscard]] bool can_defer() const {
    return a_.keys[0].rule.mode == bounds::strict && !a_.keys[0].rule.open_ended;
  }

  [[IDX_OUT_OF_LINE]] const int64_t* indices(const lowered_key& key, range part) {
    const int64_t stride = key.walk.stride(0, lowered_key::memory);
    if (is_one_line(key.walk, part)) {
      const byte* first = key.data + key.walk.at(part.begin)[lowered_key::memory];
      return widened(c_.level, key.type, {first, stride}, part.size(), values_);
    }
    for_each_line(key.walk, part, [&](offsets<2> start, int64_t done, int64_t length) {
      widen(c_.level, key.type, {key.data + start[lowered_key::memory], stride}, length,
            values_ + done);
    });
    return values_;
  }

  [[IDX_OUT_OF_LINE]] const int64_t* coordinates(const lowered_key& key, range part) {
    const int64_t* given = indices(key, part);
    if (trusting_ || all_below(c_.level, given, part.size(), key.rule.size)) return given;
    has_met_strays_ = true;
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

  void add(const int64_t* coordinates, int64_t multiplier, int64_t count) {
    // Most tables are small enough for the faster multiplication, of 32-bit factors.
    if (has_gaps_ || a_.slots.size > UINT32_MAX) {
      for (int64_t i = 0; i < count; ++i) {
        const bool gap = (slots_[i] | coordinates[i]) < 0;
        slots_[i] = gap ? left_out : slots_[i] + coordinates[i] * multiplier;
      }
      return;
    }
    const auto factor = static_cast<uint32_t>(multiplier);
    dispatch<isa::avx2>(c_.level, [=, slots = +slots_](any_isa) IDX_MELT {
      streaming_for(coordinates + 2 * block_size, count, [=](int64_t i) IDX_MELT {
        slots[i] += static_cast<int64_t>(uint64_t{static_cast<uint32_t>(coordinates[i])} * factor);
      });
    });
  }

  const context& c_;
  const addressing& a_;
  bool trusting_;
  bool has_gaps_ = false;
  bool has_met_strays_ = false;
  alignas(cache_line) int64_t values_[block_size];
  alignas(cache_line) int64_t slots_[block_size];
};

// Where the slots' rows begin. `spare` has room for the slots, and may be where they lie.
inline places rows_of(const row_geometry& rows, const slot_block& block, int64_t* spare) {
  return places_of(rows.table + block.base * rows.slots.stride(0), rows.slots, block.slots,
                   block.size, spare);
}

// Calls `body(i, slot)` for each slot of a block that is not left out.
template <class Body>
IDX_MELT inline void for_each_slot(const slot_block block, const Body& body) {
  int64_t i = 0;
  for (const int64_t whole = block.has_gaps ? 0 : block.size & -4; i < whole; i += 4) {
    prefetch_stream<1>(block.slots + i);
    IDX_UNROLLED
    for (int k = 0; k < 4; ++k) body(i + k, block.slots[i + k]);
  }
  for (; i < block.size; ++i) {
    if (const int64_t slot = block.slots[i]; slot != left_out) body(i, slot);
  }
}

// Calls `body(first position, block)` over some positions.
template <class Body>
[[IDX_OUT_OF_LINE]] void for_each_slot_block(const context& c, const addressing& a, range part,
                                             const Body& body) {
  slot_reader reader{c, a};
  for_each_block(part, [&](range block) { body(block.begin, reader.read(block)); });
}

// Returns whether it has found every index within its axis.
[[IDX_OUT_OF_LINE]] inline bool check_indices(const context& c, const addressing& a) {
  if (!a.can_fail()) return false;
  std::atomic<bool> within{true};
  c.split(a.positions.size, 8 * static_cast<int64_t>(a.keys.size()), [&](range part) IDX_MELT {
    slot_reader reader{c, a};
    for_each_block(part, [&](range block) { reader.check(block); });
    if (reader.has_met_strays()) within = false;
  });
  return within;
}

inline void run_check(const context& c, const addressing& a) { check_indices(c, a); }

}  // namespace idx::detail::host
