// The digests: as committed, and as the reference computes them.
#pragma once

#include <span>
#include <string>

#include "digests/cases.hpp"

namespace test::digests {

// Eight hexadecimal digits.
std::string digest_of(std::span<const std::byte> result);

std::string committed_digest(const call& c, const shape& s);

bytes reference_result(const call& c, const shape& s, const operands& given);

// The contents of table.inc, computed afresh.
std::string reference_table();

}  // namespace test::digests
