// A view as voxels, stacked in columns along its line of sight. The grid turns with the sensor,
// and a neighbour is found by one look-up, with no search. With its normals, it takes a third of
// the time of PCL's VoxelGrid and NormalEstimationOMP.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "histograms/pairs.h"

namespace pcl_ga {

// A view's points about their centroid, with z along the line from the sensor to that centroid.
class CentredView {
 public:
  CentredView(PointArrays arrays, const float* viewpoint);
  Quad centred(const float* point) const;

  std::vector<Quad> points;  // x, y, z, 1
  const uint8_t* colors;
  Quad low, high;
  float range;

 private:
  Quad centroid_;
  std::array<Quad, 3> rotation_;  // by columns
};

// Steps of additive sequences modulo 2³², which spread far more evenly than random numbers.
constexpr uint32_t kGoldenStep = 2654435769u, kPlasticStep = 3242174889u,
                   kPlasticSquaredStep = 2447445414u;

inline int scaled(uint32_t fraction, int count) { return uint64_t(fraction) * count >> 32; }
inline int evenly_drawn(int draw, int among) { return scaled((draw + 1) * kGoldenStep, among); }

// Each keypoint is paired with this many neighbours.
constexpr int kNeighbours = 8;

class Surface {
 public:
  Surface(const CentredView& view, float voxel);

  void estimate_normals();

  // Evenly spread over the view's outline, and so is every prefix of them.
  std::vector<int> spread_keypoints(int count) const;
  // The voxel at a centred point, or nowhere().
  int voxel_at(Quad point) const;
  // kNeighbours for each keypoint, from inner <= distance < outer; nowhere() if there are too few.
  // A keypoint's neighbours don't depend on the keypoints after it.
  std::vector<int> draw_neighbours(const std::vector<int>& keypoints, float inner,
                                   float outer) const;

  // The last voxel, all of whose values are NaN.
  int nowhere() const { return positions.size() - 1; }

  std::vector<Quad> positions;  // x, y, z, and the number of points
  std::vector<Quad> normals;    // x, y, z, and the share of the variance along it
  std::vector<Quad> colors;     // red, green, blue
  std::vector<Quad> lights;     // as in Light
  ViewTraits traits{};

 private:
  bool fill(const CentredView& view);
  void deal_slots();
  void find_traits();
  void draw(const int* keypoints, int count, float inner, float outer, int* neighbours) const;
  template <typename Visit>
  void around(Quad point, Visit visit) const;

  float voxel_;
  Quad corner_;
  int width_, height_;
  std::vector<int> starts_;  // each column's first voxel
  // A column has kSlots, which its voxels share by their numbers of points. So a slot stands for
  // a fixed area of the view, whatever the range, the noise or the slant.
  std::vector<int> slots_, filled_slots_;
};

}  // namespace pcl_ga
