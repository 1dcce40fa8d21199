// Eigen can't be used beside code that is compiled for AVX2.
#pragma once

#include <cmath>

#include "common/vector.h"

namespace pcl_ga {

struct Vec3 {
  float x, y, z;
};

ALWAYS_INLINE Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
ALWAYS_INLINE Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
ALWAYS_INLINE Vec3 operator*(float k, Vec3 a) { return {k * a.x, k * a.y, k * a.z}; }
ALWAYS_INLINE void operator+=(Vec3& a, Vec3 b) { a = a + b; }
ALWAYS_INLINE float square(float value) { return value * value; }
ALWAYS_INLINE float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
ALWAYS_INLINE float norm(Vec3 a) { return std::sqrt(dot(a, a)); }
ALWAYS_INLINE float sum(Vec3 a) { return a.x + a.y + a.z; }
ALWAYS_INLINE Vec3 unit(Vec3 a) { return 1 / (norm(a) + 1e-20f) * a; }
ALWAYS_INLINE Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace pcl_ga
