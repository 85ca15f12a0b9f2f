// Holds the library to the digest table. It needs no test framework, so it is easy to
// cross-compile. With --all it tries every combination of route, vector width and pool.
#include <iostream>
#include <string_view>

#include "digests/groups.hpp"
#include "digests/writes.hpp"

int main(int argc, char** argv) {
  using namespace test::digests;
  const bool all = argc == 2 && std::string_view{argv[1]} == "--all";
  if (argc > 1 && !all) {
    std::cerr << "usage: " << argv[0] << " [--all]\n";
    return 2;
  }
  const auto under = all ? all_conditions() : usual_conditions();
  std::size_t compared = 0;
  std::size_t wrong = 0;
  for (const auto& found : {compare_writes(under), compare_groups(under)}) {
    for (const auto& line : found.mismatches) std::cout << line << '\n';
    compared += found.compared;
    wrong += found.mismatches.size();
  }
  std::cout << wrong << " of " << compared << " digests differ, under " << under.size()
            << " conditions\n";
  return wrong == 0 ? 0 : 1;
}
