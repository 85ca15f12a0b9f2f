// Lets one source file serve either space: nvcc compiles it for the GPU, and C++ for the host.
#pragma once

#include <idx/idx.hpp>

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#ifdef __CUDACC__
#include <idx/device.cuh>
#endif

namespace example {

#ifdef __CUDACC__
using space = idx::device;

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <class X>
auto upload(const space& e, const X& x) {
  return idx::to_device(e, x);
}

template <class X>
auto download(const space& e, const X& x) {
  return idx::to_host(e, x);
}
#else
using space = idx::host;

template <class X>
auto upload(const space& e, const X& x) {
  return idx::copy(e, x);
}

template <class X>
auto download(const space& e, const X& x) {
  return idx::copy(e, x);
}
#endif

inline void require(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("the check failed that " + claim);
}

// Runs `body(executor)`, and gives the program's exit status. Meson takes 77 for a skip.
template <class Body>
int run(const char* name, const Body& body) {
  try {
#ifdef __CUDACC__
    if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
      std::printf("%s: skipped, because there is no GPU\n", name);
      return 77;
    }
    body(space{cudaStreamPerThread});
#else
    body(space{});
#endif
    std::printf("%s: checked on the %s\n", name, space::is_host ? "host" : "GPU");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 1;
  }
}

}  // namespace example
