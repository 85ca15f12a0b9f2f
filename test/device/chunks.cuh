// The reduction for more than 2^31 indices, forced onto small inputs.
#pragma once

#include "support/gradient.hpp"
#include "support/reducing.hpp"

namespace test::chunks {

inline space in_chunks_of(const space& e, int64_t size) {
  return e.with([&](auto& settings) { settings.most_sorted = size; });
}

SPACE_TEST("chunks give the contract's bits, wherever they cut the runs", "[chunks]") {
  struct problem {
    integers shape;
    int64_t count;
    int64_t chunk;
  };
  for (const auto& [shape, count, chunk] : {problem{{3}, 200'000, 30'001},
                                            {{2}, 1500, 256},
                                            {{2, 3}, 900, 100},
                                            {{2500, 5}, 6000, 1000}}) {
    for (const auto kind : every_spread) {
      const auto rows = random_indices(count, shape[0], kind);
      const auto at = reference::slices(shape, 0, rows);
      const auto old = numbers<float>(size_of(shape));
      const auto values = numbers<float>(size_of(at.shape), flavour::rough, 2);
      const tensor<float> source{at.shape, values};
      for (const auto how : {reference::reduction{}, {operation::mean, false}}) {
        INFO(count << " " << name_of(kind) << " in chunks of " << chunk << ", " << name_of(how.op));
        const tensor<float> x{shape, old};
        const auto on = in_chunks_of(e, chunk).bounds(idx::bounds::pad);
        if (how.op == operation::sum) {
          idx::index_add(on, x, 0, indices(rows), source);
        } else {
          idx::index_reduce(on, x, 0, indices(rows), source, idx::mean, {.include_self = false});
        }
        CHECK_BITS(x, reduced<float>(old, at, values, how));
      }
    }
  }
}

SPACE_TEST("a bad index in a late chunk leaves the earlier ones unwritten", "[chunks][errors]") {
  const gradient g{2, 5000};
  const auto x = g.table();
  auto bad = g.rows;
  bad[3500] = bad[4999] = 3000;
  CHECK(message_of<idx::index_error>([&] {
          idx::index_add(in_chunks_of(e, 1000), x, 0, indices(bad), g.source);
        }) == "index_add: index 3000 at position 3500 is out of range for axis 0 of size 3000");
  CHECK_BITS(x, g.old);
}

SPACE_TEST("a sort of several passes may have nothing left to sort", "[chunks][errors]") {
  const auto x = zeros<float>({4'000'000});
  const auto none = indices(integers(4096, -1));
  const auto values = vector_of<float>(list<float>(4096, 1));
  idx::index_add(e.bounds(idx::bounds::pad), x, 0, none, values);
  CHECK_REFUSED(idx::index_error, "index_add", idx::index_add(e, x, 0, none, values));
  CHECK(memory::healthy());
  CHECK_BITS(x, list<float>(4'000'000));
}

}  // namespace test::chunks
