// index and index_put with every kind of key, by NumPy's rules.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "support/space.hpp"

namespace test::keys {

// The same keys twice: for the library, and for the reference.
class key_list {
 public:
  void add_array(const integers& shape, const integers& values, int64_t size, layout form) {
    actual_.emplace_back(arrays_.emplace_back(shape, values, form));
    note(reference::index_array{shape, wrapped(values, size)}, "array" + text(shape));
  }
  void add_integer(int64_t value, int64_t size) {
    actual_.emplace_back(value);
    note(reference::index_array{{}, wrapped({value}, size)}, std::to_string(value));
  }
  void add_mask(const integers& shape, const flags& values, layout form) {
    actual_.emplace_back(masks_.emplace_back(shape, values, form));
    note(reference::mask{shape, values}, "mask" + text(shape));
  }
  void add_slice(std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step) {
    actual_.emplace_back(idx::slice{start, stop, step});
    note(reference::slice{start, stop, step}, text(start) + ":" + text(stop) + ":" + text(step));
  }
  void add_newaxis() {
    actual_.emplace_back(idx::newaxis);
    note(reference::newaxis{}, "None");
  }
  void add_ellipsis() {
    actual_.emplace_back(idx::ellipsis);
    note(reference::ellipsis{}, "...");
  }

  [[nodiscard]] const idx::keys& actual() const { return actual_; }
  [[nodiscard]] selection in(const integers& shape) const {
    return reference::keyed(shape, plain_);
  }
  [[nodiscard]] const std::string& spelling() const { return spelling_; }

 private:
  static integers wrapped(const integers& values, int64_t size) {
    return reference::resolve(values, size, reference::outside::wrap);
  }
  static std::string text(const integers& shape) { return Catch::Detail::stringify(shape); }
  static std::string text(std::optional<int64_t> end) { return end ? std::to_string(*end) : ""; }
  void note(const reference::key& key, const std::string& spelled) {
    plain_.push_back(key);
    spelling_ += spelled + ", ";
  }

  std::deque<tensor<int64_t>> arrays_;
  std::deque<tensor<bool>> masks_;
  idx::keys actual_;
  std::vector<reference::key> plain_;
  std::string spelling_;
};

inline layout any_layout(dice& random) {
  return every_layout.at(random.below(every_layout.size()));
}

inline void add_random_slice(key_list& keys, dice& random) {
  const auto end = [&] {
    return random.below(3) != 0 ? std::nullopt : std::optional{random.between(-6, 6)};
  };
  const auto start = end();
  const auto stop = end();
  const auto step = random.between(1, 3);
  keys.add_slice(start, stop, random.below(2) == 0 ? step : -step);
}

// A mask fixes the length that the arrays must broadcast to, so beside one they are columns.
inline void add_random_array(key_list& keys, dice& random, int64_t size, bool beside_mask) {
  const std::vector<integers> shapes{{}, {4, 1}, {1}, {5}, {4, 5}, {2, 1, 5}};
  const auto& shape = shapes[random.below(beside_mask ? 3 : 6)];
  integers values(size_of(shape));
  for (auto& value : values) value = random.between(-size, size - 1);
  keys.add_array(shape, values, size, any_layout(random));
}

inline void add_random_keys(key_list& keys, dice& random, const integers& shape) {
  const bool masked = random.below(3) == 0;
  bool mask_left = masked;
  bool ellipsis_left = true;
  // After an ellipsis the keys must reach the last axis, for it to cover what was drawn.
  for (auto d = shape.begin(); d != shape.end() && (!ellipsis_left || random.below(8) != 0);) {
    const auto choice = random.below(8);
    const auto end = d + random.between(0, std::min<int64_t>(2, shape.end() - d));
    if (choice == 0) {
      keys.add_newaxis();
    } else if (choice == 1 && std::exchange(ellipsis_left, false)) {
      keys.add_ellipsis();
      d = end;
    } else if (choice > 4 && std::exchange(mask_left, false)) {
      keys.add_mask({d, end}, random_flags(size_of({d, end}), 0.7), any_layout(random));
      d = end;
    } else if (choice == 2) {
      keys.add_integer(random.between(-*d, *d - 1), *d);
      ++d;
    } else if (choice <= 4) {
      add_random_slice(keys, random);
      ++d;
    } else {
      add_random_array(keys, random, *d++, masked);
    }
  }
}

SPACE_TEST("random keys read, assign and add as in NumPy", "[keys]") {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    dice random{seed};
    integers shape(random.between(1, 5));
    for (auto& extent : shape) extent = random.between(1, 5);
    key_list keys;
    add_random_keys(keys, random, shape);
    INFO("seed " << seed << ": " << Catch::Detail::stringify(shape) << " at " << keys.spelling());

    const auto at = keys.in(shape);
    const auto old = numbers<float>(size_of(shape));
    const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
    const tensor<float> x{shape, old, any_layout(random)};
    const tensor<float> source{at.shape, values, any_layout(random)};
    const auto out = blank<float>(at.shape, any_layout(random));
    CHECK_PICKED(idx::index(e, x, keys.actual()), old, at);
    idx::index_into(e, out, x, keys.actual());
    CHECK_BITS(out, picked(old, at));
    idx::index_put(e, x, keys.actual(), source, idx::sum);
    CHECK_BITS(x, reduced<float>(old, at, values));
    idx::index_put(e, x, keys.actual(), source);
    CHECK_BITS(x, assigned(old, at, values));
  }
}

SPACE_TEST("index arrays that broadcast, adjacent or apart, assign in order", "[keys]") {
  const integers shape{5, 3, 4};
  const auto old = noise<float>(size_of(shape));
  for (const bool apart : {false, true}) {
    key_list keys;
    keys.add_array({250, 1}, random_indices(250, 5), 5, layout::dense);
    if (apart) keys.add_slice({}, {}, 1);
    keys.add_array({100}, random_indices(100, 3), 3, layout::dense);
    const auto at = keys.in(shape);
    const auto values = noise<float>(size_of(at.shape), 2);
    const tensor<float> source{at.shape, values};
    for (const auto& v : variants()) {
      for (const auto form : {layout::strided, layout::transposed, layout::reversed}) {
        INFO(keys.spelling() << v.name << ", " << name_of(form));
        const tensor<float> x{shape, old, form};
        idx::index_put(v.executor, x, keys.actual(), source);
        CHECK_BITS(x, assigned(old, at, values));
      }
    }
  }
}

SPACE_TEST("result shapes follow NumPy where PyTorch differs", "[keys]") {
  const tensor<float> x{{2, 3, 4}, iota<float>(24)};
  const auto shape_at = [&](const idx::keys& keys) { return shape_of(idx::index(e, x, keys)); };
  const auto pair = indices({0, 1});
  const auto first = indices({0});
  CHECK(shape_at(idx::at(0, idx::all, pair)) == integers{2, 3});
  CHECK(shape_at(idx::at(0, idx::all, true)) == integers{1, 3, 4});
  CHECK(shape_at(idx::at(false)) == integers{0, 2, 3, 4});
  CHECK(shape_at(idx::at(idx::all, first, idx::ellipsis, first)) == integers{1, 2});
  CHECK(shape_at(idx::at(idx::all, first, idx::newaxis, first)) == integers{1, 2, 1});
  CHECK(shape_at(idx::at(idx::all, first, first)) == integers{2, 1});
  CHECK(shape_at(idx::at()) == integers{2, 3, 4});
  CHECK_BITS(idx::index(e, x, idx::at(1, -1, idx::slice{{}, {}, -2})), {23, 21});
  CHECK_BITS(idx::index(e, x, idx::at(0, 0, idx::slice{-99, 99})), {0, 1, 2, 3});
}

SPACE_TEST("values broadcast to the indexed shape", "[keys]") {
  const auto x = zeros<float>({3, 2});
  const auto ends = indices({0, 2});
  idx::index_put(e, x, idx::at(ends), vector_of<float>({1, 2}));
  CHECK_BITS(x, {1, 2, 0, 0, 1, 2});
  idx::index_put(e, x, idx::at(ends), tensor<float>{{2, 1}, {10, 20}}, idx::sum);
  CHECK_BITS(x, {11, 12, 0, 0, 21, 22});
  idx::index_put(e, x, idx::at(1), tensor<float>{{1, 1, 2}, {5, 6}});
  CHECK_BITS(x, {11, 12, 5, 6, 21, 22});
}

SPACE_TEST("keys that do not fit are refused", "[keys][errors]") {
  const tensor<float> x{{2, 3}, iota<float>(6)};
  const auto pair = indices({0, 1});
  const auto triple = indices({0, 1, 2});
  const auto mask = vector_of<bool>({1, 0, 1});
  const std::vector<idx::keys> misfits{idx::at(0, 0, 0), idx::at(pair, triple), idx::at(mask),
                                       idx::at(idx::ellipsis, idx::ellipsis),
                                       idx::at(idx::slice{{}, {}, 0})};
  for (const auto& keys : misfits) {
    CHECK_REFUSED(idx::shape_error, "index", idx::index(e, x, keys));
    CHECK_REFUSED(idx::shape_error, "index_put", idx::index_put(e, x, keys, 9));
  }
  CHECK_REFUSED(idx::shape_error, "index", idx::index(e, x, idx::keys(15, idx::newaxis)));
  CHECK_REFUSED(idx::shape_error, "index_put",
                idx::index_put(e, x, idx::at(idx::all, mask), zeros<float>({2, 3})));
  CHECK_REFUSED(idx::index_error, "index_put", idx::index_put(e, x, idx::at(pair, 3), 9));
  CHECK_BITS(x, iota<float>(6));
}

}  // namespace test::keys
