// The floating-point modes that a calling thread may be in.
#pragma once

#include <array>
#include <cfenv>
#include <cstddef>
#include <cstdint>

namespace test::digests {

enum class float_mode : std::uint8_t { standard, flushing, upward, downward, toward_zero };

inline constexpr std::array every_float_mode{float_mode::standard, float_mode::flushing,
                                             float_mode::upward, float_mode::downward,
                                             float_mode::toward_zero};

inline const char* name_of(float_mode mode) {
  constexpr std::array names{"rounding to nearest", "flushing denormals", "rounding up",
                             "rounding down", "rounding to zero"};
  return names.at(static_cast<std::size_t>(mode));
}

class in_float_mode {
 public:
  explicit in_float_mode(float_mode mode) {
    constexpr std::array roundings{FE_TONEAREST, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD,
                                   FE_TOWARDZERO};
    std::fegetenv(&saved_);
    std::fesetround(roundings.at(static_cast<std::size_t>(mode)));
    if (mode == float_mode::flushing) flush_denormals();
  }
  in_float_mode(const in_float_mode&) = delete;
  in_float_mode& operator=(const in_float_mode&) = delete;
  ~in_float_mode() { std::fesetenv(&saved_); }

 private:
  static void flush_denormals() {
#if defined(__x86_64__)
    std::uint32_t word = 0;
    asm volatile("stmxcsr %0" : "=m"(word));
    word |= 0x8040U;
    asm volatile("ldmxcsr %0" : : "m"(word) : "memory");
#elif defined(__aarch64__)
    std::uint64_t word = 0;
    asm volatile("mrs %0, fpcr" : "=r"(word));
    asm volatile("msr fpcr, %0" : : "r"(word | 1U << 24U) : "memory");
#endif
  }

  std::fenv_t saved_{};
};

}  // namespace test::digests
