// Eight vectors at once.
#pragma once

#include "pose/pose.h"

namespace pcl_ga {

template <typename Function>
ALWAYS_INLINE FloatLanes each(Function of_lane) {
  return FloatLanes{of_lane(0), of_lane(1), of_lane(2), of_lane(3),
                    of_lane(4), of_lane(5), of_lane(6), of_lane(7)};
}

ALWAYS_INLINE FloatLanes root(FloatLanes values) {
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = std::sqrt(values[lane]);
  return values;
}

ALWAYS_INLINE FloatLanes where(IntLanes mask, FloatLanes values) { return mask ? values : FloatLanes{}; }
ALWAYS_INLINE FloatLanes size_of(FloatLanes values) { return values < 0 ? -values : values; }
ALWAYS_INLINE FloatLanes square(FloatLanes values) { return values * values; }
ALWAYS_INLINE float sum(FloatLanes v) { return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])); }
ALWAYS_INLINE bool any(IntLanes m) { return ((m[0] | m[4]) | (m[2] | m[6])) | ((m[1] | m[5]) | (m[3] | m[7])); }

// Within 0.004 of the natural logarithm.
ALWAYS_INLINE FloatLanes logarithm(FloatLanes values) {
  const IntLanes bits = load<IntLanes>(&values), fraction = (bits & 0x7fffff) | 0x3f800000;
  const FloatLanes m = load<FloatLanes>(&fraction);
  return 0.693147f * (__builtin_convertvector((bits >> 23) - 128, FloatLanes) +
                      (2.024666f - 0.344848f * m) * m - 0.674878f);
}

struct Vec3s {
  FloatLanes x, y, z;
  ALWAYS_INLINE Vec3 operator[](int lane) const { return {x[lane], y[lane], z[lane]}; }
};

ALWAYS_INLINE Vec3s spread(Vec3 v) { return {v.x + FloatLanes{}, v.y + FloatLanes{}, v.z + FloatLanes{}}; }
ALWAYS_INLINE Vec3s operator+(const Vec3s& a, const Vec3s& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
ALWAYS_INLINE Vec3s operator-(const Vec3s& a, const Vec3s& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
ALWAYS_INLINE Vec3s operator*(FloatLanes k, const Vec3s& a) { return {k * a.x, k * a.y, k * a.z}; }
ALWAYS_INLINE FloatLanes dot(const Vec3s& a, const Vec3s& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
ALWAYS_INLINE Vec3s unit(const Vec3s& a) { return 1 / root(dot(a, a) + 1e-20f) * a; }
ALWAYS_INLINE Vec3s cross(const Vec3s& a, const Vec3s& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
ALWAYS_INLINE Vec3s choose(IntLanes mask, const Vec3s& a, const Vec3s& b) {
  return {mask ? a.x : b.x, mask ? a.y : b.y, mask ? a.z : b.z};
}
ALWAYS_INLINE Vec3s turned(const Rigid& pose, const Vec3s& v) {
  return {dot(spread(pose.rows[0]), v), dot(spread(pose.rows[1]), v), dot(spread(pose.rows[2]), v)};
}

// One part of the surfels in those rows.
ALWAYS_INLINE Vec3s gather(const Surfel* surfels, IntLanes rows, Vec3 Surfel::*part) {
  using Four = float __attribute__((vector_size(16)));
  // Each load takes four floats, so that of the last part starts one early.
  const int early = part == &Surfel::color;
  auto pair = [&](int lane) {
    auto four = [&](int row) { return load<Four>(&(surfels[row].*part).x - early); };
    return __builtin_shufflevector(four(rows[lane]), four(rows[lane + 4]), 0, 1, 2, 3, 4, 5, 6, 7);
  };
  const FloatLanes a = pair(0), b = pair(1), c = pair(2), d = pair(3);
  const FloatLanes ab = __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13);
  const FloatLanes cd = __builtin_shufflevector(c, d, 0, 8, 1, 9, 4, 12, 5, 13);
  const FloatLanes late_ab = __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
  const FloatLanes late_cd = __builtin_shufflevector(c, d, 2, 10, 3, 11, 6, 14, 7, 15);
  const FloatLanes columns[4] = {__builtin_shufflevector(ab, cd, 0, 1, 8, 9, 4, 5, 12, 13),
                                 __builtin_shufflevector(ab, cd, 2, 3, 10, 11, 6, 7, 14, 15),
                                 __builtin_shufflevector(late_ab, late_cd, 0, 1, 8, 9, 4, 5, 12, 13),
                                 __builtin_shufflevector(late_ab, late_cd, 2, 3, 10, 11, 6, 7, 14, 15)};
  return {columns[early], columns[early + 1], columns[early + 2]};
}

}  // namespace pcl_ga
