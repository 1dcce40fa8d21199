// Counts pairs into histograms, and pools them over the keypoints.
#pragma once

#include <vector>

#include "histograms/pairs.h"

namespace pcl_ga {

enum class Output {
  kAllPairs,          // one histogram of all keypoints' pairs together
  kMeanAndDeviation,  // of each bin over the keypoints: all means, then all deviations
  kRows,              // one histogram per keypoint
};

struct Histogram {
  int measure;
  int bins;
  std::vector<int> shells;  // ring r covers the shells from shells[r] to before shells[r + 1]
  bool soft;
  bool rings_together;  // the rings sum to 1 together, not each alone
  Output output;
};

// The number of values that count() writes for a histogram.
int64_t output_length(const Histogram& histogram, int keypoint_count);

// Writes each histogram's output, one after the other.
void count(const Pairs& pairs, const std::vector<Histogram>& histograms, float* out);

}  // namespace pcl_ga
