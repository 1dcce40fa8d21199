// Rigid motions.
#pragma once

#include <cmath>

#include "common/vec3.h"

namespace pcl_ga {

struct Rigid {
  Vec3 rows[3], shift;

  static ALWAYS_INLINE Rigid read(const double* m) {
    auto three = [&](int at, int by) {
      return Vec3{float(m[at]), float(m[at + by]), float(m[at + 2 * by])};
    };
    return {{three(0, 1), three(4, 1), three(8, 1)}, three(3, 4)};
  }

  // Takes `origin` to zero, and `normal` to the z axis.
  static ALWAYS_INLINE Rigid facing(Vec3 origin, Vec3 normal) {
    const Vec3 x = unit(cross(normal, std::abs(normal.x) < 0.7f ? Vec3{1, 0, 0} : Vec3{0, 1, 0}));
    Rigid frame{{x, cross(normal, x), normal}, {}};
    frame.shift = -1 * frame.turn(origin);
    return frame;
  }

  // By a rotation vector, about the origin.
  static ALWAYS_INLINE Rigid rotation(Vec3 vector) {
    const float angle = norm(vector), c = std::cos(angle), s = std::sin(angle);
    const Vec3 axis = unit(vector);
    auto row = [&](Vec3 e) { return c * e - s * cross(axis, e) + (1 - c) * dot(axis, e) * axis; };
    return {{row({1, 0, 0}), row({0, 1, 0}), row({0, 0, 1})}, {}};
  }

  // Rounding would otherwise add up, in a pose that is refined frame after frame.
  ALWAYS_INLINE void write(double* m) const {
    const Vec3 x = unit(rows[0]), z = unit(cross(x, rows[1])), y = cross(z, x);
    const float values[16] = {x.x, x.y, x.z, shift.x, y.x, y.y, y.z, shift.y,
                              z.x, z.y, z.z, shift.z, 0,   0,   0,   1};
    for (int i = 0; i < 16; ++i) m[i] = values[i];
  }

  ALWAYS_INLINE Vec3 turn(Vec3 v) const {
    return {dot(rows[0], v), dot(rows[1], v), dot(rows[2], v)};
  }
  ALWAYS_INLINE Vec3 turn_back(Vec3 v) const {
    return v.x * rows[0] + v.y * rows[1] + v.z * rows[2];
  }
  ALWAYS_INLINE Vec3 operator()(Vec3 point) const { return turn(point) + shift; }
  ALWAYS_INLINE Rigid operator*(const Rigid& first) const {
    return {{first.turn_back(rows[0]), first.turn_back(rows[1]), first.turn_back(rows[2])},
            (*this)(first.shift)};
  }
  ALWAYS_INLINE Rigid inverse() const {
    return {{turn({1, 0, 0}), turn({0, 1, 0}), turn({0, 0, 1})}, -1 * turn_back(shift)};
  }
};

}  // namespace pcl_ga
