// Fits a model by its outline, its depth and its print, reading only the pixels that it needs.
#pragma once

#include "pose/pose.h"

namespace pcl_ga {

// Colour statistics are two histograms of so many bins: of an object, and of its surroundings.
constexpr int kColorBins = 16 * 16 * 16;

// The fields of these two are explained in pcl_ga/pose/outline.py.
struct Pass {
  float reach;
  int segment;
};

struct Sighting {
  float inliers, clashing, violating, occluded, missing, outside, misfit, contrast;
};

// A point of the outline, in the model's frame.
struct RimPoint {
  Vec3 point, outward;
  float inside, outside;  // metres for which the model goes on, and for which it stays away
};

// What one drawing shows of a model. It serves for poses that see it from about the same side.
class Silhouette {
 public:
  // Keeps the pointer to what the `window` saw of the model at that pose.
  Silhouette(Surface model, const double* pose, const float* drawn, Pinhole window);

  // Moves the pose in place, and writes its information as `align` does.
  void fit(Frame frame, Tolerance tolerance, const float* colors, float outline_weight,
           const std::vector<Pass>& passes, double* pose, double* information) const;

  // Fills the zeroed `colors`. `known` may be the same.
  Sighting observe(Frame frame, Tolerance tolerance, const double* pose, const float* known,
                   float* colors) const;

  // Marks where the frame may show the model, in a window of it that starts at that pixel.
  void mark(Frame frame, Tolerance tolerance, const double* pose, int left, int top, int width,
            int height, uint8_t* shown) const;

  float facing;  // the share of the model's surface that the drawing shows

 private:
  void trace_rim();

  const float* drawn_;
  Pinhole window_;
  Rigid pose_;
  float spacing_, arm_;
  Vec3 centre_ = {};
  std::vector<Surfel> surfels_;
  std::vector<RimPoint> rim_;
};

}  // namespace pcl_ga
