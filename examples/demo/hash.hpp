#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace demo {

// 64-bit FNV-1a. Pass an earlier result as `state` to hash several ranges as one.
inline std::uint64_t hash(std::span<const std::byte> bytes,
                          std::uint64_t state = 0xcbf29ce484222325) {
  for (const std::byte byte : bytes) {
    state = (state ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  }
  return state;
}

}  // namespace demo
