// A table whose rows are divided among MPI ranks, with an index_add whose bits do not depend on
// how many there are.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <idx/idx.hpp>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace sharded {

// How many items go to, or come from, each rank, and where each rank's begin.
struct buckets {
  std::vector<int> counts;
  std::vector<int> starts;

  explicit buckets(std::vector<int> given) : counts{std::move(given)}, starts(counts.size()) {
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  }

  [[nodiscard]] int total() const { return starts.back() + counts.back(); }
};

class table {
 public:
  /// Zeros. Each rank owns one block of neighbouring rows.
  table(MPI_Comm world, std::int64_t rows, int width) : world_{world}, rows_{rows}, width_{width} {
    MPI_Comm_rank(world, &rank_);
    MPI_Comm_size(world, &ranks_);
    block_ = (rows + ranks_ - 1) / ranks_;
    shard_.resize(std::clamp<std::int64_t>(rows - first_row(), 0, block_) * width);
  }

  [[nodiscard]] std::int64_t first_row() const { return rank_ * block_; }
  [[nodiscard]] const std::vector<float>& shard() const { return shard_; }

  /// Collective: one `idx::index_add` of all ranks' arguments, joined in rank order. If any rank's
  /// arguments are bad, every rank throws and no shard changes.
  void index_add(const idx::host& cpu, const idx::view<const std::int64_t>& index,
                 const idx::view<const float>& values) {
    fail_together(error_in(cpu, index, values));

    // A grouping keeps each bucket in order, and Alltoallv joins the buckets in rank order. So a
    // row meets its contributions in the order of the single call, and gets the same bits.
    const auto owner = [&](std::int64_t i) { return index(i) / block_; };
    const idx::grouping by_owner{cpu, idx::generate({index.size()}, owner), ranks_};
    const auto rows_out = idx::index_select(cpu, index, 0, by_owner.permutation());
    const auto values_out = idx::index_select(cpu, values, 0, by_owner.permutation());

    const buckets out = sizes_of(by_owner);
    const buckets in = arriving(out);
    auto rows = exchange(rows_out.data(), 1, out, in);
    const auto arrived = exchange(values_out.data(), width_, out, in);

    for (std::int64_t& row : rows) row -= first_row();
    idx::index_add(cpu, matrix(shard_), 0, rows, matrix(arrived));
  }

 private:
  template <class Vector>
  auto matrix(Vector& v) const -> idx::view<std::remove_pointer_t<decltype(v.data())>> {
    return {v.data(), {std::ssize(v) / width_, width_}};
  }

  // A dry run on a table of the full height and no width checks every index, and moves nothing.
  [[nodiscard]] std::string error_in(const idx::host& cpu,
                                     const idx::view<const std::int64_t>& index,
                                     const idx::view<const float>& values) const {
    if (index.rank() != 1 || idx::dims{values.extents()} != idx::dims{index.size(), width_}) {
      return "index_add: the values must be one row of the table for each entry of a 1-d index";
    }
    idx::status status;
    const idx::view<float> outline{nullptr, {rows_, 0}};
    idx::index_add(cpu.bounds(idx::bounds::strict).report(status), outline, 0, index, 0.0F);
    return status.message();
  }

  // Throws the lowest failing rank's error on all of them.
  void fail_together(std::string error) const {
    int failing = error.empty() ? ranks_ : rank_;
    MPI_Allreduce(MPI_IN_PLACE, &failing, 1, MPI_INT, MPI_MIN, world_);
    if (failing == ranks_) return;
    auto length = static_cast<int>(error.size());
    MPI_Bcast(&length, 1, MPI_INT, failing, world_);
    error.resize(length);
    MPI_Bcast(error.data(), length, MPI_CHAR, failing, world_);
    throw std::invalid_argument("rank " + std::to_string(failing) + ": " + error);
  }

  [[nodiscard]] buckets sizes_of(const idx::grouping<idx::host>& by_owner) const {
    const auto offsets = by_owner.offsets();
    std::vector<int> counts(ranks_);
    for (int r = 0; r < ranks_; ++r) counts[r] = offsets(r + 1) - offsets(r);
    return buckets{std::move(counts)};
  }

  [[nodiscard]] buckets arriving(const buckets& out) const {
    std::vector<int> counts(ranks_);
    MPI_Alltoall(out.counts.data(), 1, MPI_INT, counts.data(), 1, MPI_INT, world_);
    return buckets{std::move(counts)};
  }

  // MPI counts in int, so its unit is a whole item of `width` elements.
  template <class T>
  std::vector<T> exchange(const T* items, int width, const buckets& out, const buckets& in) const {
    MPI_Datatype item{};
    MPI_Type_contiguous(width * static_cast<int>(sizeof(T)), MPI_BYTE, &item);
    MPI_Type_commit(&item);
    std::vector<T> arrived(std::int64_t{in.total()} * width);
    MPI_Alltoallv(items, out.counts.data(), out.starts.data(), item, arrived.data(),
                  in.counts.data(), in.starts.data(), item, world_);
    MPI_Type_free(&item);
    return arrived;
  }

  MPI_Comm world_;
  std::int64_t rows_;
  int width_;
  int rank_ = 0;
  int ranks_ = 1;
  std::int64_t block_ = 0;
  std::vector<float> shard_;
};

}  // namespace sharded
