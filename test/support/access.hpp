// One index, spelled as each family of operations, so that a test can cover them all in a loop.
#pragma once

#include <array>
#include <catch2/catch_message.hpp>
#include <functional>
#include <idx/idx.hpp>
#include <string>
#include <vector>

#include "support/tensor.hpp"

namespace test {

enum class family : uint8_t { index_select, index, gather, take_along_dim, take };

inline constexpr std::array every_family{family::index_select, family::index, family::gather,
                                         family::take_along_dim, family::take};

struct family_names {
  std::string read;
  std::string assign;
  std::string reduce;
};

inline family_names names_of(family kind) {
  const std::array<family_names, every_family.size()> names{
      {{"index_select", "index_copy", "index_reduce"},
       {"index", "index_put", "index_put"},
       {"gather", "scatter", "scatter_reduce"},
       {"take_along_dim", "put_along_dim", "put_along_dim"},
       {"take", "put", "put"}}};
  return names.at(static_cast<std::size_t>(kind));
}

// Makes `count` raw indices for an axis of `size`.
using index_maker = std::function<integers(int64_t count, int64_t size)>;

struct access_plan {
  integers shape;
  int dim = 0;
  int64_t count = 0;  // indices along `dim`
  layout form = layout::dense;
  index_maker make = [](int64_t count, int64_t size) { return random_indices(count, size); };
  reference::outside rule = reference::outside::leave_out;
};

class access {
 public:
  access(family kind, const access_plan& plan) : access{kind, plan, raw_index(kind, plan)} {}

  // The elements of x that the index names.
  [[nodiscard]] const selection& at() const { return at_; }
  [[nodiscard]] int64_t size() const { return std::ssize(at_.positions); }
  [[nodiscard]] idx::view<const int64_t> index() const { return index_.view(); }

  template <class E, class T>
  [[nodiscard]] auto read(const E& e, const tensor<T>& x, T fill = T{}) const {
    switch (kind_) {
      case family::index_select:
        return idx::index_select(e, x, dim_, index_, {.fill = fill});
      case family::index:
        return idx::index(e, x, keys(), {.fill = fill});
      case family::gather:
        return idx::gather(e, x, dim_, index_, {.fill = fill});
      case family::take_along_dim:
        return idx::take_along_dim(e, x, index_, dim_, {.fill = fill});
      default:
        return idx::take(e, x, index_, {.fill = fill});
    }
  }

  template <class E, class T>
  void read_into(const E& e, const tensor<T>& out, const tensor<T>& x) const {
    switch (kind_) {
      case family::index_select:
        return idx::index_select_into(e, out, x, dim_, index_);
      case family::index:
        return static_cast<void>(idx::index_into(e, out, x, keys()));
      case family::gather:
        return idx::gather_into(e, out, x, dim_, index_);
      case family::take_along_dim:
        return idx::take_along_dim_into(e, out, x, index_, dim_);
      default:
        return idx::take_into(e, out, x, index_);
    }
  }

  template <class E, class T, class Source>
  void assign(const E& e, const tensor<T>& x, const Source& source) const {
    switch (kind_) {
      case family::index_select:
        return idx::index_copy(e, x, dim_, index_, source);
      case family::index:
        return idx::index_put(e, x, keys(), source);
      case family::gather:
        return idx::scatter(e, x, dim_, index_, source);
      case family::take_along_dim:
        return idx::put_along_dim(e, x, index_, source, dim_);
      default:
        return idx::put(e, x, index_, source);
    }
  }

  template <class E, class T, class Source, class Op>
  void reduce(const E& e, const tensor<T>& x, const Source& source, Op op, bool self = true) const {
    switch (kind_) {
      case family::index_select:
        return idx::index_reduce(e, x, dim_, index_, source, op, {.include_self = self});
      case family::index:
        return idx::index_put(e, x, keys(), source, op, {.include_self = self});
      case family::gather:
        return idx::scatter_reduce(e, x, dim_, index_, source, op, {.include_self = self});
      case family::take_along_dim:
        return idx::put_along_dim(e, x, index_, source, dim_, op, {.include_self = self});
      default:
        return idx::put(e, x, index_, source, op, {.include_self = self});
    }
  }

 private:
  static int64_t axis_size(family kind, const access_plan& plan) {
    return kind == family::take ? size_of(plan.shape) : plan.shape[plan.dim];
  }

  static reference::index_array raw_index(family kind, const access_plan& plan) {
    auto shape = plan.shape;
    shape[plan.dim] = plan.count;
    if (kind == family::index_select || kind == family::index) shape = {plan.count};
    return {shape, plan.make(size_of(shape), axis_size(kind, plan))};
  }

  access(family kind, const access_plan& plan, const reference::index_array& raw)
      : kind_{kind}, dim_{plan.dim}, index_{raw.shape, raw.values, plan.form} {
    const auto valid = reference::resolve(raw.values, axis_size(kind, plan), plan.rule);
    if (kind == family::take) {
      at_ = {raw.shape, valid};
    } else if (kind == family::index_select || kind == family::index) {
      at_ = reference::slices(plan.shape, dim_, valid);
    } else {
      at_ = reference::along(plan.shape, dim_, {raw.shape, valid});
    }
  }

  [[nodiscard]] idx::keys keys() const {
    idx::keys result(dim_, idx::all);
    result.emplace_back(index_);
    return result;
  }

  family kind_;
  int dim_;
  tensor<int64_t> index_;
  selection at_;
};

// Shapes that reach the engines differently: elements, odd and wide rows, outer and inner axes.
inline std::vector<access_plan> assorted_plans(layout form) {
  return {{{1}, 0, 1, form},          {{300}, 0, 1000, form},    {{50, 3}, 0, 333, form},
          {{40, 4}, 0, 129, form},    {{30, 64}, 0, 70, form},   {{20, 77}, 0, 45, form},
          {{6, 1101}, 0, 11, form},   {{37, 9}, 1, 20, form},    {{5, 12, 7}, 1, 30, form},
          {{3, 4, 2, 6}, 3, 5, form}, {{3, 4, 2, 6}, 0, 2, form}};
}

inline std::string describe(family kind, const access_plan& plan) {
  return names_of(kind).read + " family, " + name_of(plan.form) + " " +
         Catch::Detail::stringify(plan.shape) + ", " + std::to_string(plan.count) +
         " indices along " + std::to_string(plan.dim);
}

// Calls `check(plan, access)` for every family, layout and assorted shape.
inline void for_assorted_accesses(
    const std::function<void(const access_plan&, const access&)>& check) {
  for (const auto kind : every_family) {
    for (const auto form : every_layout) {
      for (const auto& plan : assorted_plans(form)) {
        INFO(describe(kind, plan));
        check(plan, access{kind, plan});
      }
    }
  }
}

}  // namespace test
