// The two slow steps of reading a cloud file. Both trust nothing in their input.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pcl_ga {

// How far past `size` lzf_decompress may write, so that it can copy in whole blocks.
constexpr size_t kLzfSlack = 32;

// False unless `packed` is a valid LZF stream of exactly `size` bytes.
bool lzf_decompress(const uint8_t* packed, size_t packed_size, uint8_t* out, size_t size);

struct Parsed {
  size_t rows;  // how many were read
  size_t end;   // where the first line that was not read starts, or the size of the text
};

// Reads up to `rows` lines of `columns` numbers each. Skips blank lines and # comments.
Parsed parse_rows(const char* text, size_t size, size_t rows, size_t columns, double* out);

}  // namespace pcl_ga
