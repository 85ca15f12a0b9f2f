// Reading and checking the keys of an addressing inside a kernel.
#pragma once

#include "../addressing.hpp"
#include "block.cuh"

namespace idx::detail::gpu {

// One operand of a layout of up to three axes, small enough to keep several in a kernel's parameters.
struct short_walk {
  static constexpr int limit = 3;
  int rank = 1;
  divisor extents[limit - 1] = {};
  int64_t strides[limit] = {};

  template <int Operands>
  static short_walk of(const layout<Operands>& walk, int operand) {
    short_walk result{.rank = walk.rank};
    for (int d = 0; d < walk.rank; ++d) {
      result.strides[d] = walk.stride(d, operand);
      if (d + 1 < walk.rank) result.extents[d] = walk.axes[d].extent;
    }
    return result;
  }

  [[nodiscard]] __device__ int64_t at(int64_t position) const {
    if (rank == 1) return position * strides[0];
    const int64_t rest = extents[0].divide(position);
    const int64_t inner = (position - rest * extents[0].value) * strides[0];
    if (rank == 2) return inner + rest * strides[1];
    const int64_t last = extents[1].divide(rest);
    return inner + (rest - last * extents[1].value) * strides[1] + last * strides[2];
  }
};

// Turns positions into slots, and reports bad indices. It takes a few keys of few axes, so that
// kernels stay small; `reader_for` flattens any others beforehand.
struct slot_reader {
  static constexpr int limit = 3;
  struct key {
    const byte* data;
    short_walk memory;
    short_walk own_position;
    axis_rule rule;
    int64_t multiplier;
    index_type type;
  };

  int64_t size = 0;  // positions
  int count = 0;
  bool batched = false;
  bool plain = false;  // each key is a contiguous list of int32 or int64
  gate report;
  short_walk batch;
  key keys[limit] = {};

  // A list that an earlier kernel made. What is not in [0, slots) is left out.
  template <class Slot>
  static slot_reader of_list(const Slot* list, int64_t size, int64_t slots, const gate& g) {
    slot_reader reader{size, 1, false, true, g, {}, {}};
    reader.keys[0] = {reinterpret_cast<const byte*>(list), {1, {}, {sizeof(Slot)}}, {},
                      {slots, bounds::skip, true, false, 0}, 1, {sizeof(Slot), true}};
    return reader;
  }

  // Reads the positions first + i * step that lie below `end`. A slot is negative where there is
  // none. Returns whether all indices were valid.
  template <int Count>
  __device__ __forceinline__ bool read(int64_t first, int step, int64_t end, int64_t (&slots)[Count]) const {
    const int left = static_cast<int>(greater<int64_t>(lesser<int64_t>(end - first, step * Count), 0));
    const unsigned unusual = plain ? read_plain(first, step, left, slots) : ~0U;
    bool valid = true;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (i * step >= left) {
        slots[i] = left_out;
      } else if ((unusual >> i & 1U) != 0) {
        slots[i] = slot_at(first + i * step);
        valid &= slots[i] != out_of_range;
      }
    }
    return valid;
  }

  // Any key and any index. It stays out of line, so that the usual case keeps its registers.
  [[nodiscard]] __device__ __noinline__ int64_t slot_at(int64_t position) const {
    int64_t slot = batch.at(position);
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      const key& from = keys[k];
      const int64_t index = from.type.read(from.data + from.memory.at(position));
      const int64_t place = from.rule.place(index);
      if (place == out_of_range) {
        report(from.rule.fault_of(index, from.own_position.at(position)), k);
        return out_of_range;
      }
      slot = (slot | place) < 0 ? left_out : slot + place * from.multiplier;
    }
    return slot;
  }

 private:
  // Returns a bit for each position that has an index outside its axis.
  template <int Count>
  __device__ __forceinline__ unsigned read_plain(int64_t first, int step, int left, int64_t (&slots)[Count]) const {
    unsigned unusual = read_key(keys[0], first, step, left, slots);
    if (count == 1 && !batched) return unusual;  // then the multiplier is 1
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      slots[i] = static_cast<uint64_t>(slots[i]) * keys[0].multiplier + (batched ? batch.at(first + i * step) : 0);
    }
#pragma unroll 1
    for (int k = 1; k < count; ++k) {
      int64_t index[Count];
      unusual |= read_key(keys[k], first, step, left, index);
#pragma unroll
      for (int i = 0; i < Count; ++i) slots[i] += static_cast<uint64_t>(index[i]) * keys[k].multiplier;
    }
    return unusual;
  }

  template <int Count>
  __device__ __forceinline__ static unsigned read_key(const key& from, int64_t first, int step, int left,
                                                      int64_t (&index)[Count]) {
    const auto as = [&]<class Index>(Index) {
      const Index* list = reinterpret_cast<const Index*>(from.data) + first;
#pragma unroll
      for (int i = 0; i < Count; ++i) index[i] = i * step < left ? __ldcs(list + i * step) : 0;
    };
    from.type.bytes == 8 ? as(int64_t{}) : as(int32_t{});
    unsigned unusual = 0;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (static_cast<uint64_t>(index[i]) >= static_cast<uint64_t>(from.rule.size)) unusual |= 1U << i;
    }
    return unusual;
  }
};

// Adds one key of any type and layout to a list of slots. Key 0 starts the list.
struct flatten_key {
  lowered_key key;
  layout<1> batch;
  int number;
  int64_t* slots;

  __device__ void operator()(int64_t position, const gate& report) const {
    int64_t slot = number == 0 ? batch.at(position)[0] : slots[position];
    if (key.data != nullptr) {
      const offsets<2> at = key.walk.at(position);
      const int64_t index = key.type.read(key.data + at[lowered_key::memory]);
      const int64_t place = key.rule.place(index);
      if (place == out_of_range) report(key.rule.fault_of(index, at[lowered_key::own_position]), number);
      slot = (slot | place) < 0 ? left_out : slot + place * key.multiplier;
    }
    slots[position] = slot;
  }
};

template <device_call C>
int64_t* flatten(C& c, const addressing& a) {
  auto* slots = c.template scratch<int64_t>(a.positions.size);
  for (int k = 0; k < greater(static_cast<int>(a.keys.size()), 1); ++k) {
    run_each(c, a.positions.size,
             flatten_key{a.keys.empty() ? lowered_key{} : a.keys[k], a.batch, k, slots});
  }
  return slots;
}

inline bool is_read_in_place(const addressing& a) {
  return a.keys.size() <= slot_reader::limit && a.batch.rank <= short_walk::limit &&
         std::all_of(a.keys.begin(), a.keys.end(), [](const lowered_key& key) {
           return key.walk.rank <= short_walk::limit;
         });
}

template <device_call C>
slot_reader reader_for(C& c, const addressing& a) {
  const gate g = a.can_fail() ? c.open_gate() : c.earlier_gate();
  if (!is_read_in_place(a)) {
    return slot_reader::of_list(flatten(c, a), a.positions.size, a.slots.size, g);
  }
  slot_reader reader{a.positions.size, 0, a.batch.stride_bits(0) != 0, false, g,
                     short_walk::of(a.batch, 0), {}};
  for (const lowered_key& key : a.keys) {
    reader.keys[reader.count++] = {key.data, short_walk::of(key.walk, lowered_key::memory),
                                   short_walk::of(key.walk, lowered_key::own_position),
                                   key.rule, key.multiplier, key.type};
  }
  reader.plain = !a.keys.empty() && std::all_of(a.keys.begin(), a.keys.end(), [](const lowered_key& key) {
    return key.walk.rank == 1 && key.walk.stride(0) == key.type.bytes && key.type.bytes >= (key.type.is_signed ? 4 : 8);
  });
  return reader;
}

struct check_kernel {
  static constexpr int threads = 256;
  static constexpr int each = 8;
  slot_reader reader;

  __device__ void operator()() const {
    int64_t slots[each];
    reader.read(block() * threads * each + thread(), threads, reader.size, slots);
  }
};

// A pass of its own, for the routes that write as they read.
template <device_call C>
void check_first(C& c, const addressing& a, slot_reader reader) {
  if (!a.can_fail() || !is_read_in_place(a)) return;
  reader.batched = false;
  c.launch(check_kernel{reader}, divide_up(reader.size, check_kernel::threads * check_kernel::each));
}

template <device_call C>
void run_check(C& c, const addressing& a) {
  if (a.can_fail()) check_first(c, a, reader_for(c, a));
}

}  // namespace idx::detail::gpu
