// Adds the same contributions to a sharded table and, in one call, to a whole one. Fails unless the
// hashes agree, and unless one rank's bad index stops every rank.
#include <cinttypes>
#include <cstdio>
#include <random>

#include "../../demo/hash.hpp"
#include "sharded_table.hpp"

namespace {

constexpr std::int64_t rows = 1001;
constexpr int width = 16;
constexpr std::int64_t contributions = 100'000;

struct batch {
  std::vector<std::int64_t> index;
  std::vector<float> values;

  [[nodiscard]] idx::view<const float> matrix() const {
    return {values.data(), {index.size(), width}};
  }
};

// Part `part` of `parts` of one fixed list. Low rows are hot, and every addition rounds.
batch share(int part, int parts) {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every rank needs the same list
  batch own;
  for (std::int64_t i = 0; i < contributions; ++i) {
    const auto reach = 1 + random() % rows;
    const auto row = static_cast<std::int64_t>(random() % reach);
    const auto scale = static_cast<float>(random());
    if (i * parts / contributions != part) continue;
    own.index.push_back(row);
    for (int j = 0; j < width; ++j) own.values.push_back(scale / static_cast<float>(2 * j - 15));
  }
  return own;
}

std::uint64_t hash_of_single_call(const idx::host& cpu) {
  const batch all = share(0, 1);
  std::vector<float> table(rows * width);
  idx::index_add(cpu, idx::view<float>{table.data(), {rows, width}}, 0, all.index, all.matrix());
  return demo::hash(std::as_bytes(std::span{table}));
}

// Each rank continues the hash of the ranks before it.
std::uint64_t hash_of_shards(const sharded::table& table, int rank, int ranks) {
  std::uint64_t state = demo::hash({});
  for (int turn = 0; turn < ranks; ++turn) {
    if (turn == rank) state = demo::hash(std::as_bytes(std::span{table.shard()}), state);
    MPI_Bcast(&state, 1, MPI_UINT64_T, turn, MPI_COMM_WORLD);
  }
  return state;
}

std::string error_of_adding(sharded::table& table, const idx::host& cpu, const batch& own) {
  try {
    table.index_add(cpu, idx::view_of(own.index), own.matrix());
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return {};
}

bool holds(int rank, int ranks) {
  idx::thread_pool one_thread{1};  // the ranks may share a machine
  const idx::host cpu{one_thread};
  sharded::table table{MPI_COMM_WORLD, rows, width};
  batch own = share(rank, ranks);

  table.index_add(cpu, idx::view_of(std::as_const(own.index)), own.matrix());
  const std::uint64_t sharded = hash_of_shards(table, rank, ranks);
  const std::uint64_t single = hash_of_single_call(cpu);

  if (rank == ranks - 1) own.index[5] = rows;
  const std::string error = error_of_adding(table, cpu, own);
  const std::uint64_t afterwards = hash_of_shards(table, rank, ranks);

  if (rank == 0) {
    std::printf("single call        %016" PRIx64 "\n", single);
    std::printf("%2d ranks           %016" PRIx64 "\n", ranks, sharded);
    std::printf("after a bad index  %016" PRIx64 "  %s\n", afterwards, error.c_str());
  }
  const bool names_it = error.find("index 1001 at position 5") != std::string::npos;
  return sharded == single && names_it && afterwards == single;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = 1;
  try {
    status = holds(rank, ranks) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);  // the others may be waiting for this rank
  }
  MPI_Finalize();
  return status;
}
