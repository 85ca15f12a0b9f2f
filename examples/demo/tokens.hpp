#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace demo {

// One token in [0, vocabulary) for each word of a UTF-8 file. A word is a run of letters and
// apostrophes, and case is ignored. Throws if the file cannot be read or has no words.
std::vector<std::int64_t> read_tokens(const std::string& path, std::int64_t vocabulary);

}  // namespace demo
