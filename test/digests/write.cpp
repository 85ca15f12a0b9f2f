// Prints the digest table, from the reference alone.
#include <iostream>

#include "digests/table.hpp"

int main() { std::cout << test::digests::reference_table(); }
