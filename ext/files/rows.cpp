#include <algorithm>
#include <charconv>
#include <limits>

#include "files/files.h"

namespace pcl_ga {
namespace {

// Control characters count as spaces: some writers pad their files with zeros.
bool ends_a_word(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

const char* skip_spaces(const char* at, const char* end) {
  while (at < end && *at != '\n' && ends_a_word(*at)) ++at;
  return at;
}

// Returns the end of the number, or null if the word is not one.
const char* parse_number(const char* at, const char* end, double& value) {
  if (end - at > 1 && at[0] == '+' && at[1] != '-') ++at;
  auto [stop, error] = std::from_chars(at, end, value);
  if (error == std::errc::invalid_argument) return nullptr;
  if (error == std::errc::result_out_of_range) {
    const bool is_tiny = std::find(at + 1, stop, '-') != stop;
    value = (*at == '-' ? -1 : 1) * (is_tiny ? 0 : std::numeric_limits<double>::infinity());
  }
  if (stop < end && *stop == '#') {  // 1.#QNAN and 1.#INF, from Windows
    value = std::numeric_limits<double>::quiet_NaN();
    stop = std::find_if(stop, end, ends_a_word);
  }
  return stop == end || ends_a_word(*stop) ? stop : nullptr;
}

// Returns the end of the line, or null unless it is `columns` numbers.
const char* parse_row(const char* at, const char* end, size_t columns, double* out) {
  for (size_t column = 0; column < columns; ++column) {
    if (!(at = parse_number(at, end, out[column]))) return nullptr;
    at = skip_spaces(at, end);
  }
  return at == end || *at == '\n' ? at : nullptr;
}

}  // namespace

Parsed parse_rows(const char* text, size_t size, size_t rows, size_t columns, double* out) {
  const char *at = text, *const end = text + size;
  size_t row = 0;
  while ((at = std::find_if_not(at, end, ends_a_word)) < end) {
    if (*at == '#') {
      at = std::find(at, end, '\n');
      continue;
    }
    const char* line_end = row < rows ? parse_row(at, end, columns, out + row * columns) : nullptr;
    if (!line_end) break;
    at = line_end, ++row;
  }
  return {row, size_t(at - text)};
}

}  // namespace pcl_ga
