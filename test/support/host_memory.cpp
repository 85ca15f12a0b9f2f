#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <new>
#include <string>

#include "support/memory.hpp"

namespace test::memory {

constexpr std::align_val_t alignment{64};

void require_space() {}

// Linux grants more than it has and then kills a process, so this leaves a third to the others.
std::size_t available() {
  std::ifstream system{"/proc/meminfo"};
  std::size_t kibibytes = 0;
  for (std::string word; system >> word && word != "MemAvailable:";) {
  }
  system >> kibibytes;
  std::size_t limit = 0;
  if (!(std::ifstream{"/sys/fs/cgroup/memory.max"} >> limit)) limit = SIZE_MAX;
  return std::min(kibibytes * 1024, limit) / 3 * 2;
}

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
