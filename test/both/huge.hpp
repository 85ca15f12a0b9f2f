// Offsets and sizes past 32 bits. These need several gigabytes, so they run only on request.
#pragma once

#include "support/space.hpp"

namespace test::huge {

inline constexpr int64_t two_to_31 = int64_t{1} << 31;

SPACE_TEST("an offset overflows 32 bits", "[.huge]") {
  const auto table = zeroed_block(two_to_31 + 65'536);
  auto* first = static_cast<uint8_t*>(static_cast<void*>(table.get()));
  const idx::view<uint8_t> x{first, {32'769, 65'536}};
  const idx::view<uint8_t> last_row{first + two_to_31, {4}};
  const auto rows = vector_of<int32_t>({32'768, 0});
  in_both_modes(e, [&](const auto& mode) {
    const list<uint8_t> start{7, 8, 9, 0};
    memory::write(last_row.data(), start.data(), start.size());
    auto expected = start;
    expected.resize(131'072);
    CHECK_BITS(idx::index_select(mode, x, 0, rows), expected);
    idx::index_put(mode, x, idx::at(rows, 1), vector_of<uint8_t>({5, 0}));
    CHECK_BITS(last_row, {7, 5, 9, 0});
    idx::index_copy(mode, x, 0, rows, zeros<uint8_t>({2, 65'536}));
    CHECK_BITS(last_row, {0, 0, 0, 0});
  });
}

SPACE_TEST("more than 2^31 elements", "[.huge]") {
  constexpr int64_t length = two_to_31 + 8;
  const integers places{3, two_to_31 - 1, two_to_31 + 7};
  const auto memory = zeroed_block(length);
  const idx::view<uint8_t> x{static_cast<uint8_t*>(static_cast<void*>(memory.get())), {length}};
  in_both_modes(e, [&](const auto& mode) {
    idx::put(mode, x, indices(places), vector_of<uint8_t>({1, 2, 3}));
    CHECK_BITS(idx::nonzero(mode, idx::mask(x)), places);
    CHECK_BITS(idx::masked_select(mode, x, idx::mask(x)), {1, 2, 3});
    CHECK_BITS(idx::nonzero(mode, idx::flip(mode, x, {0})), {0, 8, two_to_31 + 4});
  });
}

SPACE_TEST("sums reach more than 2^31 slots", "[.huge]") {
  constexpr int64_t length = two_to_31 + 8;
  const auto memory = zeroed_block(length * sizeof(float));
  const idx::view<float> x{static_cast<float*>(static_cast<void*>(memory.get())), {length}};
  const auto places = indices({3, two_to_31 - 2, two_to_31 - 1, two_to_31 + 7, two_to_31 - 1});
  const auto values = vector_of<float>({1, 2, 3, 4, 5});
  in_both_modes(e, [&](const auto& mode) { idx::index_add(mode, x, 0, places, values); });
  CHECK_BITS(idx::take(e, x, places), {2, 4, 16, 8, 16});
  CHECK(idx::count_nonzero(e, x) == 4);
}

SPACE_TEST("more than 2^32 elements are counted", "[.huge]") {
  const auto row = vector_of<bool>(flags(65'536, 1));
  const idx::view<bool> x{row.data(), {65'537, 65'536}, {0, 1}};
  CHECK(idx::count_nonzero(e, x) == int64_t{65'537} * 65'536);
}

}  // namespace test::huge
