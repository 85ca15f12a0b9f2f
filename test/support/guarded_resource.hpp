// A memory resource for either space, which keeps a ledger and hands out dirty blocks between guard
// bytes. It waits for the space at each step, so a graph cannot capture it.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory_resource>

#include "support/ledger.hpp"
#include "support/storage.hpp"

namespace test {

class guarded_resource : public std::pmr::memory_resource {
 public:
  ledger account;
  // Blocks that came back with a changed guard or with another size, or that were never handed out.
  int damaged = 0;

  template <class Stream>
  void* allocate_async(std::size_t size, std::size_t alignment, Stream /*order*/) {
    return allocate(size, alignment);
  }
  template <class Stream>
  void deallocate_async(void* block, std::size_t size, std::size_t alignment, Stream /*order*/) {
    deallocate(block, size, alignment);
  }

 private:
  static constexpr std::size_t guard_size = 256;
  static constexpr std::byte dirt{0xcd};

  struct loan {
    std::size_t size;
    block area;
  };

  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    account.take(size);
    auto spare = spares_.extract(size);
    block area = spare ? std::move(spare.mapped()) : block{memory::allocate(size + 2 * guard_size)};
    if (!area) {
      account.give_back(size);
      throw std::bad_alloc{};
    }
    memory::fill(area.get(), size + 2 * guard_size, dirt);
    void* const given = area.get() + guard_size;
    loans_.emplace(given, loan{size, std::move(area)});
    return given;
  }

  void do_deallocate(void* given, std::size_t size, std::size_t /*alignment*/) override {
    account.give_back(size);
    auto found = loans_.extract(given);
    if (!found || found.mapped().size != size) {
      ++damaged;
      return;
    }
    block& area = found.mapped().area;
    if (!is_intact(area.get()) || !is_intact(area.get() + guard_size + size)) ++damaged;
    if (spares_.size() == most_spares) spares_.clear();
    spares_.emplace(size, std::move(area));
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  static bool is_intact(const std::byte* guard) {
    std::array<std::byte, guard_size> seen{};
    memory::read(seen.data(), guard, guard_size);
    return std::count(seen.begin(), seen.end(), dirt) == std::ssize(seen);
  }

  // Fresh memory would cost more than the calls that use it.
  static constexpr std::size_t most_spares = 16;
  std::multimap<std::size_t, block> spares_;
  std::map<void*, loan> loans_;
};

}  // namespace test
