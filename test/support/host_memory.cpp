#include <cstring>
#include <new>

#include "support/memory.hpp"

namespace test::memory {

constexpr std::align_val_t alignment{64};

void require_space() {}

std::byte* allocate(std::size_t size) {
  return static_cast<std::byte*>(::operator new(size, alignment, std::nothrow));
}

void release(std::byte* block) { ::operator delete(block, alignment); }

void write(void* to, const void* from_host, std::size_t size) { std::memcpy(to, from_host, size); }

void read(void* to_host, const void* from, std::size_t size) { std::memcpy(to_host, from, size); }

void fill(void* block, std::size_t size, std::byte value) {
  std::memset(block, std::to_integer<int>(value), size);
}

bool healthy() { return true; }

}  // namespace test::memory
