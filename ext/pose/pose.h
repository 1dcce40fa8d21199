// The loops that find and check poses, on plain arrays. Lengths are metres. A pose is 16 doubles,
// row by row, from a model's frame to the camera's.
#pragma once

#include <cstdint>
#include <vector>

#include "pose/rigid.h"
#include "render/raster.h"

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

// A surfel for each pixel, in the camera's frame; all zeros where there is no reading.
struct DepthImage {
  const Surfel* pixels;
  Pinhole camera;
};

// What the camera gave, at its own resolution. `picture` may be null.
struct Frame {
  const float* depth;
  const uint8_t* picture;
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
              Pinhole camera, Surfel* pixels, int* pixel_of_point);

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
            float color_gain, double* poses) const;

 private:
  std::vector<Surfel> surfels_;
  float step_, reach_;
  std::vector<int> starts_;        // of each key's entries
  std::vector<uint16_t> entries_;  // a pair's first surfel, and its turn about that one's normal
};

// The fields of these three are explained in pcl_ga/pose/alignment.py and verification.py.
struct Schedule {
  int points, steps;
  float first_reach, last_reach, shade_weight;
};

struct Overlap {
  float inliers, clashing, violating, occluded, missing, misfit;
  float area, continued, color, pattern;
};

struct Evidence {
  float inliers, clashing, violating, occluded, missing, outside;
  float covered, area, misfit, relief;
  float seamless, steps, edges;
  float region, texture, contrast, color, tint_gap;
};

// Point-to-plane ICP of the surfels that face the camera; moves the poses in place. Writes how each
// lies on the scene, and the 6 × 6 information of a small turn about the camera and a shift.
void align(Surface model, DepthImage image, Tolerance tolerance, Schedule schedule, int count,
           double* poses, Overlap* overlaps, double* information);

// The first `keep` poses that each put the surfels over `gap` from where an earlier one does.
std::vector<int> distinct(Surface model, const double* poses, int count, int keep, float gap);

// For each orientation a layer of `count` pixels: the gradient across it less that along it, from 0
// to `strongest`. `tensors` is the layers xx, xy and yy. Gradients under `full` count less.
constexpr int kOrientations = 8;
void orient_edges(const float* tensors, const float* weights, int count, float full, int strongest,
                  uint8_t* layers);

// For each of `count` places of the flat `maps`, the greatest sum under any template, and which one
// that is; zeros where it is under `least`. A template is `points` offsets. No value of the maps
// exceeds 255 / `points`, and there are at most 256 templates.
constexpr int kTemplateRun = 128;  // `count` is a multiple of it
void match_templates(const uint8_t* maps, const int* offsets, int templates, int points, int count,
                     int least, uint8_t* best, uint8_t* winners);

// A model as the frame's camera would see it, through a window whose pixels join `stride` × `stride`
// of the frame's.
struct Drawing {
  const float* depth;
  const Vec3* normals;
  const uint8_t* albedo;
  Pinhole camera;
  int left, top, stride;
};

enum State : uint8_t { kNone, kInlier, kClashing, kViolating, kOccluded, kMissing, kOutside };

// What the frame shows at each pixel of a drawing.
struct Observation {
  State* states;
  float* depth;
  uint8_t* colors;
};

// `seen_from` is the direction, in the camera's axes, of the one view that the model consists of, or
// zero.
Evidence compare(Drawing drawing, Vec3 seen_from, Frame frame, DepthImage image, Tolerance tolerance,
                 Observation observation);

}  // namespace pcl_ga
