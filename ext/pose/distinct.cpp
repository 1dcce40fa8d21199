#include <algorithm>
#include <array>

#include "pose/pose.h"

namespace pcl_ga {

std::vector<int> distinct(Surface model, const double* poses, int count, int keep, float gap) {
  constexpr int kSamples = 12;
  using Places = std::array<Vec3, kSamples>;
  std::vector<Places> kept;
  std::vector<int> rows;
  for (int row = 0; row < count && int(rows.size()) < keep; ++row) {
    const Rigid pose = Rigid::read(poses + 16 * row);
    Places places;
    for (int i = 0; i < kSamples; ++i) places[i] = pose(model.surfels[i % model.count].point);
    auto is_alike = [&](const Places& other) {
      float left = gap * kSamples;
      for (int i = 0; i < kSamples && left > 0; ++i) left -= norm(places[i] - other[i]);
      return left > 0;
    };
    if (std::none_of(kept.begin(), kept.end(), is_alike)) kept.push_back(places), rows.push_back(row);
  }
  return rows;
}

}  // namespace pcl_ga
