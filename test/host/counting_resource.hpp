// A host memory resource that keeps a ledger.
#pragma once

#include <memory_resource>

#include "support/ledger.hpp"

namespace test {

class counting_resource : public std::pmr::memory_resource {
 public:
  ledger account;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    account.take(size);
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
    account.give_back(size);
    std::pmr::new_delete_resource()->deallocate(block, size, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

}  // namespace test
