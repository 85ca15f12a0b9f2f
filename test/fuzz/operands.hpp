// The tensors of one call: their layouts, the blocks that they may share, and what those should
// hold afterwards.
#pragma once

#include <cstring>
#include <deque>
#include <idx/idx.hpp>
#include <string>
#include <vector>

#include "fuzz/tape.hpp"

namespace test::fuzz {

using reference::size_of;
using bytes = std::vector<std::byte>;

inline std::string describe(const integers& list) {
  std::string text;
  for (const int64_t item : list) text += (text.empty() ? "" : ", ") + std::to_string(item);
  return "(" + text + ")";
}

struct operand {
  integers shape;
  integers strides;
  int64_t item;
  int64_t before = 0;  // the elements of its footprint that precede its origin
  int64_t span = 0;    // all of them
  std::size_t block = 0;
  std::byte* origin = nullptr;

  template <class T>
  [[nodiscard]] idx::view<T> view() const {
    return {reinterpret_cast<T*>(origin), shape, strides};
  }

  [[nodiscard]] bool repeats_itself() const {
    for (std::size_t d = 0; d < shape.size(); ++d) {
      if (span > 0 && shape[d] > 1 && strides[d] == 0) return true;
    }
    return false;
  }

  [[nodiscard]] bool meets(const operand& other) const {
    const auto reaches = [](const operand& a, const operand& b) {
      return a.origin + (a.span - a.before) * a.item > b.origin - b.before * b.item;
    };
    return span > 0 && other.span > 0 && block == other.block && reaches(*this, other) &&
           reaches(other, *this);
  }

  // These copy the elements in row-major order.
  void store_at(std::byte* start, const void* values) const {
    const auto* next = static_cast<const std::byte*>(values);
    for_each_piece(0, 0, [&](int64_t offset, int64_t size) {
      std::memcpy(start + offset, std::exchange(next, next + size), size);
    });
  }
  void load_to(void* values) const {
    auto* next = static_cast<std::byte*>(values);
    for_each_piece(0, 0, [&](int64_t offset, int64_t size) {
      std::memcpy(std::exchange(next, next + size), origin + offset, size);
    });
  }

  template <class T>
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> all(size_of(shape) * item / sizeof(T));
    load_to(all.data());
    return all;
  }

 private:
  template <class Body>
  void for_each_piece(std::size_t d, int64_t offset, const Body& body) const {
    if (d == shape.size()) return body(offset, item);
    if (d + 1 == shape.size() && strides[d] == 1 && shape[d] > 0)
      return body(offset, shape[d] * item);
    for (int64_t i = 0; i < shape[d]; ++i)
      for_each_piece(d + 1, offset + i * strides[d] * item, body);
  }
};

// Dense, or permuted, gapped, reversed and expanded dim by dim.
inline operand laid_out(tape& t, const integers& shape, int64_t item, int64_t rarity_of_repeats) {
  operand made{shape, integers(shape.size()), item};
  const bool is_dense = !t.one_in(2);
  auto order = t.order(is_dense ? 0 : std::ssize(shape));
  for (auto d = std::ssize(order); d < std::ssize(shape); ++d) order.push_back(d);
  int64_t step = !is_dense && t.one_in(4) ? 2 : 1;
  made.span = 1;
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    const int64_t extent = std::max<int64_t>(shape[*d], 1);
    if (!is_dense && t.one_in(rarity_of_repeats)) continue;
    const bool backwards = !is_dense && t.one_in(4);
    made.strides[*d] = backwards ? -step : step;
    made.span += (extent - 1) * step;
    made.before += backwards ? (extent - 1) * step : 0;
    step = step * extent + (!is_dense && t.one_in(4) ? 1 : 0);
  }
  if (size_of(shape) == 0) made.before = made.span = 0;
  return made;
}

class operands {
 public:
  // Gives `made` a block that ends where it does, so that a sanitizer sees any step past it.
  const operand& add(operand made, int64_t lead) {
    made.block = blocks_.size();
    made.origin = blocks_.emplace_back((lead + made.span) * made.item).data() +
                  (lead + made.before) * made.item;
    return all_.emplace_back(std::move(made));
  }

  // Puts `made` somewhere in the block of `host`. Null if there is no room.
  const operand* add_within(tape& t, operand made, const operand& host) {
    bytes& block = blocks_[host.block];
    const int64_t room = std::ssize(block) / made.item - made.span;
    if (room < 0) return nullptr;
    made.block = host.block;
    made.origin = block.data() + (room - t.below(room + 1) + made.before) * made.item;
    return &all_.emplace_back(std::move(made));
  }

  [[nodiscard]] const std::deque<operand>& all() const { return all_; }
  bytes& block_of(const operand& o) { return blocks_[o.block]; }

  void expect_no_change() { expected_.assign(blocks_.begin(), blocks_.end()); }
  void expect(const operand& o, const void* values) {
    if (o.span > 0) o.store_at(&expected_[o.block][o.origin - block_of(o).data()], values);
  }

  [[nodiscard]] bool are_as_expected() const {
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      const std::size_t size = blocks_[b].size();
      if (size > 0 && std::memcmp(blocks_[b].data(), expected_[b].data(), size) != 0) return false;
    }
    return true;
  }

  [[nodiscard]] std::string description() const {
    std::string text;
    for (const operand& o : all_) {
      text += "\n  shape " + describe(o.shape) + ", strides " + describe(o.strides) + ", " +
              std::to_string(o.item) + " bytes each, in block " + std::to_string(o.block);
    }
    return text;
  }

 private:
  std::deque<operand> all_;
  std::vector<bytes> blocks_;
  std::vector<bytes> expected_;
};

}  // namespace test::fuzz
