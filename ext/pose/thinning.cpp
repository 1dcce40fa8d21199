// Even samples of a surface. Voxels would merge the two sides of a thin wall, or of an edge.
#include <algorithm>

#include "pose/pose.h"

namespace pcl_ga {
namespace {

constexpr float kAlike = 0.75f;  // the cosine between normals that merge: edges keep both faces

ALWAYS_INLINE uint32_t hash_of(int64_t x, int64_t y, int64_t z) {
  return uint32_t(x * 73856093 + y * 19349663 + z * 83492791);
}

}  // namespace

VECTORISED void thin(const Surfel* surfels, int count, float spacing, std::vector<Surfel>& merged,
                     std::vector<int>& members) {
  struct Seed {
    Vec3 point, normal;
    int next;  // in the same bucket
  };
  uint32_t mask = 255;
  while (mask < uint32_t(count)) mask = 2 * mask + 1;
  std::vector<int> buckets(mask + 1, -1);
  std::vector<Seed> seeds;
  for (const Surfel* surfel = surfels; surfel < surfels + count; ++surfel) {
    // Cells are two spacings wide, so eight of them hold all that is near.
    const Vec3 cell = 0.5f / spacing * surfel->point;
    const int64_t x = std::floor(cell.x - 0.5f), y = std::floor(cell.y - 0.5f),
                  z = std::floor(cell.z - 0.5f);
    int nearest = -1;
    float least = square(spacing);
    for (int corner = 0; corner < 8; ++corner) {
      const uint32_t bucket = hash_of(x + corner % 2, y + corner / 2 % 2, z + corner / 4) & mask;
      for (int i = buckets[bucket]; i >= 0; i = seeds[i].next) {
        const Vec3 gap = seeds[i].point - surfel->point;
        const bool better = (dot(gap, gap) < least) & (dot(seeds[i].normal, surfel->normal) > kAlike);
        nearest = better ? i : nearest, least = better ? dot(gap, gap) : least;
      }
    }
    if (nearest < 0) {
      int& first =
          buckets[hash_of(std::floor(cell.x), std::floor(cell.y), std::floor(cell.z)) & mask];
      seeds.push_back({surfel->point, surfel->normal, first});
      nearest = first = merged.size();
      merged.push_back({}), members.push_back(0);
    }
    Surfel& total = merged[nearest];
    total.point += surfel->point, total.normal += surfel->normal, total.color += surfel->color;
    ++members[nearest];
  }
  for (size_t i = 0; i < merged.size(); ++i) {
    const float share = 1.f / members[i];
    merged[i] = {share * merged[i].point, unit(merged[i].normal), share * merged[i].color};
  }
}

}  // namespace pcl_ga
