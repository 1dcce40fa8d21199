// Matches outlines against maps of oriented edges, after LINE-2D (Hinterstoisser et al., 2012).
#include <algorithm>
#include <cstring>

#include "pose/pose.h"

namespace pcl_ga {

VECTORISED void orient_edges(const float* tensors, const float* weights, int count, float full,
                             int strongest, uint8_t* __restrict layers) {
  float cosines[kOrientations], sines[kOrientations];
  for (int i = 0; i < kOrientations; ++i) {
    cosines[i] = std::cos(i * 2 * M_PI / kOrientations), sines[i] = std::sin(i * 2 * M_PI / kOrientations);
  }
  const float *xx = tensors, *xy = xx + count, *yy = xy + count;
  for (int one = 0; one < kOrientations / 2; ++one) {  // each with the one at right angles to it
    uint8_t *first = layers + size_t(one) * count, *second = first + size_t(kOrientations / 2) * count;
#pragma omp simd
    for (int i = 0; i < count; ++i) {
      const float mean = std::abs(xx[i] + yy[i]) / 2;
      const float lead = (xx[i] - yy[i]) / 2 * cosines[one] + xy[i] * sines[one];
      const float across = std::sqrt(std::abs(mean + lead)), along = std::sqrt(std::abs(mean - lead));
      const float scale = strongest * weights[i] / std::max(0.6f * std::sqrt(2 * mean), full);
      first[i] = std::clamp(int((across - 1.5f * along) * scale + 0.5f), 0, strongest);
      second[i] = std::clamp(int((along - 1.5f * across) * scale + 0.5f), 0, strongest);
    }
  }
}

VECTORISED void match_templates(const uint8_t* maps, const int* offsets, int templates, int points,
                                int count, int least, uint8_t* __restrict best,
                                uint8_t* __restrict winners) {
  using Bytes = uint8_t __attribute__((vector_size(32)));
  using Words = uint64_t __attribute__((vector_size(32)));
  constexpr int kVectors = kTemplateRun / sizeof(Bytes), kBetweenChecks = 6;
  const int strongest = 255 / points;
  for (int first = 0; first < count; first += kTemplateRun) {
    Bytes most[kVectors] = {}, whose[kVectors] = {};
    for (int one = 0; one < templates; ++one) {
      Bytes sums[kVectors] = {};
      // Most places fall so far behind within a few points that the rest can't make up for it.
      bool is_hopeless = false;
      for (int done = 0; done < points && !is_hopeless;) {
        for (const int end = std::min(done + kBetweenChecks, points); done < end; ++done) {
          const uint8_t* at = maps + first + offsets[one * points + done];
          for (int i = 0; i < kVectors; ++i) sums[i] += load<Bytes>(at + i * sizeof(Bytes));
        }
        Bytes top = {};
        for (int i = 0; i < kVectors; ++i) top = sums[i] > top ? sums[i] : top;
        const Words keep_up = Words(top >= uint8_t(std::max(least - strongest * (points - done), 0)));
        is_hopeless = !(keep_up[0] | keep_up[1] | keep_up[2] | keep_up[3]);
      }
      for (int i = 0; i < kVectors && !is_hopeless; ++i) {
        const auto wins = (sums[i] > most[i]) & (sums[i] >= uint8_t(least));
        whose[i] = wins ? Bytes{} + uint8_t(one) : whose[i], most[i] = wins ? sums[i] : most[i];
      }
    }
    std::memcpy(best + first, most, kTemplateRun), std::memcpy(winners + first, whose, kTemplateRun);
  }
}

}  // namespace pcl_ga
