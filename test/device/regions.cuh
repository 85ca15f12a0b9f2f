// Gathers that visit the table by region, forced onto small inputs.
#pragma once

#include "support/space.hpp"

namespace test::regions {

inline space by_region(const space& e) {
  return e.with([](auto& settings) { settings.always_deals = true; }).bounds(idx::bounds::pad);
}

template <class T>
void check_gather(const space& e, const integers& shape, std::initializer_list<int64_t> counts,
                  layout form = layout::dense) {
  const auto values = noise<T>(size_of(shape));
  const tensor<T> x{shape, values, form};
  for (const int64_t count : counts) {
    for (const auto kind : every_spread) {
      INFO(count << " " << name_of(kind) << " of " << Catch::Detail::stringify(shape) << ", "
                 << sizeof(T) << "-byte elements");
      const auto rows = random_indices(count, shape[0], kind);
      CHECK_PICKED(idx::index_select(e, x, 0, indices(rows)), values,
                   reference::slices(shape, 0, rows));
    }
  }
}

SPACE_TEST("elements gathered by region return to their positions", "[regions]") {
  check_gather<float>(by_region(e), {1'000'003}, {5, 8192, 40'001});
  check_gather<uint8_t>(by_region(e), {4'000'003}, {20'001});
  check_gather<idx::half>(by_region(e), {2'000'003}, {20'001});
  check_gather<double>(by_region(e), {500'003}, {20'001});
}

SPACE_TEST("rows gathered by region reach their positions", "[regions]") {
  check_gather<float>(by_region(e), {3001, 32}, {5, 8192, 20'001});
  check_gather<float>(by_region(e), {300, 3}, {20'001}, layout::misaligned);
  check_gather<idx::half>(by_region(e), {700, 201}, {9001});
}

SPACE_TEST("a gather by region names the first bad index", "[regions][errors]") {
  for (const auto& shape : {integers{1'000'003}, integers{1'000'003, 2}}) {
    const auto x = zeros<float>(shape);
    for (const auto kind : {spread::uniform, spread::hot}) {
      auto rows = random_indices(40'001, shape[0], kind);
      rows[22'222] = rows[22'600] = rows[40'000] = shape[0];
      CHECK(message_of<idx::index_error>([&] {
              static_cast<void>(idx::index_select(by_region(e), x, 0, indices(rows)));
            }).starts_with("index_select: index 1000003 at position 22222 "));
    }
  }
}

SPACE_TEST("large gathers go by region unasked", "[regions][large]") {
  const space padding = e.bounds(idx::bounds::pad);
  check_gather<float>(padding, {20'000'003}, {4'200'001});
  check_gather<float>(padding, {100'003, 64}, {530'001});
}

}  // namespace test::regions
