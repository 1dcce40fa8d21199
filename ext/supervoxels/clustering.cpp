#include "supervoxels/supervoxels.h"

#include <pcl/segmentation/supervoxel_clustering.h>

#include "common/pcl_arrays.h"

namespace pcl_ga {

void supervoxels(const float* points, const uint8_t* colors, int count, float leaf, float seed_size,
                 int refinements, int* labels) {
  using Point = pcl::PointXYZRGBA;
  pcl::SupervoxelClustering<Point> clustering(leaf, seed_size);
  clustering.setUseSingleCameraTransform(false);  // it takes z for depth
  clustering.setInputCloud(to_pcl<Point>(points, count, colors));
  std::map<uint32_t, pcl::Supervoxel<Point>::Ptr> clusters;
  clustering.extract(clusters);
  if (!clusters.empty()) clustering.refineSupervoxels(refinements, clusters);
  const auto labelled = clustering.getLabeledCloud();
  for (const auto& point : *labelled) *labels++ = point.label;
}

}  // namespace pcl_ga
