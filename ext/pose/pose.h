// The loops that find and check poses, on plain arrays. Lengths are metres. A pose is 16 doubles,
// row by row, from a model's frame to the camera's. No result depends on the number of threads.
#pragma once

#include <cstdint>
#include <vector>

#include "pose/rigid.h"

namespace pcl_ga {

// A small piece of surface. Colours run from 0 to 255.
struct Surfel {
  Vec3 point, normal, color;
};

// Surfels about `spacing` apart. A model's are shuffled, so that its first few stand for all.
struct Surface {
  const Surfel* surfels;
  int count;
  float spacing;
};

struct Pinhole {
  float fx, fy, cx, cy;
  int width, height;
};

// A surfel for each pixel, in the camera's frame; all zeros where there is no reading.
struct DepthImage {
  const Surfel* pixels;
  Pinhole camera;
};

// How far a right model may lie off the measured surface: base + growth · depth².
struct Tolerance {
  float base, growth;
  float at(float depth) const { return base + growth * depth * depth; }
};

// Fills a zeroed image with the mean of each pixel's nearest points, and their normals. Writes each
// point's pixel, or -1 if it is out of sight. `colors` may be null. Returns the noise of 1 / depth.
float project(const float* points, const uint8_t* colors, int count, const double* to_camera,
              Pinhole camera, int threads, Surfel* pixels, int* pixel_of_point);

// Merges the surfels that are within `spacing` and face alike, and counts each one's members.
void thin(const Surfel* surfels, int count, float spacing, std::vector<Surfel>& merged,
          std::vector<int>& members);

// A model's pairs of surfels, by their distance and three angles (Drost et al., 2010).
class PairTable {
 public:
  static constexpr int kMaxSurfels = 2048;

  PairTable(Surface model, float diameter, int max_pairs_per_key);

  // `scene` is sorted by x.
  // Each reference's pairs with the scene vote for where on the model it lies. Writes the `peaks`
  // best poses of each. A like colour multiplies votes by up to 1 + `color_gain`.
  void vote(Surface scene, const Surfel* references, int reference_count, int peaks,
            float color_gain, int threads, double* poses) const;

 private:
  std::vector<Surfel> surfels_;
  float step_, reach_;
  std::vector<int> starts_;        // of each key's entries
  std::vector<uint16_t> entries_;  // a pair's first surfel, and its turn about that one's normal
};

struct Schedule {
  int points, steps;
  float first_reach, last_reach;  // the gap at which a pair of points loses its weight
  float shade_weight;             // tolerances of height that cost one deviation of brightness
  float color_gain;               // a like colour multiplies the score by up to 1 + this
};

// Point-to-plane ICP of the surfels that face the camera; moves the poses in place. Writes a rough
// score for each, and the 6 × 6 information of a small turn about the camera and a shift.
void align(Surface model, DepthImage image, Tolerance tolerance, Schedule schedule, int count,
           int threads, double* poses, float* scores, double* information);

// The rows of the `keep` best poses of each group that move the model over `gap` from each other.
std::vector<int> choose_best(Surface model, const double* poses, const float* scores,
                             const int* groups, int count, int keep, float gap);

// What the image says of a pose. pcl_ga/pose/evidence.py explains each field.
struct Evidence {
  float agreeing, clashing, pierced, hidden, blank, outside;
  float outline, continued, seamless;
  float misfit, tilt, relief;
  float pattern, contrast, scene_contrast, tint_gap, hue_gap, saturation, saturation_gap;
  float log_exposure;
};

// Draws the model at each pose and compares. `explained` gets each one's pixels. `seen_from` is the
// direction of the one view that the model consists of, or zero.
void verify(Surface model, Vec3 seen_from, DepthImage image, Tolerance tolerance, const double* poses, int count,
            int threads, Evidence* evidence, std::vector<int>* explained);

}  // namespace pcl_ga
