// Tensors of more than 2^31 elements, which are zero but for a few marks near the powers of two.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <memory_resource>

#include "support/reducing.hpp"

// Declares two tests, which call `check(e, length)` with a length past 2^31 and one past 2^32.
#define HUGE_TEST(check, claim)                                \
  SPACE_TEST(claim " past 2^31", "[.huge]") {                  \
    check(e, ::test::vast::two_to_31 + ::test::vast::row);     \
  }                                                            \
  SPACE_TEST(claim " past 2^32", "[.huge]") {                  \
    check(e, 2 * ::test::vast::two_to_31 + ::test::vast::row); \
  }

namespace test::vast {

inline constexpr int64_t two_to_31 = int64_t{1} << 31;
inline constexpr int64_t row = 65'536;  // both lengths are multiples

// Skips the running test unless the space has so many bytes to spare.
inline void require_bytes(int64_t on_host, int64_t on_device) {
  idx::release_cache(space{});
  const auto needed = static_cast<std::size_t>(space::is_host ? on_host : on_device);
  if (needed > memory::available()) SKIP("needs " << (needed >> 30) << " GiB");
}

#ifdef __CUDACC__
inline std::shared_ptr<void> zero_pages(std::size_t size) { return zeroed_block(size); }
inline space with_lazy_scratch(const space& e) { return e; }
#else
// Pages that take memory only once they are written.
class lazy_resource : public std::pmr::memory_resource {
  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) SKIP("the system does not overcommit");
#ifdef MADV_HUGEPAGE
    madvise(pages, size, MADV_HUGEPAGE);
#endif
    return pages;
  }
  void do_deallocate(void* pages, std::size_t size, std::size_t /*alignment*/) override {
    munmap(pages, size);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

inline space with_lazy_scratch(const space& e) {
  static lazy_resource resource;
  return e.memory(resource);
}

inline std::shared_ptr<void> zero_pages(std::size_t size) {
  return with_lazy_scratch(space{}).allocate(size, 1);
}
#endif

// No two of them are equal when they are cut to 31 bits.
inline integers marked_places(int64_t length) {
  integers places;
  for (const int64_t place : {int64_t{3}, two_to_31 - 1, two_to_31, two_to_31 + 7,
                              2 * two_to_31 - 2, 2 * two_to_31 + 1, length - 5}) {
    if (place < length) places.push_back(place);
  }
  return places;
}

// Mark k has the value k + 1. On the host, a zero background takes no memory.
template <class T>
class marked {
 public:
  const integers places;
  const list<T> values;

  explicit marked(int64_t length, std::byte background = std::byte{0})
      : places{marked_places(length)},
        values{counting_from_one(std::ssize(places))},
        length_{length},
        pages_{zero_pages(length * sizeof(T))} {
    if (background != std::byte{0}) memory::fill(data(), length * sizeof(T), background);
    for (std::size_t k = 0; k < places.size(); ++k) set(places[k], values[k]);
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(pages_.get()); }
  [[nodiscard]] idx::view<T> line() const { return idx::view<T>(data(), idx::dims(length_)); }
  [[nodiscard]] idx::view<T> matrix() const {
    return idx::view<T>(data(), idx::dims(length_ / row, row));
  }
  void set(int64_t place, T value) const { memory::write(data() + place, &value, sizeof(T)); }

 private:
  static list<T> counting_from_one(int64_t count) {
    auto all = iota<T>(count + 1);
    all.erase(all.begin());
    return all;
  }

  int64_t length_;
  std::shared_ptr<void> pages_;
};

// Elements of a contiguous tensor, read without idx.
template <class T>
list<T> peek(const T* data, const integers& places) {
  list<T> values(places.size());
  for (std::size_t k = 0; k < places.size(); ++k)
    memory::read(&values[k], data + places[k], sizeof(T));
  return values;
}

// Whether a contiguous tensor holds the marks, each where `moved` sends it, and zeros elsewhere.
template <class X, class T, class Move>
void check_marks(const space& e, const X& x, const marked<T>& original, const Move& moved) {
  integers places;
  for (const int64_t place : original.places) places.push_back(moved(place));
  CHECK(peek<T>(x.data(), places) == original.values);
  CHECK(idx::count_nonzero(e, x) == std::ssize(places));
}

inline int64_t unmoved(int64_t place) { return place; }

// The marks' values where `slot_of(place)` says, in a list of zeros.
template <class T, class Slot>
list<T> collected(const marked<T>& original, int64_t size, const Slot& slot_of) {
  list<T> sums(size);
  for (std::size_t k = 0; k < original.places.size(); ++k) {
    sums[slot_of(original.places[k])] += original.values[k];
  }
  return sums;
}

// The contract's sum of a line of floats.
inline float sum_in_runs(list<float> line) {
  while (line.size() > 1) {
    list<float> totals;
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (i % 256 == 0) {
        totals.push_back(line[i]);
      } else {
        totals.back() += line[i];
      }
    }
    line = std::move(totals);
  }
  return line[0];
}

}  // namespace test::vast
