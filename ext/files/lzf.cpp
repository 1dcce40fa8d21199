#include <cstring>

#include "files/files.h"

namespace pcl_ga {
namespace {

constexpr size_t kLongestLiteral = 32, kBlock = 16;
static_assert(kLongestLiteral <= kLzfSlack && kBlock <= kLzfSlack);

void repeat(uint8_t* out, size_t distance, size_t length) {
  const uint8_t* from = out - distance;
  if (distance >= kBlock || (distance >= length && length <= kBlock)) {
    for (size_t done = 0; done < length; done += kBlock)
      std::memmove(out + done, from + done, kBlock);
  } else if (distance >= sizeof(float)) {  // a run of equal values
    for (size_t done = 0; done < length; done += sizeof(float))
      std::memcpy(out + done, from + done, sizeof(float));
  } else {
    for (size_t done = 0; done < length; ++done) out[done] = from[done];
  }
}

}  // namespace

// Each step starts with a byte whose top three bits are 0 for literal bytes, and otherwise the
// length of a repeat of earlier output (7: the next byte adds to it).
bool lzf_decompress(const uint8_t* in, size_t packed_size, uint8_t* out, size_t size) {
  const uint8_t* const in_end = in + packed_size;
  size_t written = 0;
  while (in < in_end) {
    const size_t low_bits = *in & 31;
    size_t length = *in++ >> 5;
    const size_t left = in_end - in;
    if (length == 0) {
      length = low_bits + 1;
      if (length > left || length > size - written) return false;
      if (left >= kLongestLiteral) std::memcpy(out + written, in, kLongestLiteral);
      else std::memcpy(out + written, in, length);
      in += length;
    } else {
      if (left < (length == 7 ? 2 : 1)) return false;
      if (length == 7) length += *in++;
      length += 2;
      const size_t distance = (low_bits << 8 | *in++) + 1;
      if (distance > written || length > size - written) return false;
      repeat(out + written, distance, length);
    }
    written += length;
  }
  return written == size;
}

}  // namespace pcl_ga
