#include "tokens.hpp"

#include <cerrno>
#include <fstream>
#include <iterator>
#include <locale>
#include <stdexcept>
#include <system_error>

#include "hash.hpp"

namespace demo {
namespace {

std::wstring read_text(const std::string& path, const std::locale& utf8) {
  std::wifstream file;
  file.imbue(utf8);
  file.open(path);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  try {
    return {std::istreambuf_iterator<wchar_t>(file), {}};
  } catch (const std::ios_base::failure&) {
    throw std::runtime_error(path + " is not a UTF-8 text file");
  }
}

bool is_combining_accent(wchar_t c) { return c >= L'\u0300' && c <= L'\u036f'; }

}  // namespace

std::vector<std::int64_t> read_tokens(const std::string& path, std::int64_t vocabulary) {
  const std::locale utf8("C.UTF-8");
  const std::wstring text = read_text(path, utf8);
  if (text.empty()) throw std::runtime_error(path + " is empty");

  std::vector<std::int64_t> tokens;
  std::wstring word;
  for (const wchar_t c : text + L' ') {
    if (std::isalpha(c, utf8) || is_combining_accent(c)) {
      word += std::tolower(c, utf8);
    } else if (c == L'\'' || c == L'\u2018' || c == L'\u2019') {
      word += L'\'';
    } else if (!word.empty()) {
      // Hashing leaves gaps among the tokens, as a real vocabulary does for any one text.
      const auto positive = static_cast<std::int64_t>(hash(std::as_bytes(std::span(word))) >> 1);
      tokens.push_back(positive % vocabulary);
      word.clear();
    }
  }
  if (tokens.empty()) throw std::runtime_error(path + " has no words");
  return tokens;
}

}  // namespace demo
