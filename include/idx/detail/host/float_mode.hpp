// The floating-point mode belongs to each thread, and any library may have changed it.
#pragma once

#include <cfenv>
#include <cstdint>

namespace idx::detail::host {

// While it lives, the thread rounds to nearest, keeps denormals and traps on nothing.
class standard_float_mode {
 public:
  standard_float_mode() : found_{read()} {
    if (is_unusual()) write(standard);
  }
  ~standard_float_mode() {
    if (is_unusual()) write(found_);
  }
  standard_float_mode(const standard_float_mode&) = delete;
  standard_float_mode& operator=(const standard_float_mode&) = delete;

 private:
#if defined(__x86_64__)
  using word = std::uint32_t;
  static constexpr word standard = 0x1f80;
  static constexpr word sticky_flags = 0x3f;
  static word read() {
    word mode = 0;
    asm volatile("stmxcsr %0" : "=m"(mode));
    return mode;
  }
  static void write(word mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#elif defined(__aarch64__)
  using word = std::uint64_t;
  static constexpr word standard = 0;
  static constexpr word sticky_flags = 0;
  static word read() {
    word mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(word mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  using word = int;
  static constexpr word standard = FE_TONEAREST;
  static constexpr word sticky_flags = 0;
  static word read() { return std::fegetround(); }
  static void write(word mode) { std::fesetround(mode); }
#endif

  [[nodiscard]] bool is_unusual() const { return (found_ & ~sticky_flags) != standard; }

  word found_;
};

}  // namespace idx::detail::host
