// Keypoints paired with the surface around them: the geometry that all histograms share.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/grid.h"
#include "histograms/measures.h"

namespace pcl_ga {

struct MeasureInfo {
  std::string name;
  bool needs_normals, needs_color;
  bool exact;  // binned straight from a point's colour, so never soft
  bool joint;  // has bins × bins cells
};
const std::vector<MeasureInfo>& measures();

// A measure's value from 0 to 1, as round(65536 * value) - 1.
using Code = uint16_t;
constexpr Code kMissing = 65535;
// Codes are made in whole vectors, so their arrays need this much room past the end.
constexpr int kCodeLanes = 16;

// Three values and padding, which load as one.
using Quad = float __attribute__((vector_size(16)));
using IntQuad = int32_t __attribute__((vector_size(16)));

inline __attribute__((always_inline)) std::array<Quad, 4> transposed(Quad a, Quad b, Quad c,
                                                                     Quad d) {
  constexpr IntQuad low{0, 4, 1, 5}, high{2, 6, 3, 7}, front{0, 1, 4, 5}, back{2, 3, 6, 7};
  const Quad low_ab = __builtin_shuffle(a, b, low), low_cd = __builtin_shuffle(c, d, low);
  const Quad high_ab = __builtin_shuffle(a, b, high), high_cd = __builtin_shuffle(c, d, high);
  return {__builtin_shuffle(low_ab, low_cd, front), __builtin_shuffle(low_ab, low_cd, back),
          __builtin_shuffle(high_ab, high_cd, front), __builtin_shuffle(high_ab, high_cd, back)};
}

// Rows of three. Normals and colours may be null.
struct PointArrays {
  const float* positions;
  const float* normals;
  const uint8_t* colors;
  int count;
};

class Pairs {
 public:
  // Shell s of a keypoint holds the points with edges[s] <= distance < edges[s + 1].
  Pairs(PointArrays surface, PointArrays keypoints, const std::vector<double>& edges,
        int64_t max_pairs)
      : Pairs(surface, keypoints, edges, max_pairs,
              Grid(surface.positions, surface.count, edges.back())) {}

  int keypoint_count() const { return keypoints_.positions.size(); }
  int64_t bytes() const;

  // The number of the first pair in a shell. Shells, then keypoints, follow one another.
  int start(int keypoint, int shell) const { return starts_[keypoint * shell_count_ + shell]; }
  const int* neighbours() const { return neighbours_.data(); }

  // Keeps a measure's value for every pair, after which a histogram of it costs only binning.
  void remember(int measure);
  const Code* remembered(int measure) const;

  // The bin of each surface point under an exact measure.
  std::vector<uint16_t> bins_of_points(int measure, int bins) const;

  // Computes measures over a run of one keypoint's pairs, and shares the work between them.
  class Reader {
   public:
    explicit Reader(const Pairs& pairs) : pairs_(pairs) {}
    void select(int keypoint, int begin, int end);
    void encode(int measure, int begin, int end, Code* codes);  // within the selected run

   private:
    const Pairs& pairs_;
    int keypoint_ = 0, begin_ = 0, count_ = 0, stride_ = 0;
    bool has_shape_ = false, has_light_ = false;
    std::vector<float> columns_;
  };

 private:
  struct Points {
    Points(PointArrays arrays, const std::vector<int>& order);
    std::vector<Quad> positions, normals, lights;
    std::vector<uint32_t> packed_colors;
  };

  Pairs(PointArrays surface, PointArrays keypoints, const std::vector<double>& edges,
        int64_t max_pairs, const Grid& grid);

  int shell_count_;
  Points surface_, keypoints_;
  Light mean_light_{};
  std::vector<int> starts_, neighbours_;
  std::map<int, std::vector<Code>> remembered_;
};

}  // namespace pcl_ga
