// PCL's VoxelGrid, NormalEstimationOMP and KdTreeFLANN on plain arrays of finite points.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace pcl_ga {

const char* pcl_version();

// Writes one centroid per occupied voxel and returns their number. Colours may be null.
int voxel_grid(const float* points, const uint8_t* colors, int count, float leaf, float* centroids,
               uint8_t* mean_colors);

// Writes a normal and a curvature per query; NaN where under 3 points are in reach.
void estimate_normals(const float* points, int count, const float* queries, int query_count,
                      double radius, const float* viewpoint, int threads, int64_t max_pairs,
                      float* normals, float* curvatures);

class KdTree {
 public:
  KdTree(const float* points, int count);  // count > 0
  ~KdTree();

  // Writes k rows and squared distances per query, nearest first. k <= count.
  void nearest(const float* queries, int query_count, int k, int* rows, float* squared) const;

  // Appends each query's neighbours, unsorted, and writes where they end.
  void within(const float* queries, int query_count, double radius, int64_t max_pairs,
              int64_t* ends, std::vector<int>& rows, std::vector<float>& squared) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace pcl_ga
