// Compiled here from PCL's headers: libpcl_filters would add its load time to every command.
#define PCL_NO_PRECOMPILE
#include <pcl/filters/voxel_grid.h>

#include <cmath>

#include "common/pcl_arrays.h"
#include "geometry/geometry.h"

namespace pcl_ga {
namespace {

using Point = pcl::PointXYZRGBA;
using Points = pcl::PointCloud<Point>;

constexpr double kMaxCells = 1 << 30;

// VoxelGrid returns its input when the bounding box has 2³¹ cells. Its cells are anchored at the
// origin and ordered by z, y and x, so halves cut in that order add up to the same result.
void filter_in_parts(const Points::Ptr& cloud, float leaf, Points& centroids) {
  const float per_metre = 1 / leaf;
  Eigen::Array4f low = cloud->front().getArray4fMap(), high = low;
  for (const Point& point : *cloud)
    low = low.min(point.getArray4fMap()), high = high.max(point.getArray4fMap());
  const Eigen::Array3d first = (low * per_metre).floor().head<3>().cast<double>();
  const Eigen::Array3d last = (high * per_metre).floor().head<3>().cast<double>();

  if ((last - first + 2).prod() < kMaxCells) {
    pcl::VoxelGrid<Point> grid;
    grid.setLeafSize(leaf, leaf, leaf);
    grid.setInputCloud(cloud);
    Points part;
    grid.filter(part);
    centroids += part;
    return;
  }
  const int axis = last[2] > first[2] ? 2 : last[1] > first[1] ? 1 : 0;
  const double middle = (first[axis] + last[axis]) / 2;
  const Points::Ptr halves[] = {pcl::make_shared<Points>(), pcl::make_shared<Points>()};
  for (const Point& point : *cloud)
    halves[std::floor(point.data[axis] * per_metre) > middle]->push_back(point);
  Points().swap(*cloud);
  for (const auto& half : halves) filter_in_parts(half, leaf, centroids);
}

}  // namespace

int voxel_grid(const float* points, const uint8_t* colors, int count, float leaf, float* centroids,
               uint8_t* mean_colors) {
  Points filtered;
  filter_in_parts(to_pcl<Point>(points, count, colors), leaf, filtered);
  for (const Point& point : filtered) {
    centroids = std::copy_n(point.data, 3, centroids);
    if (colors) *mean_colors++ = point.r, *mean_colors++ = point.g, *mean_colors++ = point.b;
  }
  return filtered.size();
}

}  // namespace pcl_ga
