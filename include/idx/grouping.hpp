// An index that is checked and sorted once, for many calls.
#pragma once

#include "detail/lowering/group_store.hpp"

namespace idx {

/// The positions of an index, grouped by their value. It is accepted wherever an index is, and
/// gives the same bits as the index would.
///
///     const idx::grouping tokens{cpu, index, vocabulary};  // index [2, 0, 2, 1], 3 groups
///     tokens.offsets();                                    // [0, 1, 2, 4]
///     tokens.permutation();                                // [1, 3, 0, 2]
///     idx::index_add(cpu, table, 0, tokens, gradients);
///
/// The bounds mode, `strict` by default, is that of the executor that makes it. It owns its memory
/// and borrows nothing. Calls only read it, so threads and streams may share one. `Space` is
/// `idx::host` or `idx::device`; as with an array, device memory is freed in the order of the
/// stream that made it. `Weight` is the type of the weights that it holds, if any.
template <class Space, class Weight = void>
class grouping {
 public:
  /// No groups and no positions, as a failed call leaves it under `report`.
  grouping() = default;

  /// From an index of any shape, whose values lie below `groups`.
  template <executor_of<Space> E>
  grouping(const E& e, const index_for<E>& index, std::int64_t groups)
    requires std::is_void_v<Weight>
      : store_{detail::group_store::of_members(e, {index, groups}, index.tensor().shape)} {}

  /// From the segments of `size` positions.
  template <executor_of<Space> E>
  grouping(const E& e, const segments& by, std::int64_t size)
    requires std::is_void_v<Weight>
      : store_{detail::group_store::of_members(e, by, dims{size})} {}

  /// Groups edges by target, and holds their sources and weights in that order, for
  /// `gather_reduce`. There are as many source rows as target rows unless you say otherwise.
  template <executor_of<Space> E>
  grouping(const E& e, const edges<Weight>& list, std::int64_t target_rows,
           std::optional<std::int64_t> source_rows = {})
      : store_{detail::group_store::of_edges(e, list, target_rows,
                                             source_rows.value_or(target_rows))} {}

  /// Refills the same memory from an argument of the same shape and number of groups, so a graph
  /// can capture it beside the calls that use it. No other call may be using the grouping. After a
  /// bad index or offset every group is empty, and calls that use it write nothing.
  template <executor_of<Space> E>
  void rebuild(const E& e, const index_for<E>& index) {
    store().refill(e, detail::membership{index, groups()});
  }
  template <executor_of<Space> E>
  void rebuild(const E& e, const segments& by) {
    store().refill(e, detail::membership{by});
  }
  template <executor_of<Space> E>
  void rebuild(const E& e, const edges<Weight>& list) {
    store().refill(e, list);
  }

  [[nodiscard]] std::int64_t groups() const { return store().list.groups; }
  [[nodiscard]] std::int64_t size() const { return store().list.size; }

  /// Group `g` has the entries of `permutation()` from `offsets[g]` up to `offsets[g + 1]`.
  [[nodiscard]] view<const std::int32_t> offsets() const {
    return {store().list.offsets, {store_ ? groups() + 1 : 0}};
  }

  /// Row-major positions of the index, group by group and ascending within each. If some are in no
  /// group, the entries that the offsets do not reach are unspecified.
  [[nodiscard]] view<const std::int32_t> permutation() const {
    return {store().list.positions, {size()}};
  }

  operator index_view() const { return store().index(Space::is_host); }

  [[nodiscard]] const detail::group_store& store() const {
    return store_ ? *store_ : detail::no_groups();
  }

 private:
  std::unique_ptr<detail::group_store> store_;
};

template <executor E, class By>
grouping(const E&, const By&, std::int64_t) -> grouping<typename E::space>;
template <executor E, class Weight>
grouping(const E&, const edges<Weight>&, std::int64_t) -> grouping<typename E::space, Weight>;
template <executor E, class Weight>
grouping(const E&, const edges<Weight>&, std::int64_t, std::optional<std::int64_t>)
    -> grouping<typename E::space, Weight>;

namespace detail {

template <class Context>
struct groups_argument : membership {
  groups_argument(const index_argument<Context>& index, int64_t count) : membership{index, count} {}
  groups_argument(const segments& by) : membership{by} {}
  template <class Space, class Weight>
  groups_argument(const grouping<Space, Weight>& by) : membership{by, by.groups()} {}
};

}  // namespace detail

/// The groups of a call with executor `E`: `{index, groups}`, segments, or a grouping.
template <executor E>
using groups_for = detail::groups_argument<typename E::context>;

}  // namespace idx
