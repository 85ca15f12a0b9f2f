// The calling thread's rounding and flushing change no result, and are left as they were.
#pragma once

#include <cfenv>
#include <limits>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "support/gradient.hpp"
#include "support/space.hpp"

namespace test::floating_mode {

class restored_afterwards {
 public:
  restored_afterwards() { std::fegetenv(&saved_); }
  restored_afterwards(const restored_afterwards&) = delete;
  restored_afterwards& operator=(const restored_afterwards&) = delete;
  ~restored_afterwards() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

// As if a library had changed the mode on each of its threads.
struct rounding_pool {
  int rounding;

  [[nodiscard]] static int concurrency() { return 3; }

  template <class F>
  void bulk(std::size_t count, F task) const {
    const restored_afterwards guard;
    std::fesetround(rounding);
    for (std::size_t i = 0; i < count; ++i) task(i);
    CHECK(std::fegetround() == rounding);
  }
};

TEST_CASE("the caller's rounding mode is ignored and kept", "[floating mode]") {
  const gradient rows;
  const gradient elements{1, 300'000};
  const auto x = zeros<float>({2});
  const auto pair = indices({0, 1});
  const volatile double tenth = 0.1;  // so that it converts at run time
  for (const int rounding : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    INFO("rounding mode " << rounding);
    const restored_afterwards guard;
    std::fesetround(rounding);
    rounding_pool pool{rounding};
    const idx::host e{pool};
    CHECK(rows.is_right_on(e));
    CHECK(elements.is_right_on(e));
    idx::index_fill(e, x, 0, pair, double{tenth});
    CHECK_BITS(x, {0.1F, 0.1F});
    CHECK_THROWS_AS(idx::index_add(e, x, 0, indices({2}), 1), idx::index_error);
    CHECK(std::fegetround() == rounding);
  }
}

TEST_CASE("the caller's flush-to-zero mode is ignored and kept", "[floating mode]") {
#ifdef __x86_64__
  constexpr unsigned flush_inputs_and_results = 0x8040;
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  const gradient special{8, 4000, flavour::special};
  const auto slots = random_indices(300'000, 2000);
  const list<float> denormals(300'000, tiny);
  const auto expected = reduced<float>(list<float>(2000), flat(slots), denormals);
  const auto source = vector_of<float>(denormals);

  const restored_afterwards guard;
  _mm_setcsr(_mm_getcsr() | flush_inputs_and_results);
  idx::thread_pool pool{3};
  pool.bulk(3, [](std::size_t) {});  // threads that a call started would inherit idx's own mode
  for (const auto& e :
       {idx::host{pool}, idx::detail::limited(idx::host{pool}, idx::detail::host::isa::baseline)}) {
    CHECK(special.is_right_on(e));
    const auto x = zeros<float>({2000});
    idx::index_add(e, x, 0, indices(slots), source);
    CHECK_BITS(x, expected);
    CHECK(idx::count_nonzero(e, source) == 300'000);
    CHECK(idx::nonzero(e, source).size() == 300'000);
    CHECK((_mm_getcsr() & flush_inputs_and_results) == flush_inputs_and_results);
  }
#else
  SKIP("the test can only set this mode on x86-64");
#endif
}

}  // namespace test::floating_mode
