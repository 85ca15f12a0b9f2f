// A tensor's bytes in the space under test, laid out in a chosen way between guard bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reference/addressing.hpp"
#include "support/memory.hpp"

namespace test {

using reference::integers;
using bytes = std::vector<std::byte>;

enum class layout : std::uint8_t {
  dense,
  misaligned,     // dense, one element past an aligned address
  padded,         // a gap after each row
  strided,        // a gap after each element
  reversed,       // every stride negative
  transposed,     // column-major
  channels_last,  // axis 1 changes fastest
};

inline constexpr std::array every_layout{
    layout::dense,    layout::misaligned, layout::padded,       layout::strided,
    layout::reversed, layout::transposed, layout::channels_last};

std::string name_of(layout form);

// A layout for the next argument of a call: dense after dense, and otherwise a different one.
layout after(layout form);

struct block_deleter {
  void operator()(std::byte* block) const { memory::release(block); }
};
using block = std::unique_ptr<std::byte, block_deleter>;

// Zeroed memory. Skips the running test if the space cannot supply it.
block zeroed_block(std::size_t size);

class storage {
 public:
  storage(integers shape, std::size_t element_size, std::span<const std::byte> values, layout form);

  [[nodiscard]] const integers& shape() const { return shape_; }
  [[nodiscard]] const integers& strides() const { return strides_; }
  [[nodiscard]] void* origin() const { return block_.get() + origin_; }

  // Both use row-major order. `load` throws if a gap or a guard byte has changed.
  void store(std::span<const std::byte> values) const;
  [[nodiscard]] bytes load() const;

 private:
  integers shape_;
  integers strides_;
  std::size_t element_size_;
  std::size_t origin_ = 0;
  std::size_t size_ = 0;
  block block_;
};

// The row-major bytes of any view of the space.
bytes load(const void* origin, const integers& shape, const integers& strides,
           std::size_t element_size);

// Empty if the bytes agree. Otherwise says how many elements differ, and shows the first.
std::string difference(std::span<const std::byte> actual, std::span<const std::byte> expected,
                       std::size_t element_size);

}  // namespace test
