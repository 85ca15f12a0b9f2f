// Reading and checking the keys of an addressing inside a kernel.
#pragma once

#include "../addressing.hpp"
#include "block.cuh"

namespace idx::detail::gpu {

// Kernels hold slots as 32-bit keys. A larger table is taken one window after another.
inline constexpr int64_t window_slots = narrow_limit;
inline constexpr uint32_t dropped = ~0U;  // the key of what is left out

// How many of `size` positions lie at or after `first`, as far as an int can say.
__device__ inline int left_of(int64_t size, int64_t first) {
  return static_cast<int>(lesser<int64_t>(size - first, narrow_limit));
}

// Where a kernel that writes as it reads has its indices checked.
enum class checking : uint8_t { before, in_each_block, among_blocks };

// Turns positions into keys, and reports bad indices. It takes a few contiguous arrays of 32- or
// 64-bit indices, since anything more general costs a kernel its registers. `key_source` lists the
// others.
struct slot_reader {
  static constexpr int limit = 3;
  struct array {
    const byte* data;
    axis_rule rule;
    uint32_t multiplier;
    bool wide;
    int64_t own_step;  // a position, in the array's own shape
  };

  int64_t size = 0;  // positions
  int count = 0;
  bool batched = false;
  checking checks = checking::before;
  gate report;
  narrow_walk batch;
  array arrays[limit] = {};
  int polls = 0;  // for the other blocks' checks

  // A list that an earlier kernel makes. What is not in [0, slots) is left out.
  template <class Slot>
  static slot_reader of_list(const Slot* list, int64_t size, int64_t slots, const gate& g) {
    const axis_rule rule{lesser(slots, window_slots), bounds::skip, true, false, 0};
    return {size,
            1,
            false,
            checking::before,
            g,
            {},
            {{reinterpret_cast<const byte*>(list), rule, 1, sizeof(Slot) == 8, 1}}};
  }

  // The keys of the positions first + i * step, for each i * step below `left`.
  template <int Count>
  __device__ __forceinline__ void read(int64_t first, int step, int left,
                                       uint32_t (&keys)[Count]) const {
    read_in_range(first, step, left, keys);
    uint32_t bits = 0;
#pragma unroll
    for (const uint32_t key : keys) bits |= key;
    if (__builtin_expect(static_cast<int>(bits) >= 0, 1) || left <= 0 ||
        (count == 1 && arrays[0].rule.mode == bounds::skip))
      return;
    uint32_t in_memory[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) in_memory[i] = keys[i];
#pragma unroll 1
    for (int i = 0; i < Count && i * step < left; ++i) {
      if (in_memory[i] == dropped) in_memory[i] = stray_key(first + i * step);
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) keys[i] = in_memory[i];
  }

  // A block reads all keys of a small call into shared memory. Those past the end are dropped.
  template <int Threads>
  [[nodiscard]] __device__ __forceinline__ const uint32_t* read_all() const {
    __shared__ uint32_t keys[tuning::small_positions];
    uint32_t own[tuning::small_positions / Threads];
    read(thread(), Threads, left_of(size, thread()), own);
#pragma unroll
    for (int i = 0; i < tuning::small_positions / Threads; ++i)
      keys[thread() + i * Threads] = own[i];
    __syncthreads();
    return keys;
  }

  // Whether a kernel that writes as it reads must write nothing. All its threads take part.
  template <int Threads>
  [[nodiscard]] __device__ __forceinline__ bool forbids_writes() const {
    if (checks == checking::before) return report.is_shut();
    constexpr int stretch = Threads * 8;
    const int stretches = (static_cast<int>(size) + stretch - 1) / stretch;
    bool failed = report.is_shut();
    // A block that is kept waiting goes on to check all by itself, so none depends on another.
#pragma unroll 1
    for (bool shared = checks == checking::among_blocks;; shared = false) {
      const int checkers = shared ? lesser(static_cast<int>(gridDim.x), stretches) : 1;
#pragma unroll 1
      for (int next = shared ? static_cast<int>(blockIdx.x) : 0; next < stretches; next += checkers)
        failed |= finds_fault<Threads, stretch / Threads>(next * stretch + thread());
      failed = __syncthreads_or(failed) != 0;
      if (!shared) return failed;
      const bool heard = thread() == 0 && hears_from_all(checkers, failed);
      if (__syncthreads_or(heard) != 0) return __syncthreads_or(failed) != 0;
    }
  }

 private:
  // Posts this block's finding if it is a checker, and takes in those of the others.
  [[nodiscard]] __device__ __forceinline__ bool hears_from_all(int checkers, bool& failed) const {
    constexpr unsigned long long one_failure = 1 << 16;
    constexpr unsigned long long failures = (one_failure - 1) * one_failure;
    unsigned long long* checked = &report.block->checked;
    const unsigned long long none = uint64_t{report.epoch} << 32;
    if (block() < checkers) {
      send_max(checked, none);
      send_add(checked, failed ? one_failure + 1 : 1);
    }
#pragma unroll 1
    for (int poll = 0; poll < polls; ++poll) {
      const unsigned long long seen = observe(checked);
      if ((seen & ~failures) != none + checkers) continue;
      failed |= (seen & failures) != 0;
      return true;
    }
    return false;
  }

  template <int Step, int Count>
  [[nodiscard]] __device__ __forceinline__ bool finds_fault(int first) const {
    const int left = static_cast<int>(size) - first;
    bool failed = false;
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      uint32_t index[Count];
      read_array(arrays[k], first, Step, left, index);
      unsigned strays = 0;
#pragma unroll
      for (int i = 0; i < Count; ++i)
        strays |= index[i] == dropped && i * Step < left ? 1U << i : 0;
      for (; strays != 0; strays &= strays - 1) {
        const int position = first + (__ffs(static_cast<int>(strays)) - 1) * Step;
        failed |= place_at(arrays[k], position) == out_of_range;
      }
    }
    return failed;
  }

  // Reports a bad index.
  [[nodiscard]] __device__ __forceinline__ int64_t place_at(const array& from,
                                                            int64_t position) const {
    const int64_t index = from.wide             ? load<int64_t>(from.data + 8 * position)
                          : from.rule.is_signed ? int64_t{load<int32_t>(from.data + 4 * position)}
                                                : int64_t{load<uint32_t>(from.data + 4 * position)};
    const int64_t place =
        index >= 0 && index < from.rule.size ? index : from.rule.judge_stray(index);
    if (place == out_of_range) report(from.rule.fault_of(index, position * from.own_step));
    return place;
  }

  __device__ __forceinline__ static uint32_t extended(uint32_t key, uint32_t index,
                                                      const array& from) {
    return static_cast<int>(index | key) < 0 ? dropped : key + index * from.multiplier;
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t stray_key(int64_t position) const {
    uint32_t key = batch.at(static_cast<uint32_t>(position));
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      key = extended(key, static_cast<uint32_t>(place_at(arrays[k], position)), arrays[k]);
    }
    return key;
  }

  // Drops what has an index outside its axis.
  template <int Count>
  __device__ __forceinline__ void read_in_range(int64_t first, int step, int left,
                                                uint32_t (&keys)[Count]) const {
    read_array(arrays[0], first, step, left, keys);
    if (count == 1 && !batched) return;  // then the multiplier is 1
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      keys[i] = extended(batched ? batch.at(static_cast<uint32_t>(first) + i * step) : 0, keys[i],
                         arrays[0]);
    }
#pragma unroll 1
    for (int k = 1; k < count; ++k) {
      uint32_t index[Count];
      read_array(arrays[k], first, step, left, index);
#pragma unroll
      for (int i = 0; i < Count; ++i) keys[i] = extended(keys[i], index[i], arrays[k]);
    }
  }

  template <int Count>
  __device__ __forceinline__ static void read_array(const array& from, int64_t first, int step,
                                                    int left, uint32_t (&index)[Count]) {
    const auto as = [&]<class Word>(Word) {
      const Word* list = reinterpret_cast<const Word*>(from.data) + first;
      Word words[Count];
#pragma unroll
      for (int i = 0; i < Count; ++i)
        words[i] = i * step < left ? __ldcs(list + i * step) : Word{dropped};
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        index[i] = words[i] < static_cast<uint32_t>(from.rule.size)
                       ? static_cast<uint32_t>(words[i])
                       : dropped;
      }
    };
    from.wide ? as(0ULL) : as(0U);
  }
};

// Adds one array of any type and layout to a list of slots. The first starts the list from the
// batch.
template <class Slot>
struct list_slots {
  lowered_key key;
  layout<1> batch;
  int number;
  int64_t first;  // position
  Slot* slots;

  __device__ void operator()(int64_t entry, const gate& report) const {
    const int64_t position = first + entry;
    constexpr bool narrow = sizeof(Slot) == 4;
    const auto find = [&](const auto& walk) {
      return narrow ? walk.at_narrow(static_cast<uint32_t>(position)) : walk.at(position);
    };
    int64_t slot = number == 0 ? find(batch)[0] : slots[entry];
    if (key.data != nullptr) {
      const offsets<2> at = find(key.walk);
      const int64_t index = key.type.read(key.data + at[lowered_key::memory]);
      const int64_t place = key.rule.place(index);
      if (place == out_of_range) report(key.rule.fault_of(index, at[lowered_key::own_position]));
      slot = (slot | place) < 0 ? left_out : slot + place * key.multiplier;
    }
    slots[entry] = static_cast<Slot>(slot);
  }
};

// Checks the indices of `size` positions, and lists each one's slot, or a negative number.
template <class Slot, device_call C>
void list_slots_of(C& c, const addressing& a, int64_t first, int64_t size, Slot* slots) {
  for (int k = 0; k < greater(static_cast<int>(a.keys.size()), 1); ++k) {
    run_each(
        c, size,
        list_slots<Slot>{a.keys.empty() ? lowered_key{} : a.keys[k], a.batch, k, first, slots});
  }
}

template <class Slot, device_call C>
Slot* listed_slots(C& c, const addressing& a) {
  auto* slots = c.template scratch<Slot>(a.positions.size);
  list_slots_of(c, a, 0, a.positions.size, slots);
  return slots;
}

// Narrows the slots of one window to keys.
struct list_window {
  const int64_t* slots;
  int64_t start;
  uint32_t* keys;

  __device__ void operator()(int64_t position, const gate& /*report*/) const {
    const int64_t key = slots[position] - start;
    keys[position] = key >= 0 && key < window_slots ? static_cast<uint32_t>(key) : dropped;
  }
};

inline bool is_read_in_place(const addressing& a) {
  const auto is_plain = [](const lowered_key& key) {
    return key.walk.rank == 1 && (key.walk.size == 1 || key.walk.stride(0) == key.type.bytes) &&
           key.type.bytes >= 4 && is_narrow(key.rule.size) && !key.rule.moves_strays();
  };
  return !a.keys.empty() && a.keys.size() <= slot_reader::limit && a.slots.size <= window_slots &&
         (a.batch.stride_bits(0) == 0 ||
          (a.batch.rank <= narrow_walk::limit && is_narrow(a.batch.size))) &&
         std::all_of(a.keys.begin(), a.keys.end(), is_plain);
}

struct check_kernel {
  static constexpr int threads = 256;
  static constexpr int each = 8;
  slot_reader reader;

  __device__ void operator()() const {
    const int64_t first = block() * threads * each + thread();
    uint32_t keys[each];
    reader.read(first, threads, left_of(reader.size, first), keys);
  }
};

// Where a call's kernels get their keys: from the caller's arrays, or from a list made beforehand.
struct key_source {
  slot_reader reader;
  bool is_checked = true;
  const int64_t* wide_slots = nullptr;  // where there are several windows; then `reader` sees none

  template <class Slot>
  static key_source of_list(const Slot* list, int64_t size, int64_t slots, const gate& g) {
    key_source source{slot_reader::of_list(list, size, slots, g)};
    if constexpr (sizeof(Slot) == 8) source.wide_slots = slots > window_slots ? list : nullptr;
    return source;
  }

  template <device_call C>
  static key_source of(C& c, const addressing& a) {
    const int64_t size = a.positions.size;
    c.allow_scratch(tuning::scratch_limit(size));
    if (!is_read_in_place(a)) {
      const gate g = c.open_gate();
      return is_narrow(size) && a.slots.size <= window_slots
                 ? of_list(listed_slots<int32_t>(c, a), size, a.slots.size, g)
                 : of_list(listed_slots<int64_t>(c, a), size, a.slots.size, g);
    }
    slot_reader reader{
        size, 0, a.is_batched(), checking::before, a.can_fail() ? c.open_gate() : c.earlier_gate(),
        {},   {}};
    if (reader.batched) reader.batch = narrow_walk::of(a.batch, 0);
    for (const lowered_key& key : a.keys) {
      reader.arrays[reader.count++] = {key.data, key.rule, static_cast<uint32_t>(key.multiplier),
                                       key.type.bytes == 8,
                                       key.walk.stride(0, lowered_key::own_position)};
    }
    return {reader, !a.can_fail()};
  }

  // A pass of its own, for the routes that write as they read.
  template <device_call C>
  void check_first(C& c) const {
    if (is_checked) return;
    check_kernel body{reader};
    body.reader.batched = false;
    c.launch(body, divide_up(reader.size, check_kernel::threads * check_kernel::each));
  }

  // The reader for a kernel of so many blocks that writes as it reads. In a small call the kernel
  // checks the indices itself, which is quicker than another launch.
  template <device_call C>
  slot_reader checked_for(C& c, int64_t blocks, int threads) const {
    slot_reader result = reader;
    if (is_checked) return result;
    const int64_t indices = reader.size * reader.count;
    if (indices <= tuning::most_checks_a_block &&
        indices * blocks <= tuning::most_repeated_checks) {
      result.checks = checking::in_each_block;
    } else if (indices <= tuning::most_shared_checks && blocks <= c.full_grid(threads) &&
               c.claim_shared_check()) {
      result.checks = checking::among_blocks;
      result.polls = c.settings.most_polls;
    } else {
      check_first(c);
    }
    return result;
  }

  // Calls `visit` with each window's first slot and its reader.
  template <device_call C, class Visit>
  void for_windows(C& c, int64_t slots, Visit visit) const {
    auto* keys = wide_slots != nullptr ? c.template scratch<uint32_t>(reader.size) : nullptr;
    for (int64_t start = 0; start < slots; start += window_slots) {
      if (keys != nullptr) run_each(c, reader.size, list_window{wide_slots, start, keys});
      visit(start, keys != nullptr ? slot_reader::of_list(keys, reader.size, slots, reader.report)
                                   : reader);
    }
  }
};

template <device_call C>
void run_check(C& c, const addressing& a) {
  if (a.can_fail()) key_source::of(c, a).check_first(c);
}

}  // namespace idx::detail::gpu
