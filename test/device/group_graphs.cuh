// Groupings on streams and in graphs, and between the spaces.
#pragma once

#include "both/gather_reduce.hpp"
#include "device/stream.cuh"
#include "support/exponentials.hpp"
#include "support/gradient.hpp"

namespace test::group_graphs {

STREAM_TEST("a graph captures rebuild, and a bad replay writes nothing", "[graphs][grouping]") {
  const gradient g{64, 30'000};
  const auto x = g.table();
  idx::grouping prepared{gpu, g.index, 3000};
  const auto e = gpu.async(status);
  const graph step{queue, [&] {
                     prepared.rebuild(e, g.index);
                     idx::index_add(e, x, 0, prepared, g.source);
                   }};
  for (const auto kind : {spread::uniform, spread::hot, spread::sorted}) {
    INFO(name_of(kind));
    auto rows = random_indices(30'000, 3000, kind);
    const auto expected = reduced<float>(g.old, reference::slices(g.shape, 0, rows), g.values);
    x.store(g.old);
    g.index.store(rows);
    step.replay();
    CHECK(status.ok());
    CHECK_BITS(x, expected);
    rows[5] = -1;
    g.index.store(rows);
    step.replay();
    CHECK(status.message() ==
          "rebuild: index -1 at position 5 is out of range for axis 0 of size 3000");
    CHECK_BITS(x, expected);
    status.clear();
  }
}

STREAM_TEST("a graph captures softmax and gather_reduce", "[graphs][softmax]") {
  constexpr int64_t count = 20'000;
  const integers shape{500, 8};
  const auto rows = numbers<float>(size_of(shape));
  const auto logits = numbers<float>(count, flavour::rough, 2);
  const auto sources = random_indices(count, 500);
  const tensor<float> x{shape, rows};
  const auto scores = vector_of<float>(logits);
  const auto from = indices(sources);
  const auto to = indices(sources);
  const auto out = blank<float>(shape);
  const auto e = gpu.async(status);
  const graph step{queue, [&] {
                     const idx::grouping by_target{e, to, 500};
                     const auto shares = idx::group_softmax(e, scores, 0, by_target);
                     idx::gather_reduce_into(e, out, x, idx::edges{from, by_target, shares},
                                             idx::sum);
                   }};
  for (const auto kind : {spread::zipf, spread::sorted}) {
    const auto targets = random_indices(count, 500, kind);
    to.store(targets);
    step.replay();
    const softmax_reference<float> shares{logits, integers(1, 500), 0, targets};
    CHECK_BITS(out, reduced<float>(list<float>(rows.size()), reference::slices(shape, 0, targets),
                                   gathering::messages(rows, shape, sources, shares.softmax),
                                   {.include_self = false}));
  }
  CHECK(status.ok());
}

STREAM_TEST("two streams share a grouping", "[streams][grouping]") {
  const gradient g{64};
  const idx::grouping shared{gpu, g.index, 3000};
  const stream other;
  const auto first = g.table();
  const auto second = g.table();
  idx::index_add(gpu.async(status), first, 0, shared, g.source);
  idx::index_add(idx::device{other.get()}.async(status), second, 0, shared, g.source);
  queue.wait();
  other.wait();
  CHECK_BITS(first, g.expected);
  CHECK_BITS(second, g.expected);
}

SPACE_TEST("a grouping of the other space is refused", "[grouping][errors]") {
  const integers index(1, 0);
  std::vector<float> x(1);
  const idx::grouping on_host{idx::host{}, index, 1};
  const idx::grouping on_gpu{e, indices(index), 1};
  CHECK(message_of<idx::value_error>([&] {
          idx::index_copy(e, vector_of<float>(x), 0, on_host, 1);
        }) == "index_copy: the grouping was made on the host, not on a GPU");
  CHECK(message_of<idx::value_error>([&] { idx::index_copy(idx::host{}, x, 0, on_gpu, 1); }) ==
        "index_copy: the grouping was made on the GPU, not on the host");
}

}  // namespace test::group_graphs
