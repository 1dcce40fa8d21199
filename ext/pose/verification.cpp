// Draws a model where a pose puts it, and compares that with what the sensor saw.
#include <algorithm>

#include "pose/likeness.h"
#include "pose/parallel.h"
#include "pose/pose.h"

namespace pcl_ga {
namespace {

constexpr float kDiscRadius = 0.85f;  // spacings; such discs leave few holes
constexpr float kGrazing = 0.3f;      // at a lesser cosine, a sensor may see anything or nothing
constexpr float kHorizon = 0.55f;     // a view's outermost normals have no greater one
constexpr float kAlike = 0.6f;        // the cosine between normals that agree
constexpr float kInFront = 3;         // tolerances by which an occluder leads
constexpr int kBeyond = 3;            // pixels past the outline: clear of a normal's window
constexpr float kTintWeight = 3;      // beside the logarithm of brightness, which light moves more
constexpr float kColorNoise = 0.06f;  // in those units
constexpr int kMaxDiscPixels = 16, kBlocksAcross = 22;

// The model as the camera would see it, over the pixels around it.
struct Drawing {
  struct Disc {
    Vec3 point, normal, color;
    float u, v;
  };
  std::vector<Disc> discs;
  int left, top, width, height;
  std::vector<float> order;  // the depth, plus a little for lying off the disc's centre
  std::vector<int> shown;    // the disc at each pixel, or -1

  struct Block {
    Vec3 normal, ours, theirs;
    float weight;
  };
  std::vector<Block> blocks;  // sums over the pixels that agree
};

ALWAYS_INLINE void draw(Surface model, const Rigid& pose, const Pinhole& camera, Drawing& drawing) {
  const float radius = kDiscRadius * model.spacing;
  const Vec3 eye = pose.inverse().shift;
  float low_u = INFINITY, low_v = INFINITY, high_u = -INFINITY, high_v = -INFINITY, near = INFINITY;
  drawing.discs.clear();
  for (const Surfel* s = model.surfels; s < model.surfels + model.count; ++s) {
    if (dot(s->normal, eye - s->point) <= 0) continue;
    const Vec3 p = pose(s->point);
    const float u = camera.fx * p.x / p.z + camera.cx, v = camera.fy * p.y / p.z + camera.cy;
    const bool close_by = std::abs(u - camera.width / 2) < camera.width + 100 &&
                          std::abs(v - camera.height / 2) < camera.height + 100;
    if (!(p.z > radius && close_by)) continue;
    drawing.discs.push_back({p, pose.turn(s->normal), s->color, u, v});
    low_u = std::min(low_u, u), high_u = std::max(high_u, u), near = std::min(near, p.z);
    low_v = std::min(low_v, v), high_v = std::max(high_v, v);
  }
  drawing.width = drawing.height = 0;
  if (drawing.discs.empty()) return;

  const float focal = std::max(camera.fx, camera.fy);
  auto reach_at = [&](float z) { return std::min<float>(radius * focal / z, kMaxDiscPixels); };
  const int margin = int(reach_at(near)) + kBeyond + 3;
  drawing.left = int(low_u) - margin, drawing.width = int(high_u) + margin + 1 - drawing.left;
  drawing.top = int(low_v) - margin, drawing.height = int(high_v) + margin + 1 - drawing.top;
  drawing.order.assign(drawing.width * drawing.height, INFINITY);
  drawing.shown.assign(drawing.width * drawing.height, -1);
  for (size_t i = 0; i < drawing.discs.size(); ++i) {
    const auto& disc = drawing.discs[i];
    const float reach = reach_at(disc.point.z), level = dot(disc.normal, disc.point);
    const int first = std::ceil(disc.u - reach), last = std::floor(disc.u + reach);
    for (int row = std::ceil(disc.v - reach); row <= disc.v + reach; ++row) {
      const int start = (row - drawing.top) * drawing.width - drawing.left;
      const float y = (row - camera.cy) / camera.fy;
      for (int column = first; column <= last; ++column) {
        const Vec3 ray{(column - camera.cx) / camera.fx, y, 1};
        const float depth = level / dot(disc.normal, ray);
        const Vec3 off = depth * ray - disc.point;
        const float order = depth + 2 * dot(off, off) / radius;
        const bool wins = (dot(off, off) < square(radius)) & (order < drawing.order[start + column]);
        drawing.order[start + column] = wins ? order : drawing.order[start + column];
        drawing.shown[start + column] = wins ? i : drawing.shown[start + column];
      }
    }
  }
}

// Weighted sums over the pixels that agree, of the products of: 1, the normal, and each side's
// logarithm of brightness; and of the two sides' tints.
struct Likeness {
  static constexpr int kOurs = 4, kTheirs = 5;
  FloatLanes moments[6] = {};
  Vec3 ours{}, theirs{};
  float our_squares = 0, their_squares = 0, products = 0, tint_gap = 0;

  ALWAYS_INLINE void add(Vec3 normal, Vec3 our, Vec3 their, float weight) {
    const FloatLanes row = {1, normal.x, normal.y, normal.z, log_brightness(our), log_brightness(their)};
    for (int i = 0; i < 6; ++i) moments[i] += weight * row[i] * row;
    const Vec3 a = tint(our), b = tint(their);
    ours += weight * a, theirs += weight * b, tint_gap += weight * norm(a - b);
    our_squares += weight * dot(a, a), their_squares += weight * dot(b, b);
    products += weight * dot(a, b);
  }

  ALWAYS_INLINE void write(Evidence& evidence) {
    const float share = 1 / (moments[0][0] + 1e-9f);
    for (FloatLanes& row : moments) row *= share;
    const Vec3 a = share * ours, b = share * theirs, hue = unit(a + b);
    evidence.relief = 1 - norm({moments[0][1], moments[0][2], moments[0][3]});
    evidence.log_exposure = moments[0][kTheirs] - moments[0][kOurs];
    evidence.tint_gap = share * tint_gap, evidence.hue_gap = norm(cross(b - a, hue));
    evidence.saturation = norm(a), evidence.saturation_gap = dot(b - a, hue);

    // What the normals explain of the brightness is shading, and is taken out.
    for (int i = 0; i < kOurs; ++i) {
      const FloatLanes pivot = moments[i] / (moments[i][i] + (i ? 0.01f : 1e-9f));
      for (int j = i + 1; j < 6; ++j) moments[j] -= moments[j][i] * pivot;
    }
    auto covariance = [&](float of_tints, int first, int second) {
      return square(kTintWeight) * of_tints + moments[first][second];
    };
    const float own = std::max(covariance(share * our_squares - dot(a, a), kOurs, kOurs), 0.f);
    const float seen = std::max(covariance(share * their_squares - dot(b, b), kTheirs, kTheirs), 0.f);
    const float scale = std::sqrt((own + square(kColorNoise)) * (seen + square(kColorNoise)));
    evidence.pattern = covariance(share * products - dot(a, b), kOurs, kTheirs) / scale;
    evidence.contrast = std::sqrt(own), evidence.scene_contrast = std::sqrt(seen);
  }
};

VECTORISED Evidence verify_one(Surface model, Vec3 seen_from, const DepthImage& image, Tolerance tolerance,
                               const Rigid& pose, Drawing& drawing, std::vector<int>& explained) {
  const Pinhole& camera = image.camera;
  draw(model, pose, camera, drawing);
  auto pixel_at = [&](int row, int column) -> const Surfel* {
    const bool inside = row >= 0 && row < camera.height && column >= 0 && column < camera.width;
    return inside ? image.pixels + row * camera.width + column : nullptr;
  };
  constexpr int kSides[4][2] = {{0, 1}, {1, 0}, {0, -1}, {-1, 0}};

  Evidence evidence{};
  // Colours are compared in blocks: real cameras' colour misses their depth by a pixel or two.
  const int block_side = 1 + int(std::sqrt(float(drawing.width) * drawing.height) / kBlocksAcross);
  const int blocks_across = drawing.width / block_side + 1;
  drawing.blocks.assign(blocks_across * (drawing.height / block_side + 1), {});
  for (int at = 0; at < drawing.width * drawing.height; ++at) {
    if (drawing.shown[at] < 0) continue;
    const auto& disc = drawing.discs[drawing.shown[at]];
    const int row = drawing.top + at / drawing.width, column = drawing.left + at % drawing.width;
    const float cosine = -dot(disc.normal, unit(disc.point)), slack = tolerance.at(disc.point.z);
    auto is_drawn = [&](const int* side, int far) {
      return drawing.shown[at + far * (side[0] * drawing.width + side[1])] >= 0;
    };
    bool on_rim = false, near_rim = false;
    for (const int* side : kSides) on_rim |= !is_drawn(side, 1), near_rim |= !is_drawn(side, 2);
    auto is_outline = [&](const int* side) {  // and no hole between discs
      return !(is_drawn(side, 1) || is_drawn(side, 2) || is_drawn(side, kBeyond));
    };
    // Discs overhang the true outline, and sensors blur it.
    const float blame = (on_rim ? 0.2f : near_rim ? 0.6f : 1.f) * (cosine < kGrazing ? 0.3f : 1.f);

    const Surfel* pixel = pixel_at(row, column);
    if (!pixel || pixel->point.z == 0) {
      (pixel ? evidence.blank : evidence.outside) += blame;
      continue;
    }
    const float lead = (disc.point.z - pixel->point.z) / slack;
    const float height = dot(pixel->point - disc.point, disc.normal) / slack;
    if (std::abs(height) > 1 || std::abs(lead) > kInFront + 1) {
      if (lead > 0) {
        (lead > kInFront ? evidence.hidden : evidence.clashing) += blame;
      } else {
        (lead < -2 ? evidence.pierced : evidence.clashing) += blame;
      }
      continue;
    }
    explained.push_back(pixel - image.pixels);
    if (dot(pixel->normal, disc.normal) < kAlike) {
      evidence.clashing += blame / 2;
      continue;
    }
    evidence.agreeing += 1, evidence.misfit += std::abs(height);
    evidence.tilt += 1 - dot(pixel->normal, disc.normal);
    const float weight = on_rim ? 0.1f : 1.f;
    auto& block = drawing.blocks[(row - drawing.top) / block_side * blocks_across + (column - drawing.left) / block_side];
    block.normal += weight * disc.normal, block.weight += weight;
    block.ours += weight * disc.color, block.theirs += weight * pixel->color;
    if (!on_rim) continue;
    // A view of a curved thing ends at its horizon, and from another side more is seen.
    const float cosine_then = dot(disc.normal, pose.turn(seen_from));
    const bool was_horizon = dot(seen_from, seen_from) > 0 && cosine_then < std::min(kHorizon, cosine);
    for (const int* side : kSides) {
      if (!is_outline(side)) continue;
      const Surfel* beyond = pixel_at(row + kBeyond * side[0], column + kBeyond * side[1]);
      if (!beyond || was_horizon) continue;
      evidence.outline += 1;
      // The colour comes from further in, as it blurs too, and may miss the depth by a pixel.
      const Surfel* within = pixel_at(row - side[0], column - side[1]);
      const bool is_edge = within && beyond->point.z > 0 && is_color_edge(*within, *beyond);
      const bool is_smooth = goes_on(*pixel, *beyond, slack);
      evidence.continued += is_smooth, evidence.seamless += is_smooth && !is_edge;
    }
  }
  evidence.misfit /= evidence.agreeing + 1e-9f, evidence.tilt /= evidence.agreeing + 1e-9f;
  Likeness likeness;
  for (const auto& [normal, ours, theirs, weight] : drawing.blocks) {
    if (weight > 0) likeness.add(1 / weight * normal, 1 / weight * ours, 1 / weight * theirs, weight);
  }
  likeness.write(evidence);
  return evidence;
}

}  // namespace

void verify(Surface model, Vec3 seen_from, DepthImage image, Tolerance tolerance, const double* poses, int count,
            int threads, Evidence* evidence, std::vector<int>* explained) {
  parallel_for<Drawing>(count, threads, [&](int i, Drawing& drawing) {
    evidence[i] = verify_one(model, seen_from, image, tolerance, Rigid::read(poses + 16 * i), drawing,
                             explained[i]);
  });
}

}  // namespace pcl_ga
