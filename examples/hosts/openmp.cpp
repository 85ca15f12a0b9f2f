// OpenMP's threads as idx's pool, so that a program keeps one set of threads.
#include <omp.h>

#include <idx/idx.hpp>
#include <iostream>
#include <vector>

struct openmp_pool {
  static std::size_t concurrency() { return static_cast<std::size_t>(omp_get_max_threads()); }

  template <class Task>
  static void bulk(std::size_t count, Task task) {
#pragma omp parallel for schedule(dynamic)
    for (std::size_t i = 0; i < count; ++i) task(i);
  }
};

namespace {

std::vector<float> harmonic_sums(const idx::host& cpu) {
  std::vector<int> bins;
  std::vector<float> terms;
  for (int i = 1; i <= 1'000'000; ++i) {
    bins.push_back(i % 100);
    terms.push_back(1 / static_cast<float>(i));
  }
  std::vector<float> sums(100);
  idx::index_add(cpu, sums, 0, bins, terms);
  return sums;
}

}  // namespace

int main() {
  omp_set_num_threads(4);
  openmp_pool pool;
  const idx::host cpu{pool};
  std::cout << cpu.concurrency() << " threads\n";  // prints 4 threads

  idx::thread_pool serial{1};
  const bool same = harmonic_sums(cpu) == harmonic_sums(idx::host{serial});
  std::cout << (same ? "same" : "other") << " sums\n";  // prints same sums
}
