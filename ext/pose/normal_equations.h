// One Gauss-Newton step for a pose.
#pragma once

#include "pose/lanes.h"

namespace pcl_ga {

constexpr float kDamping = 2e-3f;

// Least squares for a small turn about a pivot, and a shift. Column 6 is the right-hand side.
struct NormalEquations {
  Vec3 pivot;
  float arm;  // a typical distance from the pivot, which gives turns the scale of shifts
  FloatLanes sums[27] = {}, rows[6] = {};

  // Asks that each point move by `miss` along `direction`.
  ALWAYS_INLINE void add(const Vec3s& point, const Vec3s& direction, FloatLanes miss, FloatLanes weight) {
    const Vec3s lever = (1 / arm + FloatLanes{}) * cross(point - spread(pivot), direction);
    const FloatLanes row[7] = {lever.x, lever.y, lever.z, direction.x, direction.y, direction.z, miss};
#pragma GCC unroll 6
    for (int i = 0, at = 0; i < 6; ++i) {
      const FloatLanes weighted = weight * row[i];
#pragma GCC unroll 7
      for (int j = i; j < 7; ++j) sums[at++] += weighted * row[j];
    }
  }

  ALWAYS_INLINE Rigid solve() {
    for (int i = 0, at = 0; i < 6; ++i) {
      for (int j = i; j < 7; ++j) {
        rows[i][j] = sum(sums[at++]);
        if (j < 6) rows[j][i] = rows[i][j];
      }
    }
    FloatLanes m[6];
    const float damping = kDamping * (rows[3][3] + rows[4][4] + rows[5][5]) + 1e-6f;
    for (int i = 0; i < 6; ++i) m[i] = rows[i], m[i][i] += damping;
    for (int i = 0; i < 6; ++i) {
      m[i] /= m[i][i];
      for (int j = 0; j < 6; ++j) {
        if (j != i) m[j] -= m[j][i] * m[i];
      }
    }
    Rigid step = Rigid::rotation(1 / arm * Vec3{m[0][6], m[1][6], m[2][6]});
    step.shift = pivot - step.turn(pivot) + Vec3{m[3][6], m[4][6], m[5][6]};
    return step;
  }

  // The matrix, for turns about the origin.
  void write_information(double* information) const {
    const double k = arm, x = pivot.x, y = pivot.y, z = pivot.z;
    const double change[6][6] = {{k, 0, 0, 0, -z, y}, {0, k, 0, z, 0, -x}, {0, 0, k, -y, x, 0},
                                 {0, 0, 0, 1, 0, 0},  {0, 0, 0, 0, 1, 0},  {0, 0, 0, 0, 0, 1}};
    double half[6][6] = {};
    for (int i = 0; i < 36; ++i) {
      for (int j = 0; j < 6; ++j) half[i / 6][i % 6] += change[i / 6][j] * rows[j][i % 6];
    }
    for (int i = 0; i < 36; ++i) {
      information[i] = 0;
      for (int j = 0; j < 6; ++j) information[i] += half[i / 6][j] * change[i % 6][j];
    }
  }
};

}  // namespace pcl_ga
