#include "distances/nearest.h"

#include <algorithm>
#include <cmath>

#include "common/vector.h"

namespace pcl_ga {
namespace {

constexpr int kTileBytes = 24 << 10;  // of gallery rows: they stay in the first-level cache
constexpr float kTiny = 1e-15f;       // makes 0 / 0 zero, and its square is still a normal float

template <Distance kind>
ALWAYS_INLINE float distance(const float* a, const float* b, int length) {
  FloatLanes sum{};
  for (int i = 0; i < length; i += kRowMultiple) {
    const auto a1 = load<FloatLanes>(a + i), a2 = load<FloatLanes>(a + i + kLanes);
    const auto b1 = load<FloatLanes>(b + i), b2 = load<FloatLanes>(b + i + kLanes);
    const FloatLanes gap1 = a1 - b1, gap2 = a2 - b2;
    if constexpr (kind == Distance::kChiSquared) {
      // Two fractions over one denominator: division is the slow step.
      const FloatLanes sum1 = a1 + b1 + kTiny, sum2 = a2 + b2 + kTiny;
      sum += (gap1 * gap1 * sum2 + gap2 * gap2 * sum1) / (sum1 * sum2);
    } else if constexpr (kind == Distance::kManhattan) {
      sum += FloatLanes(IntLanes(gap1) & INT32_MAX) + FloatLanes(IntLanes(gap2) & INT32_MAX);
    } else {
      sum += gap1 * gap1 + gap2 * gap2;
    }
  }
  return ((sum[0] + sum[4]) + (sum[2] + sum[6])) + ((sum[1] + sum[5]) + (sum[3] + sum[7]));
}

VECTORISED void update_nearest(Distance kind, const float* query, const float* gallery,
                               const int* labels, int begin, int end, int length, float* distances,
                               int* rows) {
  for (int row = begin; row < end; ++row) {
    const float* view = gallery + int64_t(row) * length;
    const float found = kind == Distance::kChiSquared
                            ? distance<Distance::kChiSquared>(query, view, length) / 2
                        : kind == Distance::kManhattan
                            ? distance<Distance::kManhattan>(query, view, length)
                            : std::sqrt(distance<Distance::kEuclidean>(query, view, length));
    if (found < distances[labels[row]]) distances[labels[row]] = found, rows[labels[row]] = row;
  }
}

}  // namespace

void nearest_per_object(Distance kind, const float* queries, int query_count, const float* gallery,
                        const int* labels, int gallery_count, int length, int object_count,
                        float* distances, int* rows) {
  std::fill_n(distances, int64_t(query_count) * object_count, INFINITY);
  std::fill_n(rows, int64_t(query_count) * object_count, -1);
  const int tile = std::max<int>(kTileBytes / (length * sizeof(float)), 4);
  for (int begin = 0; begin < gallery_count; begin += tile)
    for (int64_t query = 0; query < query_count; ++query)
      update_nearest(kind, queries + query * length, gallery, labels, begin,
                     std::min(begin + tile, gallery_count), length,
                     distances + query * object_count, rows + query * object_count);
}

}  // namespace pcl_ga
