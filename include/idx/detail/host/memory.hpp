// Where results and scratch come from: the caller's resource, or a cache of large blocks.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <memory>
#include <memory_resource>
#include <new>

#include "../config.hpp"

namespace idx::detail::host {

inline constexpr int64_t cache_line = 64;
// The hardware prefetches within a page, and would take another thread's lines from it.
inline constexpr int64_t prefetcher_reach = 4096;

// Keeps freed blocks, because faulting fresh pages in costs more than most calls do. It takes no
// lock, so a fork cannot catch it held.
class block_cache {
 public:
  static constexpr size_t smallest = size_t{64} << 10;  // malloc reuses smaller ones well
  static constexpr size_t page = 4096;

  void* take(size_t bytes) {
    if (bytes > size_t{1} << 60) throw std::bad_alloc{};
    const uint64_t grade = grade_of(bytes);
    for (std::atomic<uint64_t>& place : places_) {
      uint64_t entry = place.load(std::memory_order_relaxed);
      if (entry % page == grade && place.compare_exchange_strong(entry, 0)) {
        held_ -= size_of_grade(grade);
        return reinterpret_cast<void*>(entry - grade);
      }
    }
    if (void* block = map(size_of_grade(grade))) return block;
    release();
    if (void* block = map(size_of_grade(grade))) return block;
    throw std::bad_alloc{};
  }

  [[IDX_OUT_OF_LINE]] void give(void* block, size_t bytes) {
    const uint64_t grade = grade_of(bytes);
    if (size_of_grade(grade) > capacity)
      return static_cast<void>(munmap(block, size_of_grade(grade)));
    held_ += size_of_grade(grade);
    for (size_t turn = 0; turn < places && held_ > capacity; ++turn) discard(victim().exchange(0));
    for (std::atomic<uint64_t>& place : places_) {
      uint64_t empty = 0;
      if (place == 0 && place.compare_exchange_strong(empty, address_of(block) + grade)) return;
    }
    discard(victim().exchange(address_of(block) + grade));
  }

  void release() {
    for (std::atomic<uint64_t>& place : places_) discard(place.exchange(0));
  }

 private:
  static constexpr size_t capacity = size_t{1} << 30;
  static constexpr size_t places = 32;
  static constexpr size_t huge_page = size_t{2} << 20;

  // Sizes are rounded up to four grades a doubling.
  static uint64_t grade_of(size_t bytes) {
    const int shift = bit_width(bytes - 1) - 3;
    return 4 * static_cast<uint64_t>(shift) + ((bytes - 1) >> shift) - 4;
  }
  static size_t size_of_grade(uint64_t grade) { return (grade % 4 + 5) << grade / 4; }

  // A block that can hold a huge page starts on one.
  [[IDX_OUT_OF_LINE]] static void* map(size_t bytes) {
    const size_t slack = bytes >= huge_page ? huge_page : 0;
    void* area =
        mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) return nullptr;
    if (slack == 0) return area;
    const size_t lead = (0 - address_of(area)) % huge_page;
    byte* block = static_cast<byte*>(area) + lead;
    if (lead > 0) munmap(area, lead);
    munmap(block + bytes, slack - lead);
#ifdef MADV_HUGEPAGE
    madvise(block, bytes, MADV_HUGEPAGE);
#endif
    return block;
  }

  std::atomic<uint64_t>& victim() { return places_[hand_++ % places]; }

  [[IDX_OUT_OF_LINE]] void discard(uint64_t entry) {
    if (entry == 0) return;
    held_ -= size_of_grade(entry % page);
    munmap(reinterpret_cast<void*>(entry - entry % page), size_of_grade(entry % page));
  }

  std::atomic<uint64_t> places_[places] = {};  // a block's address plus its grade, or 0
  std::atomic<size_t> held_{0};
  std::atomic<size_t> hand_{0};
};

inline constinit block_cache cache;

// The terms on which a block is taken, and must be given back.
struct block_terms {
  std::pmr::memory_resource* resource;
  size_t bytes;
  size_t alignment;

  [[nodiscard, IDX_OUT_OF_LINE]] void* take() const {
    if (resource != nullptr) return resource->allocate(bytes, alignment);
    if (is_cached()) return cache.take(bytes);
    if (is_plain()) return ::operator new(bytes);  // clang 14 would run both arms of a ?:
    return ::operator new(bytes, std::align_val_t{alignment});
  }

  [[IDX_OUT_OF_LINE]] void operator()(void* block) const {
    if (resource != nullptr) return resource->deallocate(block, bytes, alignment);
    if (is_cached()) return cache.give(block, bytes);
    if (is_plain()) return ::operator delete(block);
    ::operator delete(block, std::align_val_t{alignment});
  }

 private:
  [[nodiscard]] bool is_cached() const {
    return bytes >= block_cache::smallest && alignment <= block_cache::page;
  }
  [[nodiscard]] bool is_plain() const { return alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__; }
};

inline std::shared_ptr<void> shared_block(std::pmr::memory_resource* resource, size_t bytes,
                                          size_t alignment) {
  // An aligned `new` is slow beside the work on a small result.
  const size_t least = bytes >= block_cache::page ? cache_line : alignof(std::max_align_t);
  const block_terms terms{resource, greater(bytes, 1), greater(alignment, least)};
  return {terms.take(), terms};
}

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
inline constexpr size_t stack_scratch_bytes = 1;  // a sanitizer sees no overrun within one buffer
#else
inline constexpr size_t stack_scratch_bytes = 8192;
#endif

// A call's scratch, all freed at its end. A small call's stays on the stack.
class scratch_arena {
 public:
  explicit scratch_arena(std::pmr::memory_resource* resource) : resource_{resource} {}
  scratch_arena(const scratch_arena&) = delete;
  scratch_arena& operator=(const scratch_arena&) = delete;

  ~scratch_arena() {
    while (last_ != nullptr) {
      const trailer done = *last_;
      done.terms(done.block);
      last_ = done.previous;
    }
  }

  byte* take(int64_t bytes) {
    if (bytes > INT64_MAX / 2) throw std::bad_alloc{};
    const auto size = static_cast<size_t>(round_up(bytes, cache_line));
    if (size <= sizeof near_ - used_) return near_ + (used_ += size) - size;
    const block_terms terms{resource_, size + sizeof(trailer), cache_line};
    auto* block = static_cast<byte*>(terms.take());
    last_ = new (block + size) trailer{block, terms, last_};
    return block;
  }

 private:
  struct trailer {
    byte* block;
    block_terms terms;
    trailer* previous;
  };

  std::pmr::memory_resource* resource_;
  trailer* last_ = nullptr;
  size_t used_ = 0;
  alignas(cache_line) byte near_[stack_scratch_bytes];
};

}  // namespace idx::detail::host
