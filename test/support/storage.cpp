#include "support/storage.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <new>
#include <numeric>
#include <ranges>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace test {
namespace {

constexpr std::size_t guard_size = 256;
constexpr std::byte guard{0xa5};

integers strides_for(const integers& shape, layout form) {
  std::vector<std::size_t> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (form == layout::transposed) std::ranges::reverse(fastest_first);
  if (form == layout::channels_last && shape.size() > 2) {
    std::rotate(fastest_first.begin(), fastest_first.end() - 2, fastest_first.end() - 1);
  }
  integers strides(shape.size());
  std::int64_t step = form == layout::strided ? 2 : 1;
  for (const auto d : fastest_first) {
    strides[d] = form == layout::reversed ? -step : step;
    step *= std::max<std::int64_t>(shape[d], 1) + (form == layout::padded ? 1 : 0);
  }
  return strides;
}

// The bytes that a view spans, and how many of them lie before its origin.
struct footprint {
  std::size_t before = 0;
  std::size_t size = 0;
};

footprint footprint_of(const integers& shape, const integers& strides, std::size_t element_size) {
  if (reference::size_of(shape) == 0) return {};
  footprint result{.before = 0, .size = element_size};
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const std::size_t length = (shape[d] - 1) * std::abs(strides[d]) * element_size;
    result.size += length;
    if (strides[d] < 0) result.before += length;
  }
  return result;
}

// Calls f(address, size) for each contiguous piece of a view, in row-major order.
template <class F>
void each_piece(std::byte* origin, std::span<const std::int64_t> shape,
                std::span<const std::int64_t> strides, std::ptrdiff_t element_size, const F& f) {
  if (shape.empty()) return f(origin, element_size);
  if (shape.size() == 1 && strides[0] == 1) return f(origin, shape[0] * element_size);
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    each_piece(origin + (i * strides[0] * element_size), shape.subspan(1), strides.subspan(1),
               element_size, f);
  }
}

// Copies a view's elements out of a host image, and leaves guard bytes in their place if asked.
bytes extract(std::byte* origin, const integers& shape, const integers& strides,
              std::size_t element_size, bool erase) {
  bytes values(reference::size_of(shape) * element_size);
  if (values.empty()) return values;
  auto* next = values.data();
  each_piece(origin, shape, strides, static_cast<std::ptrdiff_t>(element_size),
             [&](std::byte* piece, std::ptrdiff_t size) {
               next = std::copy_n(piece, size, next);
               if (erase) std::fill_n(piece, size, guard);
             });
  return values;
}

std::string hexadecimal(std::span<const std::byte> element) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "0x";
  for (auto i = element.size(); i-- > 0;) {
    text += digits[std::to_integer<std::size_t>(element[i]) / 16];
    text += digits[std::to_integer<std::size_t>(element[i]) % 16];
  }
  return text;
}

}  // namespace

std::string name_of(layout form) {
  constexpr std::array names{"dense",    "misaligned", "padded",       "strided",
                             "reversed", "transposed", "channels-last"};
  return names.at(static_cast<std::size_t>(form));
}

layout after(layout form) {
  return every_layout.at(static_cast<std::size_t>(form) * 3 % every_layout.size());
}

block zeroed_block(std::size_t size) {
  block result{memory::allocate(size)};
  if (!result) SKIP("not enough memory");
  memory::fill(result.get(), size, std::byte{0});
  return result;
}

storage::storage(integers shape, std::size_t element_size, std::span<const std::byte> values,
                 layout form)
    : shape_{std::move(shape)}, strides_{strides_for(shape_, form)}, element_size_{element_size} {
  const auto used = footprint_of(shape_, strides_, element_size);
  const auto lead = guard_size + (form == layout::misaligned ? element_size : 0);
  origin_ = lead + used.before;
  size_ = lead + used.size + guard_size;
  block_.reset(memory::allocate(size_));
  if (!block_) throw std::bad_alloc{};
  store(values);
}

void storage::store(std::span<const std::byte> values) const {
  if (values.size() != reference::size_of(shape_) * element_size_) {
    throw std::logic_error{"the test's values do not fit its shape"};
  }
  bytes image(size_, guard);
  const auto* next = values.data();
  if (!values.empty()) {
    each_piece(&image[origin_], shape_, strides_, static_cast<std::ptrdiff_t>(element_size_),
               [&](std::byte* piece, std::ptrdiff_t size) {
                 std::copy_n(next, size, piece);
                 next += size;
               });
  }
  memory::write(block_.get(), image.data(), size_);
}

bytes storage::load() const {
  bytes image(size_);
  memory::read(image.data(), block_.get(), size_);
  auto values = extract(&image[origin_], shape_, strides_, element_size_, true);
  if (image[0] != guard || std::memcmp(image.data(), &image[1], size_ - 1) != 0) {
    throw std::runtime_error{"a byte outside the view was overwritten"};
  }
  return values;
}

bytes load(const void* origin, const integers& shape, const integers& strides,
           std::size_t element_size) {
  const auto used = footprint_of(shape, strides, element_size);
  if (used.size == 0) return {};
  bytes image(used.size);
  memory::read(image.data(), static_cast<const std::byte*>(origin) - used.before, used.size);
  return extract(&image[used.before], shape, strides, element_size, false);
}

std::string difference(std::span<const std::byte> actual, std::span<const std::byte> expected,
                       std::size_t element_size) {
  const auto count = actual.size() / element_size;
  if (actual.size() != expected.size()) {
    return std::to_string(count) + " elements, not " +
           std::to_string(expected.size() / element_size);
  }
  if (count == 0 || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) return {};
  std::string first;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto got = actual.subspan(i * element_size, element_size);
    const auto wanted = expected.subspan(i * element_size, element_size);
    if (!std::ranges::equal(got, wanted) && wrong++ == 0) {
      first = "element " + std::to_string(i) + " is " + hexadecimal(got) + ", not " +
              hexadecimal(wanted);
    }
  }
  return first + "; " + std::to_string(wrong) + " of " + std::to_string(count) + " differ";
}

}  // namespace test
