// From NumPy's rows to PCL's clouds, for every module that calls PCL.
#pragma once

#include <pcl/console/print.h>
#include <pcl/point_cloud.h>
#include <pcl/point_types.h>

#include <cstdint>

namespace pcl_ga {

// PCL reports trouble on the console; we check its results and raise instead.
inline const bool kPclSilenced = (pcl::console::setVerbosityLevel(pcl::console::L_ALWAYS), true);

// `points` holds finite rows of x, y and z. `colors` holds rows of red, green and blue, or is null.
template <typename Point>
typename pcl::PointCloud<Point>::Ptr to_pcl(const float* points, int count,
                                            const uint8_t* colors = nullptr) {
  auto cloud = pcl::make_shared<pcl::PointCloud<Point>>(count, 1);
  for (int row = 0; row < count; ++row) {
    Point& point = (*cloud)[row];
    point.x = points[3 * row], point.y = points[3 * row + 1], point.z = points[3 * row + 2];
    if constexpr (pcl::traits::has_color_v<Point>)
      if (colors)
        point.r = colors[3 * row], point.g = colors[3 * row + 1], point.b = colors[3 * row + 2];
  }
  return cloud;
}

}  // namespace pcl_ga
