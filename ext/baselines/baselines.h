// PCL's 13 descriptors on plain arrays of finite values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pcl_ga {

struct Points {
  int count;
  const float* xyz;
  const uint8_t* colors;  // or null
  const float* normals;   // rows of x, y, z and curvature; or null
};

// The descriptor's rows, end to end; NaN where PCL could not describe a keypoint. The surface has
// two points or more, and a local descriptor needs a keypoint. Throws std::overflow_error, before
// doing the work, if PCL would visit over `max_pairs` pairs of points.
std::vector<float> describe(const std::string& name, const Points& surface, const Points& keypoints,
                            double radius, double max_pairs);

// ESF's one row, or nothing if the points span too few triangles.
std::vector<float> describe_esf(const Points& surface);

}  // namespace pcl_ga
