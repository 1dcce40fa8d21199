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
constexpr float kColorNoise = 8;      // of 255
constexpr int kMaxDiscPixels = 16;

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

// Running sums over the pixels that agree.
struct Likeness {
  float count = 1e-9f, tint_gap = 0;
  Vec3 normals{}, ours{}, theirs{}, our_squares{}, their_squares{}, products{};

  static ALWAYS_INLINE Vec3 times(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }

  ALWAYS_INLINE void add(Vec3 normal, Vec3 our, Vec3 their, float weight) {
    count += weight, normals += weight * normal, ours += weight * our, theirs += weight * their;
    our_squares += weight * times(our, our), their_squares += weight * times(their, their);
    products += weight * times(our, their);
    tint_gap += weight * norm(chromaticity(our) - chromaticity(their));
  }

  ALWAYS_INLINE void write(Evidence& evidence) const {
    const Vec3 a = 1 / count * ours, b = 1 / count * theirs;
    const float ours_varies = std::max(sum(our_squares) / count - dot(a, a), 0.f);
    const float theirs_varies = std::max(sum(their_squares) / count - dot(b, b), 0.f);
    const float noise = 3 * square(kColorNoise);
    const float scale = std::sqrt((ours_varies + noise) * (theirs_varies + noise));
    evidence.relief = 1 - norm(normals) / count;
    evidence.pattern = (sum(products) / count - dot(a, b)) / scale;
    evidence.contrast = std::sqrt(ours_varies) / (norm(a) + 10 * kColorNoise);
    evidence.scene_contrast = std::sqrt(theirs_varies) / (norm(b) + 10 * kColorNoise);
    const Vec3 grey{1 / 3.f, 1 / 3.f, 1 / 3.f}, our = chromaticity(a) - grey, their = chromaticity(b) - grey;
    const Vec3 hue = unit(our + their);
    evidence.saturation = norm(our), evidence.saturation_gap = dot(their - our, hue);
    evidence.hue_gap = norm(cross(their - our, hue));
    evidence.tint_gap = tint_gap / count;
    evidence.log_exposure = std::log((sum(b) + 3 * kColorNoise) / (sum(a) + 3 * kColorNoise));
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
  Likeness likeness;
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
    for (const int* side : kSides) evidence.rim += on_rim && is_outline(side);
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
    likeness.add(disc.normal, disc.color, pixel->color, on_rim ? 0.1f : 1.f);
    if (!on_rim) continue;
    // A view of a curved thing ends at its horizon, and from another side more is seen.
    const float cosine_then = dot(disc.normal, pose.turn(seen_from));
    const bool was_horizon = dot(seen_from, seen_from) > 0 && cosine_then < std::min(kHorizon, cosine);
    for (const int* side : kSides) {
      if (!is_outline(side)) continue;
      const Surfel* beyond = pixel_at(row + kBeyond * side[0], column + kBeyond * side[1]);
      if (!beyond || was_horizon) continue;
      const Vec3 step = beyond->point - pixel->point;
      evidence.outline += 1;
      evidence.detached += beyond->point.z == 0 || dot(step, pixel->normal) < -slack;
      // The colour comes from further in, as it blurs too, and may miss the depth by a pixel.
      const Surfel* within = pixel_at(row - side[0], column - side[1]);
      const bool is_edge = within && beyond->point.z > 0 && is_color_edge(*within, *beyond);
      const bool is_smooth = goes_on(*pixel, *beyond, slack);
      evidence.continued += is_smooth, evidence.seamless += is_smooth && !is_edge;
    }
  }
  evidence.misfit /= evidence.agreeing + 1e-9f, evidence.tilt /= evidence.agreeing + 1e-9f;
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
