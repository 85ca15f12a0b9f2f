// One call under test: its executor, its arguments, the error that it should give, and the verdict.
#pragma once

#include <functional>
#include <memory_resource>
#include <optional>
#include <stdexcept>

#include "fuzz/operands.hpp"
#include "support/inputs.hpp"
#include "support/integer_type.hpp"

namespace test::fuzz {

struct finding : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Divides work as so many threads would, but runs it on one, so that a finding repeats.
struct serial_pool {
  std::size_t threads;
  bool backwards;

  [[nodiscard]] std::size_t concurrency() const { return threads; }

  template <class Task>
  void bulk(std::size_t count, Task task) const {
    for (std::size_t i = 0; i < count; ++i) task(backwards ? count - 1 - i : i);
  }
};

// What the contract's table of bounds says of one index. No value means an error.
inline std::optional<int64_t> place_of(int64_t bits, bool is_signed, int64_t size,
                                       idx::bounds mode) {
  using enum idx::bounds;
  using idx::detail::int128;
  const int128 index = is_signed ? int128{bits} : int128{static_cast<std::uint64_t>(bits)};
  if (index >= 0 && index < size) return bits;
  if (mode == skip || (mode == pad && index == -1)) return reference::left_out;
  if (mode == from_end && index < 0 && index >= -size) return bits + size;
  if (mode == clamp && size > 0) return index < 0 ? 0 : size - 1;
  if (mode == wrap && size > 0) return static_cast<int64_t>((index % size + size) % size);
  return std::nullopt;
}

struct axis {
  int64_t size;
  int64_t number;  // negative for the table that edges read
  idx::bounds usual;
};

struct index_argument {
  idx::index_view view;
  reference::index_array resolved;
};

enum class ending : std::uint8_t { success, index_error, shape_error };

class trial : public tape {
 public:
  using tape::tape;

  // About the most elements of any tensor. Few calls are large enough to be shared among threads.
  const int64_t budget = one_in(32) ? 300'000 : one_in(6) ? 5000 : 300;
  const bool is_relaxed = one_in(4);
  std::string operation;
  bool promises_unique = false;

  // The tensor that the call indexes. It must be the first.
  template <class T>
  const operand& subject(const integers& shape, bool is_written) {
    const operand& x = fresh<T>(laid_out(*this, shape, sizeof(T), is_written ? 64 : 6));
    if (is_written && x.repeats_itself()) expect_shape_error();
    return x;
  }

  // A source or an output, which may lie over an earlier operand.
  template <class T>
  const operand& beside(const integers& shape, bool is_written = false) {
    const operand made = laid_out(*this, shape, sizeof(T), is_written ? 64 : 6);
    if (is_written && made.repeats_itself()) expect_shape_error();
    if (one_in(3)) {
      // Only whole numbers add up alike in any order.
      const operand& host = memory_.all()[is_relaxed ? 0 : below(std::ssize(memory_.all()))];
      if (const operand* guest = memory_.add_within(*this, made, host)) return *guest;
    }
    return fresh<T>(made);
  }

  const operand& mask(const integers& shape) {
    const double density = one_of({0.5, 0.0, 1.0, 0.02, 0.98});
    return holding(shape, 1, random_flags(size_of(shape), density).data());
  }

  // Integers of any type that holds `highest`, and what the layout and the type make of `values`.
  std::pair<idx::index_view, integers> list(const integers& shape, const integers& values,
                                            int64_t highest) {
    integer_type type = every_integer_type[(6 + below(8)) % 8];
    if (type.highest() < highest) type = {};
    const operand& made = holding(shape, type.size, type.encode(values).data());
    idx::detail::tensor erased{made.origin, made.item, {}, {}};
    for (std::size_t d = 0; d < shape.size(); ++d) {
      erased.add_dim(shape[d], made.strides[d] * made.item);
    }
    return {{erased, type.is_signed}, type.decode(made.values<std::byte>())};
  }

  index_argument index(const integers& shape, const axis& along) {
    const auto [view, raw] = list(shape, raw_indices(size_of(shape), along.size), along.size - 1);
    return {view, {shape, resolve(raw, view.is_signed(), along)}};
  }

  // Keys must come here in their order, because the first error is the one to expect.
  integers resolve(integers raw, bool is_signed, const axis& along) {
    for (std::size_t p = 0; p < raw.size(); ++p) {
      const auto place = place_of(raw[p], is_signed, along.size, mode_.value_or(along.usual));
      if (!place && expected_ == ending::success) {
        expected_ = ending::index_error;
        message_ = ": index " + integer_type{8, is_signed}.spell(raw[p]) + " at position " +
                   std::to_string(p) + " is out of range for " + name_of(along);
      }
      raw[p] = place.value_or(reference::left_out);
    }
    return raw;
  }

  int64_t stray(int64_t size) {
    return one_of<int64_t>({-1, size, -size, -size - 1, -2, size + 1, 3 * size + 1, 255,
                            int64_t{1} << 31, int64_t{1} << 32, INT64_MAX, INT64_MIN});
  }

  // `dim`, counted from either end. Now and then it is out of range.
  int64_t spelled(int64_t dim, int64_t rank) {
    if (!one_in(64)) return one_in(2) ? dim - rank : dim;
    expect_shape_error();
    return one_of<int64_t>({rank + 1, -rank - 2, INT64_MIN});
  }

  // Now and then, another shape, to which this one does not broadcast either.
  integers perhaps_spoiled(integers shape) {
    if (size_of(shape) == 0 || shape.empty() || !one_in(64)) return shape;
    expect_shape_error();
    shape[below(std::ssize(shape))] += 1;
    return shape;
  }

  // A shape that broadcasts to `shape`.
  integers reduced_shape(const integers& shape) {
    integers smaller(shape.begin() + (one_in(4) ? below(std::ssize(shape) + 1) : 0), shape.end());
    for (int64_t& extent : smaller) extent = one_in(6) ? 1 : extent;
    return smaller;
  }

  void expect_shape_error() { expected_ = ending::shape_error; }
  [[nodiscard]] bool should_succeed() const { return expected_ == ending::success; }

  void require(bool holds, const std::string& otherwise) const {
    if (!holds) throw finding{operation + ": " + otherwise + memory_.description()};
  }

  using call = std::function<void(const idx::host&)>;

  // `written` may be null. If it is not, it should end up with `values`.
  void run(const call& body, const operand* written, const void* values, bool is_output = false) {
    memory_.expect_no_change();
    const auto [got, message] = ending_of(body);
    require(got == expected_, "the wrong ending: \"" + message + "\", not \"" + message_ + "\"");
    if (got == ending::index_error) {
      require(message == operation + message_, message + ", not" + message_);
    }
    if (got == ending::success && written != nullptr) memory_.expect(*written, values);
    if (got == ending::index_error && is_output && !meets_another(*written)) {
      memory_.expect(*written, written->values<std::byte>().data());
    }
    require(memory_.are_as_expected(), got == ending::success ? "wrong memory" : "damage");
  }

  template <class T>
  void modify(const operand& x, const std::vector<T>& expected, const call& body) {
    run(body, &x, expected.data());
  }

  // Calls `fresh(e)` or `into(e, out)`.
  template <class T, class Fresh, class Into>
  void produce(const integers& shape, const std::vector<T>& expected, const Fresh& fresh,
               const Into& into) {
    if (one_in(2)) {
      const operand& out = beside<T>(shape, true);
      return run([&](const idx::host& e) { into(e, out.view<T>()); }, &out, expected.data(), true);
    }
    const auto check = [&](const idx::host& e) {
      auto result = fresh(e);
      if (!should_succeed()) return;
      const operand seen{{result.extents().begin(), result.extents().end()},
                         {result.strides().begin(), result.strides().end()},
                         sizeof(T),
                         0,
                         0,
                         0,
                         reinterpret_cast<std::byte*>(result.data())};
      require(seen.shape == shape, "the wrong shape " + describe(seen.shape));
      const auto got = seen.values<T>();
      require(got.empty() || std::memcmp(got.data(), expected.data(), got.size() * sizeof(T)) == 0,
              "a wrong result");
    };
    run(check, nullptr, nullptr);
  }

 private:
  static std::string name_of(const axis& along) {
    const std::string size = std::to_string(along.size);
    if (along.number < 0) return "a table of " + size + " rows";
    return "axis " + std::to_string(along.number) + " of size " + size;
  }

  template <class T>
  const operand& fresh(const operand& made) {
    const operand& added = memory_.add(made, one_in(4) ? extent(budget) : 0);
    bytes& block = memory_.block_of(added);
    if constexpr (std::same_as<T, float>) {
      const flavour kind = one_of({flavour::rough, flavour::special, flavour::whole});
      fill_numbers(reference::number::f32, block.data(), std::ssize(block) / 4,
                   is_relaxed ? flavour::whole : kind, luck_.bits());
    } else {
      fill_bytes(block.data(), block.size(), luck_.bits());
    }
    return added;
  }

  // One such operand may be written over the subject.
  const operand& holding(const integers& shape, int64_t item, const void* values) {
    const operand made = laid_out(*this, shape, item, 8);
    const operand* placed = nullptr;
    if (!is_relaxed && !has_guest_ && one_in(8)) {
      placed = memory_.add_within(*this, made, memory_.all().front());
      has_guest_ = true;
    }
    if (placed == nullptr) placed = &memory_.add(made, below(3));
    placed->store_at(placed->origin, values);
    return *placed;
  }

  integers raw_indices(int64_t count, int64_t size) {
    const int64_t kind = below(std::ssize(every_spread) + 3);
    integers raw(count);
    if (kind < std::ssize(every_spread)) {
      raw = random_indices(count, std::max<int64_t>(size, 1), every_spread[kind]);
    } else if (kind == std::ssize(every_spread)) {
      raw = random_integers(count, -size - 1, size);
    } else {
      const auto all = permutation(std::max<int64_t>(size, 1));
      for (int64_t p = 0; p < count; ++p) raw[p] = all[p % std::ssize(all)];
    }
    for (int planted = 0; count > 0 && planted < 4 && one_in(4); ++planted) {
      const int64_t value = one_in(2) ? stray(size) : below(size);
      raw[count - 1 - below(count)] = value;
    }
    return raw;
  }

  [[nodiscard]] bool meets_another(const operand& out) const {
    return std::ranges::any_of(memory_.all(),
                               [&](const operand& o) { return &o != &out && o.meets(out); });
  }

  idx::host executor() {
    idx::host e = idx::host{pool_}.memory(std::pmr::new_delete_resource());
    if (mode_ && (mode_ != idx::bounds::unchecked || should_succeed())) e = e.bounds(*mode_);
    if (mode_ == idx::bounds::unchecked && !should_succeed()) e = e.bounds(idx::bounds::strict);
    if (promises_unique) e = e.unique();
    return idx::detail::limited(idx::detail::forced(e, route_), level_);
  }

  std::pair<ending, std::string> ending_of(const call& body) {
    try {
      body(executor());
    } catch (const idx::index_error& error) {
      return {ending::index_error, error.what()};
    } catch (const idx::shape_error& error) {
      return {ending::shape_error, error.what()};
    }
    return {ending::success, "no error"};
  }

  using isa = idx::detail::host::isa;

  serial_pool pool_{one_of<std::size_t>({1, 2, 3, 4, 7, 16, 64}), one_in(2)};
  const idx::detail::route route_ = static_cast<idx::detail::route>(below(4));
  const isa level_ = one_of({isa::avx512, isa::avx2, isa::baseline});
  const std::optional<idx::bounds> mode_ =
      one_in(6) ? std::nullopt : std::optional{static_cast<idx::bounds>(below(7))};
  dice luck_{static_cast<std::uint64_t>(below(256))};
  operands memory_;
  bool has_guest_ = false;
  ending expected_ = ending::success;
  std::string message_;
};

}  // namespace test::fuzz
