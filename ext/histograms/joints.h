// Joint histograms of two measures, over a sample of a view's pairs or pixels.
#pragma once

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "histograms/picture.h"
#include "histograms/surface.h"

namespace pcl_ga {

const std::vector<SampledMeasureInfo>& sampled_measures();

// One side of a joint histogram.
struct Axis {
  Axis() = default;
  // `positions` holds each level's place among the bins, from 0 to bins - 1.
  Axis(int measure, int bins, const float* positions);

  int measure = 0, bins = 1;
  std::array<uint16_t, 256> sixteenths{};  // of a bin
};

struct Joint {
  Axis first, second;
  float voxel, inner, outer;
  int pairs;
  bool by_keypoint;  // counts each keypoint's mean values, not each pair's

  bool over_pixels;  // then only `pairs` counts of the above, as their number

  int cells() const { return first.bins * second.bins; }
  std::tuple<float, float, float> sample() const { return {over_pixels ? 0 : voxel, inner, outer}; }
};

// The measures of one view's sampled pairs. Each is taken once, so later calls may only count.
class SampledPairs {
 public:
  // Writes each histogram, one after the other. Every call must bring the same view.
  void count(PointArrays view, const float* viewpoint, PictureArrays picture,
             const std::vector<Joint>& joints, float* out);

 private:
  std::map<std::tuple<float, float, float>, std::vector<std::vector<Level>>> levels_;
  std::map<int, std::vector<Level>> pixel_levels_;
};

// Writes a histogram for each keypoint, of pairs drawn around it.
void count_around(PointArrays view, const float* viewpoint, PointArrays keypoints,
                  const Joint& joint, float* out);

}  // namespace pcl_ga
