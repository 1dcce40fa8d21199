// Matches outlines against maps of oriented edges, after LINE-2D (Hinterstoisser et al., 2012).
#include <cstring>

#include "pose/pose.h"

namespace pcl_ga {

VECTORISED void match_templates(const uint8_t* maps, const int* offsets, int templates, int points,
                                int count, uint8_t* __restrict best, uint8_t* __restrict winners) {
  using Bytes = uint8_t __attribute__((vector_size(32)));
  constexpr int kVectors = kTemplateRun / sizeof(Bytes);
  for (int first = 0; first < count; first += kTemplateRun) {
    Bytes most[kVectors] = {}, whose[kVectors] = {};
    for (int one = 0; one < templates; ++one) {
      Bytes sums[kVectors] = {};
      for (const int* at = offsets + one * points; at < offsets + (one + 1) * points; ++at) {
        for (int i = 0; i < kVectors; ++i) sums[i] += load<Bytes>(maps + first + *at + i * sizeof(Bytes));
      }
      for (int i = 0; i < kVectors; ++i) {
        whose[i] = sums[i] > most[i] ? Bytes{} + uint8_t(one) : whose[i];
        most[i] = sums[i] > most[i] ? sums[i] : most[i];
      }
    }
    std::memcpy(best + first, most, kTemplateRun), std::memcpy(winners + first, whose, kTemplateRun);
  }
}

}  // namespace pcl_ga
