// PCL's SupervoxelClustering on plain arrays of finite points, seen from the origin.
#pragma once

#include <cstdint>

namespace pcl_ga {

// Writes each point's supervoxel, from 1; 0 where no supervoxel reaches.
void supervoxels(const float* points, const uint8_t* colors, int count, float leaf, float seed_size,
                 int refinements, int* labels);

}  // namespace pcl_ga
