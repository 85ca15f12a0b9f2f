// The memory of the space under test. Each executable links one implementation.
#pragma once

#include <cstddef>

namespace test::memory {

// Skips the running test where the space does not exist.
void require_space();

// The bytes that one test may take.
std::size_t available();

// Returns null when the space has too little left. Blocks are aligned to 64 bytes or more.
std::byte* allocate(std::size_t size);
void release(std::byte* block);

// These wait for all earlier work in the space, and for their own.
void write(void* to, const void* from_host, std::size_t size);
void read(void* to_host, const void* from, std::size_t size);
void fill(void* block, std::size_t size, std::byte value);

// Whether the space has no error pending.
bool healthy();

}  // namespace test::memory
