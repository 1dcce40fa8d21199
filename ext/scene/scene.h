// The loops of scene segmentation that NumPy can't express, on plain arrays.
#pragma once

#include <cstdint>
#include <vector>

namespace pcl_ga {

// Writes each point's voxel, numbered in order of appearance, and returns the number of voxels.
// PCL's VoxelGrid tells no point's voxel, and on a frame takes four times as long as this with
// group_means.
int number_voxels(const float* points, int count, double leaf, int* voxels);

// Writes the mean row of each group. Rows have three values. An empty group gets NaN.
void group_means(const float* rows, const int* groups, int count, int group_count, float* means);

// Appends each pair of rows (i < j) that are nearer than `radius`.
void near_pairs(const float* points, int count, double radius, std::vector<int>& pairs);

// Average-linkage clustering: writes a representative vertex for each vertex's cluster.
// Two clusters merge, best mean first, while the affinities between them sum to more than
// size_penalty · (√(smaller size) − 1): large clusters need a long border. No edge may repeat or loop.
void agglomerate(const int* edges, const float* affinities, int edge_count, int vertex_count,
                 float size_penalty, int* clusters);

// Writes, for each vertex, the lowest vertex that is connected to it.
void connected_components(const int* edges, int edge_count, int vertex_count, int* parts);

// Writes how far each (x, y) lies within a convex outline, which has a `reach` along each of its
// (x, y) `directions`.
void margins(const float* points, int count, const float* directions, const float* reach, int sides,
             float* margins);

// Rows of three values each.
struct Surface {
  const float *points, *normals, *colors;
  int count;
};

// Writes five rows of `count` values: the fields of Contacts in core/voxels.py.
void contacts(const Surface& surface, const float* noise, float leaf, const int* edges, int count,
              float* measures);

// The gap, the height over the tangent plane and the colour difference that each cost 1.
struct Scales {
  float gap, height, color;
};

// Writes the row of the surface that continues best to each point; -1 if none is within reach.
void best_fitting(const Surface& surface, const float* points, const uint8_t* colors, int count,
                  double reach, Scales scales, int* rows);

}  // namespace pcl_ga
