// Point-to-plane ICP against a depth image, with brightness as a second cue (Park et al., 2017).
#include <algorithm>

#include "pose/likeness.h"
#include "pose/parallel.h"
#include "pose/pose.h"

namespace pcl_ga {
namespace {

constexpr float kFacing = 0.2f;  // depth cameras lose surfaces whose cosine to them is less
constexpr float kAlike = 0.6f;   // the cosine between the normals of points that belong together
constexpr float kPull = 0.1f;    // of a point that hangs over the scene's edge, back onto it
constexpr float kShadeNoise = 24;  // of the sum of three channels
constexpr float kDamping = 2e-3f;
constexpr float kRing[8][2] = {{1, 0},      {0, 1},       {-1, 0},      {0, -1},
                               {.4f, .4f}, {-.4f, .4f}, {.4f, -.4f}, {-.4f, -.4f}};

// Least squares for a small turn about a pivot, and a shift. Column 6 is the right-hand side.
struct NormalEquations {
  FloatLanes rows[6] = {};
  Vec3 pivot;
  float arm;  // a typical distance from the pivot, which gives turns the scale of shifts

  // Asks that `point` move by `miss` along `direction`.
  ALWAYS_INLINE void add(Vec3 point, Vec3 direction, float miss, float weight) {
    const Vec3 lever = 1 / arm * cross(point - pivot, direction);
    const FloatLanes row = {lever.x, lever.y, lever.z, direction.x, direction.y, direction.z, miss};
    const FloatLanes weighted = weight * row;
    for (int i = 0; i < 6; ++i) rows[i] += weighted[i] * row;
  }

  ALWAYS_INLINE Rigid solve() const {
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

// The pixel that a point falls in; null within `margin` pixels of the image's border, or beyond.
ALWAYS_INLINE const Surfel* pixel_at(const DepthImage& image, Vec3 p, float margin = 0) {
  const Pinhole& camera = image.camera;
  const float u = camera.fx * p.x / p.z + camera.cx + 0.5f;
  const float v = camera.fy * p.y / p.z + camera.cy + 0.5f;
  const bool inside = (p.z > 0) & (u >= margin) & (u < camera.width - margin) & (v >= margin) &
                      (v < camera.height - margin);
  return inside ? image.pixels + int(v) * camera.width + int(u) : nullptr;
}

ALWAYS_INLINE float squared_gap(const Surfel* pixel, Vec3 point, Vec3 normal) {
  if (!pixel || dot(pixel->normal, normal) < kAlike) return INFINITY;
  return dot(pixel->point - point, pixel->point - point);
}

struct Shade {
  Vec3 point, slope;
  float ours, theirs, weight;
};

struct Scratch {
  std::vector<Surfel> facing;
  std::vector<Shade> shades;
};

ALWAYS_INLINE void note_shade(const DepthImage& image, Vec3 point, Vec3 color, float weight,
                              std::vector<Shade>& shades) {
  const Surfel* pixel = pixel_at(image, point, 1);
  if (!pixel) return;
  const int down = image.camera.width;
  const float width = point.z / image.camera.fx;
  for (const int offset : {-1, 1, -down, down}) {
    if (std::abs(pixel[offset].point.z - point.z) > 5 * width) return;
  }
  const float du = sum(pixel[1].color - pixel[-1].color) / (2 * width);
  const float dv = sum(pixel[down].color - pixel[-down].color) / (2 * width);
  const Vec3 slope{du, dv, -(du * point.x + dv * point.y) / point.z};
  const float theirs = sum(pixel->color) + dot(slope, point - pixel->point);
  shades.push_back({point, slope, sum(color), theirs, weight});
}

// Brightness counts as far as it already correlates, so a plain or repainted model is not misled.
ALWAYS_INLINE void add_shades(const std::vector<Shade>& shades, float metres,
                              NormalEquations& equations) {
  double n = 1e-9, a = 0, b = 0, aa = 0, bb = 0, ab = 0;
  for (const Shade& s : shades) {
    n += s.weight, a += s.weight * s.ours, b += s.weight * s.theirs;
    aa += s.weight * square(s.ours), bb += s.weight * square(s.theirs);
    ab += s.weight * s.ours * s.theirs;
  }
  a /= n, b /= n;
  const float ours = std::sqrt(aa / n - a * a + square(kShadeNoise));
  const float theirs = std::sqrt(bb / n - b * b + square(kShadeNoise));
  const float trust = square(std::max<float>((ab / n - a * b) / (ours * theirs), 0));
  for (const Shade& s : shades) {
    const float miss = (s.ours - a) / ours - (s.theirs - b) / theirs;
    equations.add(s.point, metres / theirs * s.slope, metres * miss,
                  trust * s.weight / (1 + square(miss)));
  }
}

// Returns how many surfels were passed to find that many.
ALWAYS_INLINE int choose_facing(Surface model, const Rigid& pose, int wanted,
                                std::vector<Surfel>& facing) {
  const Vec3 eye = pose.inverse().shift;
  facing.resize(wanted);
  int passed = 0, found = 0;
  for (; passed < model.count && found < wanted; ++passed) {
    const Surfel& surfel = facing[found] = model.surfels[passed];
    const Vec3 sight = eye - surfel.point;
    const float along = dot(surfel.normal, sight);
    found += along * std::abs(along) > square(kFacing) * dot(sight, sight);
  }
  facing.resize(found);
  return passed;
}

ALWAYS_INLINE void add_pairs(const DepthImage& image, const Rigid& pose, float reach, float slack,
                             bool with_shades, Scratch& scratch, NormalEquations& equations) {
  const float height_scale = std::max(reach / 2, slack / 2);
  for (const Surfel& surfel : scratch.facing) {
    const Vec3 point = pose(surfel.point), normal = pose.turn(surfel.normal);
    const Surfel *own = pixel_at(image, point), *match = own;
    if (!own || (own->point.z > 0 && own->point.z < point.z - 2 * reach)) continue;  // hidden
    float least = squared_gap(own, point, normal);
    if (least > square(reach)) {
      for (const auto& [right, down] : kRing) {
        const Surfel* other = pixel_at(image, point + reach * Vec3{right, down, 0});
        const float gap = squared_gap(other, point, normal);
        match = gap < least ? other : match, least = std::min(gap, least);
      }
      if (least > square(2 * reach)) continue;
    }
    const Vec3 gap = match->point - point, across = unit(normal + match->normal);
    const float height = dot(gap, across);
    const float weight = 1 / square(1 + square(height / height_scale));
    equations.add(point, across, height, match == own ? weight : weight / 2);
    if (match == own) {
      if (with_shades) note_shade(image, point, surfel.color, weight, scratch.shades);
    } else if (own->point.z == 0 || own->point.z > point.z + reach) {
      const float pull = own->point.z == 0 ? kPull / 4 : kPull;
      equations.add(point, unit(gap), norm(gap) / 2, pull * weight);
    }
  }
}

// The share of eight directions in which the scene's surface goes on past the model's last point.
ALWAYS_INLINE float continued_share(const DepthImage& image, const std::vector<Surfel>& placed,
                                    float slack) {
  constexpr float kDiagonal = 0.7071f;
  const FloatLanes right = {1, 0, -1, 0, kDiagonal, -kDiagonal, -kDiagonal, kDiagonal};
  const FloatLanes down = {0, 1, 0, -1, kDiagonal, kDiagonal, -kDiagonal, -kDiagonal};
  FloatLanes farthest = FloatLanes{} - INFINITY;
  IntLanes last = {};
  for (int i = 0; i < int(placed.size()); ++i) {
    const Vec3 p = placed[i].point;
    const FloatLanes along = right * (p.x / p.z) + down * (p.y / p.z);
    last = along > farthest ? IntLanes{} + i : last, farthest = along > farthest ? along : farthest;
  }
  int continued = 0;
  for (int side = 0; side < kLanes; ++side) {
    const Vec3 point = placed[last[side]].point;
    const float stride = 0.12f * (farthest[side] + farthest[side ^ 2]) + 3 / image.camera.fx;
    const Surfel* own = pixel_at(image, point);
    const Surfel* beyond = pixel_at(image, point + stride * point.z * Vec3{right[side], down[side], 0});
    continued += own && beyond && goes_on(*own, *beyond, slack) && !is_color_edge(*own, *beyond);
  }
  return float(continued) / kLanes;
}

// The share that fits, less the share seen through. More of the model in sight, a like colour and
// an outline that the scene has too all raise it. Moves `facing` into the camera's frame.
ALWAYS_INLINE float rough_score(const DepthImage& image, const Rigid& pose, float slack,
                                float color_gain, std::vector<Surfel>& facing, int passed) {
  float area = 1e-9f, support = 0;
  for (Surfel& surfel : facing) {
    const Vec3 point = surfel.point = pose(surfel.point), normal = pose.turn(surfel.normal);
    const float cosine = std::max(-dot(normal, unit(point)), 0.f);
    area += cosine;
    const Surfel* pixel = pixel_at(image, point);
    if (!pixel || pixel->point.z == 0) continue;
    const float height = dot(pixel->point - point, normal) / slack;
    if (height < -1.5f) support -= cosine;
    if (dot(pixel->normal, normal) < kAlike) continue;
    const float gain = 1 + color_gain * color_likeness(surfel.color, pixel->color);
    support += cosine * std::max(1 - square(height), 0.f) * gain / (1 + color_gain);
  }
  if (support > 0) support *= 1.1f - continued_share(image, facing, slack);
  return support / std::sqrt(area * passed);
}

VECTORISED float align_one(Surface model, const DepthImage& image, Tolerance tolerance,
                           const Schedule& schedule, Scratch& scratch, double* matrix,
                           double* information) {
  Rigid pose = Rigid::read(matrix);
  const int passed = choose_facing(model, pose, schedule.points, scratch.facing);
  const float share = 1 / (scratch.facing.size() + 1e-9f);
  Vec3 centre{};
  float spread = square(model.spacing);
  for (const Surfel& s : scratch.facing) centre += share * s.point;
  for (const Surfel& s : scratch.facing) spread += share * dot(s.point - centre, s.point - centre);

  const float slack = tolerance.at(pose(centre).z);
  const float shrink = std::pow(schedule.last_reach / schedule.first_reach,
                                1.f / std::max(schedule.steps - 1, 1));
  float reach = schedule.first_reach;
  NormalEquations equations{{}, pose(centre), std::sqrt(spread)};
  for (int step = 0; step < schedule.steps; ++step, reach *= shrink) {
    equations = {{}, pose(centre), equations.arm};
    scratch.shades.clear();
    add_pairs(image, pose, std::max(reach, slack), slack, schedule.shade_weight > 0, scratch,
              equations);
    add_shades(scratch.shades, schedule.shade_weight * slack, equations);
    pose = equations.solve() * pose;
  }
  pose.write(matrix);
  equations.write_information(information);
  // Where the noise is as large as the model, anything fits.
  const float sharpness = 1 / (1 + square(slack / equations.arm));
  return sharpness * rough_score(image, pose, std::max(slack, schedule.last_reach / 2),
                                 schedule.color_gain, scratch.facing, passed);
}

}  // namespace

void align(Surface model, DepthImage image, Tolerance tolerance, Schedule schedule, int count,
           int threads, double* poses, float* scores, double* information) {
  parallel_for<Scratch>(count, threads, [&](int i, Scratch& scratch) {
    scores[i] =
        align_one(model, image, tolerance, schedule, scratch, poses + 16 * i, information + 36 * i);
  });
}

}  // namespace pcl_ga
