// The memory of an idx::grouping, and the calls that fill it.
#pragma once

#include "gathering.hpp"

namespace idx::detail {

template <class Weight>
const tensor* weights_of(const edges<Weight>& list) {
  return std::is_void_v<Weight> ? nullptr : &list.weights;
}

// Filling changes what the pointers lead to, and never a member.
struct group_store : grouped_edges {
  dims shape{0};
  std::optional<int64_t> source_rows;  // if it holds sources
  tensor block = dense(nullptr, 1, {0});
  std::shared_ptr<void> memory;

  [[nodiscard]] index_view index(bool on_host) const {
    return {dense(list.slots, 4, shape), true, {&list, on_host}};
  }

  template <executor E>
  static std::unique_ptr<group_store> of_members(const E& e, const membership& by,
                                                 const dims& shape) {
    return run(e, "grouping", [&](call_of<E>& c) {
      members given{c, by, shape};
      auto store = std::make_unique<group_store>();
      store->allocate(c, shape, given.groups(), 0);
      store->fill(c, given, by);
      return store;
    });
  }

  template <executor E, class Weight>
  static std::unique_ptr<group_store> of_edges(const E& e, const edges<Weight>& list,
                                               int64_t target_rows, int64_t source_rows) {
    return run(e, "grouping", [&](call_of<E>& c) {
      edge_list given{c, {list.targets, target_rows}, list.sources, source_rows, weights_of(list)};
      auto store = std::make_unique<group_store>();
      store->source_rows = source_rows;
      int64_t weight_item = 0;
      if constexpr (!std::is_void_v<Weight>) weight_item = size_of<wide_t<Weight>>;
      store->allocate(c, list.sources.tensor().shape, target_rows, weight_item);
      store->template fill_edges<Weight>(c, given);
      return store;
    });
  }

  template <executor E>
  void refill(const E& e, const membership& by) const {
    run(e, "rebuild", [&](call_of<E>& c) {
      begin_refill(c, false);
      members given{c, by, shape};
      if (given.groups() != list.groups) {
        c.refuse("the grouping has ", list.groups, " groups, not ", given.groups());
      }
      fill(c, given, by);
    });
  }

  template <executor E, class Weight>
  void refill(const E& e, const edges<Weight>& given_list) const {
    run(e, "rebuild", [&](call_of<E>& c) {
      begin_refill(c, true);
      if (given_list.sources.tensor().shape != shape) {
        c.refuse("the grouping has shape ", shape, ", not ", given_list.sources.tensor().shape);
      }
      edge_list given{c,
                      {given_list.targets, list.groups},
                      given_list.sources,
                      *source_rows,
                      weights_of(given_list)};
      fill_edges<Weight>(c, given);
    });
  }

 private:
  template <class Call>
  void allocate(Call& c, const dims& positions, int64_t groups, int64_t weight_item) {
    constexpr int64_t alignment = 16;
    shape = positions;
    const int64_t size = checked_size(c.operation, shape, 1);
    const int64_t head = round_up(4 * (groups + 1), alignment);
    const int64_t each = round_up(4 * size, alignment);
    const int64_t weights_end = round_up(size * weight_item, alignment);
    const int64_t bytes = weights_end + head + (source_rows ? 3 : 2) * each;
    memory = c.allocate(bytes, greater(weight_item & -weight_item, alignment));
    block = dense(memory.get(), 1, {bytes});
    const auto part = [&](int64_t offset) {
      return reinterpret_cast<int32_t*>(block.data + weights_end + offset);
    };
    weights = block.data;
    list = {groups, size, part(0), part(head), part(head + each)};
    if constexpr (Call::is_host) prepare_folding(c, list);
    if (source_rows) sources = part(head + 2 * each);
  }

  template <class Call>
  void begin_refill(Call& c, bool with_edges) const {
    if (!memory) fail<value_error>(c.operation, "the grouping was never made");
    if (with_edges != source_rows.has_value()) {
      fail<value_error>(c.operation, "the grouping was ", with_edges ? "not " : "",
                        "made from edges");
    }
    c.write_to(block);
  }

  template <class Call>
  void fill(Call& c, members<Call>& given, const membership& by) const {
    const bool only_sorts = by.kind == division::index && by.values.origin().generator == nullptr;
    fill_or_empty(c, !only_sorts, [&] { given.fill(list); });
  }

  template <class Weight, class Call>
  void fill_edges(Call& c, edge_list<Call>& given) const {
    fill_or_empty(c, true, [&] {
      const flat_index from = given.read_sources();
      given.targets().fill(list);
      given.template order<Weight, wide_t<Weight>>(from, *this);
    });
  }

  // The host learns of a fault by an exception, and a GPU in a later kernel. Sorting alone needs no
  // such kernel, because it empties the list itself.
  template <class Call, class Fill>
  void fill_or_empty(Call& c, bool does_more_than_sort, const Fill& fill) const {
    if constexpr (Call::is_host) {
      try {
        fill();
      } catch (const std::logic_error&) {
        empty_groups{list, false}.run(c);
        throw;
      }
    } else {
      fill();
      if (does_more_than_sort) empty_groups{list, true}.run(c);
    }
    c.finish();
  }
};

inline const group_store& no_groups() {
  static const group_store none;
  return none;
}

}  // namespace idx::detail
