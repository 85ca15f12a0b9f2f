// The entry point for libFuzzer. A finding is an exception that nothing catches.
#include "fuzz/call.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::fuzz::try_call({data, size});
  return 0;
}
