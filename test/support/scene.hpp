// Valid arguments for every operation, between guard bytes, and whatever a call makes of them.
#pragma once

#include <numeric>
#include <optional>
#include <string>

#include "support/integer_list.hpp"
#include "support/space.hpp"

namespace test {

struct scene_plan {
  int64_t count;  // of indices; a multiple of the width
  int64_t slots;
  int64_t width;
  spread kind = spread::uniform;
  integer_type type = {};
  bool is_unique = false;

  [[nodiscard]] std::string name() const {
    return std::to_string(count) + " " + (is_unique ? "unique" : name_of(kind)) + " " +
           type.name() + " indices into " + std::to_string(slots) + " rows of " +
           std::to_string(width);
  }

  [[nodiscard]] integers index() const {
    if (!is_unique) return random_indices(count, slots, kind);
    auto all = permutation(slots);
    all.resize(count);
    return all;
  }

  [[nodiscard]] integers other_index() const {
    auto values = is_unique ? index() : random_indices(count, slots);
    std::ranges::reverse(values);
    return values;
  }
};

// Integers that a call must check, and values that it must refuse among them.
struct checked_list : integer_list {
  integers refused;
  bool is_index;

  // Nothing negative is valid here, nor anything from `limit` on if there is one.
  checked_list(const integers& values, integer_type wanted, std::optional<int64_t> limit,
               bool holds_indices)
      : integer_list{values, wanted}, is_index{holds_indices} {
    const integer_type own = type();
    if (own.is_signed) refused = {own.lowest(), std::max(-limit.value_or(1) - 1, own.lowest())};
    if (!limit || *limit > own.highest()) return;
    refused.push_back(*limit);
    refused.push_back(own.highest());
    if (own.size == 8) refused.push_back(int64_t{1} << 32);  // valid if it is cut to 32 bits
    if (own.size == 8 && !own.is_signed && is_index) refused.push_back(-1);
  }
};

class scene {
 public:
  explicit scene(const scene_plan& given) : scene{given, given.index(), given.other_index()} {}

  const scene_plan plan;
  const int64_t count = plan.count;
  const int64_t slots = plan.slots;
  const int64_t width = plan.width;

  const checked_list index;
  const checked_list values;   // the index again, for calls that take any value but a negative one
  const checked_list other;    // another index, of int64, that leaves nothing out
  const checked_list lengths;  // one for each slot, which add up to the count
  const checked_list offsets;  // of those lengths

 private:
  const list<float> old_ = numbers<float>(slots * width, flavour::whole);
  const tensor<float> x_{{slots, width}, old_};
  const tensor<float> y_{{slots, width}, numbers<float>(slots * width, flavour::whole, 2)};
  const tensor<float> rows_;
  const tensor<float> line_ = vector_of<float>(numbers<float>(count, flavour::whole, 3));
  const tensor<bool> mask_{{slots, width}, random_flags(slots * width, 0.5)};
  const tensor<int64_t> order_ = indices(permutation(slots));

 public:
  idx::view<float> x = x_.view();  // the only one of these that a call may write
  idx::view<float> y = y_.view();
  idx::view<float> rows = rows_.view();  // equal where the index is, so that any of them may win
  idx::view<float> line = line_.view();
  idx::view<bool> mask = mask_.view();
  idx::view<int64_t> order = order_.view();  // a permutation of the slots

  // An index and a source of one element each, in the columns of `x`.
  const idx::dims grid{count / width, width};
  const idx::index_view grid_index = index.shaped(grid);
  const idx::view<float> grid_source{line.data(), grid};

  std::optional<idx::grouping<space>> groups;
  std::optional<idx::grouping<space, float>> graph;

  [[nodiscard]] space executor(const space& e) const {
    if (plan.is_unique) return e.unique();
    return plan.kind == spread::padded ? e.bounds(idx::bounds::pad) : e;
  }

  void keep(idx::array<float, space> result) { floats_ = std::move(result); }
  void keep(idx::array<int64_t, space> result) { integers_ = std::move(result); }
  void keep(int64_t result) { counted_ = result; }
  [[nodiscard]] int64_t kept_size() const { return floats_.size() + integers_.size(); }

  // Outputs are made when a call first asks for them.
  idx::view<float> out(const idx::dims& shape) { return output(float_out_, shape); }
  idx::view<int64_t> integer_out(const idx::dims& shape) { return output(integer_out_, shape); }

  // Repeats the first column of each matrix, without memory.
  void widen(int64_t columns) {
    x = {x.data(), {slots, columns}, {width, 0}};
    y = {y.data(), {slots, columns}, {width, 0}};
    rows = {rows.data(), {count, columns}, {width, 0}};
    mask = {mask.data(), {slots, columns}, {width, 0}};
  }

  // Undoes all that a call has done.
  void reset() {
    x_.store(old_);
    floats_ = {};
    integers_ = {};
    counted_ = 0;
    groups.reset();
    graph.reset();
    soil(float_out_);
    soil(integer_out_);
  }

  // Makes way for another operation. Throws if an output's guard has changed.
  void drop_outputs() {
    if (float_out_) static_cast<void>(float_out_->load());
    if (integer_out_) static_cast<void>(integer_out_->load());
    float_out_.reset();
    integer_out_.reset();
    reset();
  }

  [[nodiscard]] std::string change_to_x() const { return mismatch(x_, old_); }

  // All that a call may change in place.
  [[nodiscard]] std::vector<bytes> destinations() const {
    std::vector<bytes> parts{x_.load()};
    if (groups) list_parts(*groups, parts);
    if (graph) list_parts(*graph, parts);
    return parts;
  }

  [[nodiscard]] std::vector<bytes> outcome() const {
    auto parts = destinations();
    parts.push_back(bytes_of(floats_));
    parts.push_back(bytes_of(integers_));
    parts.push_back(integer_type{}.encode(integers(1, counted_)));
    if (float_out_) parts.push_back(float_out_->load());
    if (integer_out_) parts.push_back(integer_out_->load());
    return parts;
  }

  // Throws if a guard has changed.
  [[nodiscard]] bool inputs_are_unchanged() const {
    return index.is_unchanged() && values.is_unchanged() && other.is_unchanged() &&
           lengths.is_unchanged() && offsets.is_unchanged() && inputs() == first_inputs_;
  }

 private:
  scene(const scene_plan& given, const integers& raw, const integers& another)
      : plan{given},
        index{raw, plan.type, slots, true},
        values{raw, plan.type, std::nullopt, true},
        other{another, integer_type{}, slots, true},
        lengths{histogram(another), plan.type, std::nullopt, false},
        offsets{running_totals(histogram(another)), plan.type, count + 1, false},
        rows_{{count, width}, rows_by_slot(raw)} {}

  [[nodiscard]] integers histogram(const integers& raw) const {
    integers bins(slots);
    for (const int64_t slot : raw) ++bins[slot];
    return bins;
  }

  static integers running_totals(const integers& terms) {
    integers totals(terms.size() + 1);
    std::partial_sum(terms.begin(), terms.end(), totals.begin() + 1);
    return totals;
  }

  [[nodiscard]] list<float> rows_by_slot(const integers& raw) const {
    list<float> all(count * width);
    for (int64_t i = 0; i < count * width; ++i) {
      all[i] = static_cast<float>((raw[i / width] + i % width) % 7 - 2);
    }
    return all;
  }

  template <class T>
  static idx::view<T> output(std::optional<tensor<T>>& held, const idx::dims& shape) {
    if (!held) {
      held = zeros<T>(integers(shape.begin(), shape.end()));
      soil(held);
    }
    return held->view();
  }

  template <class T>
  static void soil(const std::optional<tensor<T>>& held) {
    if (held) memory::fill(held->data(), held->view().size() * sizeof(T), std::byte{0x5a});
  }

  template <class Weight>
  static void list_parts(const idx::grouping<space, Weight>& g, std::vector<bytes>& parts) {
    const auto ends = values_of(g.offsets());
    const idx::index_view as_index = g;
    parts.push_back(bytes_of(g.offsets()));
    parts.push_back(load(g.permutation().data(), integers(1, ends.back()), integers(1, 1), 4));
    parts.push_back(load(as_index.tensor().data, integers(1, g.size()), integers(1, 1), 4));
  }

  [[nodiscard]] std::vector<bytes> inputs() const {
    return {y_.load(), rows_.load(), line_.load(), mask_.load(), order_.load()};
  }

  const std::vector<bytes> first_inputs_ = inputs();
  idx::array<float, space> floats_;
  idx::array<int64_t, space> integers_;
  int64_t counted_ = 0;
  std::optional<tensor<float>> float_out_;
  std::optional<tensor<int64_t>> integer_out_;
};

}  // namespace test
