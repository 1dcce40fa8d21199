#include <algorithm>
#include <cmath>

#include "common/vector.h"
#include "scene/scene.h"

namespace pcl_ga {

VECTORISED void margins(const float* __restrict points, int count, const float* directions,
                        const float* reach, int sides, float* __restrict margins) {
  constexpr int kTile = 256;  // points that stay in the processor's cache for all sides
  std::fill_n(margins, count, INFINITY);
  for (int first = 0; first < count; first += kTile) {
    const int size = std::min(kTile, count - first);
    float x[kTile], y[kTile];
    for (int i = 0; i < size; ++i) x[i] = points[2 * (first + i)], y[i] = points[2 * (first + i) + 1];
    for (int side = 0; side < sides; ++side) {
      const float across = directions[2 * side], up = directions[2 * side + 1], end = reach[side];
      for (int i = 0; i < size; ++i)
        margins[first + i] = std::min(margins[first + i], end - (across * x[i] + up * y[i]));
    }
  }
}

}  // namespace pcl_ga
