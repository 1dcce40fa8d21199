// Correspondence lines across the outline, with depth (Stoiber, Sundermeyer and Triebel, 2022).
#include "pose/outline.h"

#include <algorithm>

#include "pose/normal_equations.h"
#include "pose/pixels.h"

namespace pcl_ga {
namespace {

constexpr int kRimPoints = 120, kSurfels = 240;
constexpr int kPlaces = 12, kStep = 6;  // segments: where the outline may be, and its width there
constexpr int kSegments = kPlaces + kStep - 1;
constexpr int kLearnt = 14;         // pixels to each side of the outline, whose colours are counted
constexpr float kRare = 2e-4f;      // a colour's share under which it says nothing
constexpr float kShadeNoise = 24;   // of the sum of three channels
constexpr float kShadeWeight = 0.5f;  // tolerances of height that cost as much as its deviation

// The chance of the object's colours, for each segment across its outline.
constexpr float kSmoothStep[kStep] = {0.924f, 0.889f, 0.699f, 0.301f, 0.111f, 0.076f};

ALWAYS_INLINE int bin_of(const uint8_t* rgb) { return rgb[0] / 16 * 256 + rgb[1] / 16 * 16 + rgb[2] / 16; }

// That a pixel of this colour is the object's.
ALWAYS_INLINE float chance_of(const float* colors, int bin) {
  return (colors[bin] + kRare) / (colors[bin] + colors[kColorBins + bin] + 2 * kRare);
}

ALWAYS_INLINE int pixel_at(const Pinhole& camera, float u, float v) {
  u += 0.5f, v += 0.5f;
  return u >= 0 && v >= 0 && u < camera.width && v < camera.height ? int(v) * camera.width + int(u) : -1;
}

// Through a point of the rim, and outward, in the image.
struct Line {
  Vec3 point;
  float u, v, right, down, pixel_size;

  ALWAYS_INLINE Line(const Pinhole& camera, const Rigid& pose, const RimPoint& rim) : point(pose(rim.point)) {
    const Vec3 ray = 1 / point.z * point, normal = pose.turn(rim.outward);
    u = camera.fx * ray.x + camera.cx, v = camera.fy * ray.y + camera.cy;
    const Vec3 across = unit({normal.x / camera.fx, normal.y / camera.fy, 0});
    right = across.x, down = across.y;
    pixel_size = point.z / std::sqrt(square(camera.fx * right) + square(camera.fy * down));
  }

  ALWAYS_INLINE int pixel(const Pinhole& camera, float along) const {
    return pixel_at(camera, u + along * right, v + along * down);
  }

  ALWAYS_INLINE bool is_hidden(const Frame& frame, float margin) const {
    for (float along : {-3.f, 0.f, 3.f}) {
      const int at = point.z > 0 ? pixel(frame.camera, along) : -1;
      if (at < 0 || (frame.depth[at] > 0 && frame.depth[at] < point.z - margin)) return true;
    }
    return false;
  }

  // The way in which the point moves along the line fastest.
  ALWAYS_INLINE Vec3 direction(const Pinhole& camera) const {
    const float x = camera.fx * right, y = camera.fy * down;
    return pixel_size / point.z * Vec3{x, y, -(x * point.x + y * point.y) / point.z};
  }
};

// Asks that a point move by `miss` along `direction`.
struct Demand {
  Vec3 point, direction;
  float miss, weight;
};

// Where along each line the object's colours end, and how surely.
ALWAYS_INLINE void add_lines(const std::vector<RimPoint>& rim, const Frame& frame, const Rigid& pose,
                             const float* colors, Pass pass, float slack, float weight,
                             std::vector<Demand>& demands) {
  const float margin = 0.012f + slack + pass.reach;
  for (const RimPoint& one : rim) {
    const Line line(frame.camera, pose, one);
    if (line.is_hidden(frame, margin)) continue;
    const float segment = pass.segment * line.pixel_size;
    if (std::min(one.inside, one.outside) < 2 * segment) continue;
    float chances[kSegments];
    for (int i = 0; i < kSegments; ++i) {
      const float middle = i - kSegments / 2;
      float ours = 1, theirs = 1;
      const bool is_plain = middle * segment < one.outside && -middle * segment < one.inside;
      for (int j = 0; j < pass.segment && is_plain; j += 1 + pass.segment / 4) {
        const int at = line.pixel(frame.camera, (middle - 0.5f) * pass.segment + j + 0.5f);
        if (at < 0) continue;
        const float reading = frame.depth[at], behind = reading - line.point.z;
        if (reading > 0 && behind < -margin - std::abs(middle) * 2 * segment) continue;
        // Sensors blur a step in depth, so it has the lesser say.
        if (reading > 0) (behind > margin ? theirs : ours) *= behind > margin ? 3 : frame.picture ? 1 : 2;
        const float chance = frame.picture ? chance_of(colors, bin_of(frame.picture + 3 * at)) : 0.5f;
        ours *= chance, theirs *= 1 - chance;
      }
      chances[i] = ours / (ours + theirs);
    }
    float total = 0, mean = 0, squares = 0;
    for (int place = 0; place < kPlaces; ++place) {
      float likelihood = 1;
      for (int i = 0; i < kStep; ++i) {
        likelihood *= 1 + (2 * kSmoothStep[i] - 1) * (2 * chances[place + i] - 1);
      }
      const float at = place - (kPlaces - 1) / 2.f;
      total += likelihood, mean += likelihood * at, squares += likelihood * at * at;
    }
    mean /= total;
    const float variance = (squares / total - mean * mean) * square(segment) + square(line.pixel_size);
    const float miss = mean * segment, sureness = square(total / (total + kPlaces));
    demands.push_back({line.point, line.direction(frame.camera), miss,
                       weight * sureness * square(0.6f * slack) / (variance + square(miss) / 4)});
  }
}

// Each surfel takes its own pixel or, if that shows something else, the nearest around it.
ALWAYS_INLINE void add_depths(const std::vector<Surfel>& surfels, const Frame& frame, const Rigid& pose,
                              float reach, std::vector<Demand>& demands, std::vector<Surfel>& met) {
  const Pinhole& camera = frame.camera;
  for (const Surfel& surfel : surfels) {
    const Vec3 point = pose(surfel.point), normal = pose.turn(surfel.normal);
    const int own = pixel_of(camera, point);
    if (own < 0 || (frame.depth[own] > 0 && frame.depth[own] < point.z - 2 * reach)) continue;
    Vec3 gap = (frame.depth[own] / point.z - 1) * point;
    if (dot(gap, gap) < square(reach)) {
      met.push_back({point, normal, surfel.color});
    } else {
      for (int i = 0; i < 8; ++i) {
        const float length = (i < 4 ? 0.5f : 0.8f) * reach, sign = i & 1 ? length : -length;
        const Vec3 aside = point + (i < 4 ? (i & 2 ? Vec3{sign, 0, 0} : Vec3{0, sign, 0})
                                          : Vec3{sign, i & 2 ? length : -length, 0});
        const int at = pixel_of(camera, aside);
        const Vec3 other = at < 0 ? gap : frame.depth[at] / aside.z * aside - point;
        if (dot(other, other) < dot(gap, gap)) gap = other;
      }
    }
    const float height = dot(gap, normal);
    if (dot(gap, gap) < square(2 * reach)) {
      demands.push_back({point, normal, height, 1 / square(1 + square(height * 1.5f / reach))});
    }
  }
}

// Brightness counts as far as it already correlates, so a plain or repainted model is not misled.
ALWAYS_INLINE void add_shades(const std::vector<Surfel>& met, const Frame& frame, float blur, float metres,
                              std::vector<Demand>& demands) {
  const Pinhole& camera = frame.camera;
  const size_t first = demands.size();
  double sums[5] = {};
  for (const Surfel& surfel : met) {
    const Vec3 p = surfel.point;
    const int apart = std::clamp(blur * camera.fx / p.z + 0.5f, 1.f, 50.f), at = pixel_of(camera, p, apart);
    if (at < 0 || dot(surfel.normal, unit(p)) > -0.4f) continue;
    float seen = 0, right = 0, down = 0;
    for (int i = 0; i < 9; ++i) {
      const uint8_t* rgb = frame.picture + 3 * (at + apart * ((i / 3 - 1) * camera.width + i % 3 - 1));
      const float value = rgb[0] + rgb[1] + rgb[2];
      seen += value / 9, right += (i % 3 - 1) * value, down += (i / 3 - 1) * value;
    }
    right *= camera.fx / (6 * apart * p.z), down *= camera.fy / (6 * apart * p.z);
    const float own = sum(surfel.color);
    demands.push_back({p, {right, down, -(right * p.x + down * p.y) / p.z}, own, seen});
    sums[0] += own, sums[1] += seen, sums[2] += own * own, sums[3] += seen * seen, sums[4] += own * seen;
  }
  const double n = demands.size() - first + 1e-9, a = sums[0] / n, b = sums[1] / n;
  const float ours = std::sqrt(std::abs(sums[2] / n - a * a) + square(kShadeNoise));
  const float theirs = std::sqrt(std::abs(sums[3] / n - b * b) + square(kShadeNoise));
  const float correlation = (sums[4] / n - a * b) / (ours * theirs);
  const float trust = square(std::max(correlation, 0.f));
  for (size_t i = first; i < demands.size(); ++i) {
    Demand& one = demands[i];  // so far with the two brightnesses
    const float miss = (one.miss - a) / ours - (one.weight - b) / theirs;
    one = {one.point, metres / theirs * one.direction, metres * miss, trust / (1 + square(miss))};
  }
}

// Flattened, as a function without AVX would pass vectors in another way.
VECTORISED __attribute__((flatten)) Rigid best_step(std::vector<Demand>& demands, Vec3 pivot, float arm,
                                                    double* information) {
  NormalEquations equations{pivot, arm};
  demands.resize((demands.size() + kLanes - 1) / kLanes * kLanes);
  for (size_t i = 0; i < demands.size(); i += kLanes) {
    Vec3s point = {}, direction = {};
    FloatLanes miss = {}, weight = {};
    for (int lane = 0; lane < kLanes; ++lane) {
      const Demand& one = demands[i + lane];
      point.x[lane] = one.point.x, point.y[lane] = one.point.y, point.z[lane] = one.point.z;
      direction.x[lane] = one.direction.x, direction.y[lane] = one.direction.y;
      direction.z[lane] = one.direction.z, miss[lane] = one.miss, weight[lane] = one.weight;
    }
    equations.add(point, direction, miss, weight);
  }
  const Rigid step = equations.solve();
  equations.write_information(information);
  return step;
}

// Of the points `pitch` apart, all at the depth `middle` in the frame.
VECTORISED void mark_row(const float* __restrict drawn, Pinhole window, Vec3 first, Vec3 pitch, float middle,
                         float margin, const float* __restrict readings, int count, uint8_t* __restrict shown) {
  const float right = window.width - 1, bottom = window.height - 1;
  for (int i = 0; i < count; ++i) {
    const float nearness = 1 / (first.z + i * pitch.z);
    float u = window.fx * (first.x + i * pitch.x) * nearness + window.cx + 0.5f;
    float v = window.fy * (first.y + i * pitch.y) * nearness + window.cy + 0.5f;
    u = u > 0 ? u : 0, v = v > 0 ? v : 0;  // the drawing's border is blank
    u = u < right ? u : right, v = v < bottom ? v : bottom;
    const float depth = drawn[int(v) * window.width + int(u)] * nearness * middle;
    shown[i] = (depth > 0) & ((readings[i] == 0) | (std::abs(readings[i] - depth) < margin));
  }
}

}  // namespace

Silhouette::Silhouette(Surface model, const double* pose, const float* drawn, Pinhole window)
    : drawn_(drawn), window_(window), pose_(Rigid::read(pose)), spacing_(model.spacing) {
  int passed = 0;
  for (; passed < model.count && surfels_.size() < kSurfels; ++passed) {
    const Surfel& surfel = model.surfels[passed];
    const Vec3 point = pose_(surfel.point);
    const int at = pixel_of(window, point);
    if (at < 0 || dot(pose_.turn(surfel.normal), unit(point)) > -0.2f) continue;
    const float margin = 2 * spacing_ + 3 * point.z / window.fx;
    if (drawn[at] > point.z - margin) surfels_.push_back(surfel);
  }
  facing = surfels_.size() / (passed + 1e-9f);
  float squares = square(spacing_);
  for (const Surfel& one : surfels_) centre_ += 1.f / surfels_.size() * one.point;
  for (const Surfel& one : surfels_) squares += dot(one.point - centre_, one.point - centre_) / surfels_.size();
  arm_ = std::sqrt(squares);
  trace_rim();
}

void Silhouette::trace_rim() {
  constexpr int kRadius = 3, kFarthest = 60;  // pixels
  const Pinhole& camera = window_;
  const float* depth = drawn_;
  std::vector<int> border;
  for (int row = kRadius; row < camera.height - kRadius; ++row) {
    for (int at = row * camera.width + kRadius; at < (row + 1) * camera.width - kRadius; ++at) {
      if (depth[at] > 0 && depth[at - 1] * depth[at + 1] * depth[at - camera.width] * depth[at + camera.width] == 0) {
        border.push_back(at);
      }
    }
  }
  const Rigid back = pose_.inverse();
  const int count = std::min<int>(border.size(), kRimPoints);
  for (int i = 0; i < count; ++i) {
    // The golden ratio, as a fixed stride might pick the same side of every row.
    const int at = border[size_t((i + std::fmod(i * 0.618, 1)) * border.size() / count)];
    Vec3 away = {};
    for (int down = -kRadius; down <= kRadius; ++down) {
      for (int right = -kRadius; right <= kRadius; ++right) {
        const bool is_bare = depth[at + down * camera.width + right] == 0;
        if (is_bare && right * right + down * down <= 10) away += Vec3{float(right), float(down), 0};
      }
    }
    if (norm(away) < 6) continue;  // a pinhole or a hair
    away = unit(away);
    const float half = std::max(std::abs(away.x), std::abs(away.y)) / 2;
    const float u = at % camera.width + half * away.x, v = at / camera.width + half * away.y;
    auto run = [&](float sign) {
      for (int steps = 1; steps < kFarthest; ++steps) {
        const int other = pixel_at(camera, u + sign * steps * away.x, v + sign * steps * away.y);
        if (other < 0) break;
        if ((depth[other] > 0) == (sign > 0)) return steps * depth[at] / camera.fx;
      }
      return kFarthest * depth[at] / camera.fx;
    };
    const Vec3 ray = ray_of(camera, u, v), flat = {camera.fx * away.x, camera.fy * away.y, 0};
    const Vec3 outward = unit({flat.x, flat.y, -dot(flat, ray)});
    rim_.push_back({back(depth[at] * ray), back.turn(outward), run(-1), run(1)});
  }
}

void Silhouette::fit(Frame frame, Tolerance tolerance, const float* colors, float outline_weight,
                     const std::vector<Pass>& passes, double* matrix, double* information) const {
  if (surfels_.empty()) return;
  Rigid pose = Rigid::read(matrix);
  const float slack = tolerance.at(pose(centre_).z);
  std::vector<Demand> demands;
  std::vector<Surfel> met;
  for (const Pass& pass : passes) {
    demands.clear(), met.clear();
    add_lines(rim_, frame, pose, colors, pass, slack, outline_weight, demands);
    add_depths(surfels_, frame, pose, std::max(pass.reach, slack), demands, met);
    if (frame.picture) add_shades(met, frame, std::max(0.7f * spacing_, pass.reach / 4), kShadeWeight * slack, demands);
    pose = best_step(demands, pose(centre_), arm_, information) * pose;
  }
  pose.write(matrix);
}

// The drawing is warped as if it were flat, which is right while it is seen from the same side.
void Silhouette::mark(Frame frame, Tolerance tolerance, const double* matrix, int left, int top, int width,
                      int height, uint8_t* shown) const {
  const Rigid pose = Rigid::read(matrix), back = pose_ * pose.inverse();
  const float middle = pose(centre_).z, margin = kInFront * tolerance.at(middle);
  for (int row = 0; row < height; ++row) {
    mark_row(drawn_, window_, back(middle * ray_of(frame.camera, left, top + row)),
             back.turn({middle / frame.camera.fx, 0, 0}), middle, margin,
             frame.depth + (top + row) * frame.camera.width + left, width, shown + row * width);
  }
}

Sighting Silhouette::observe(Frame frame, Tolerance tolerance, const double* matrix, const float* known,
                             float* colors) const {
  const Rigid pose = Rigid::read(matrix);
  float areas[kOutside + 1] = {}, all = 1e-9f, misfit = 0;
  std::vector<int> bins[2];
  for (const Surfel& surfel : surfels_) {
    const Vec3 point = pose(surfel.point);
    const float cosine = -dot(pose.turn(surfel.normal), unit(point)), slack = tolerance.at(point.z);
    const int at = pixel_of(frame.camera, point);
    const State state = at < 0 ? kOutside : state_of(frame.depth[at], point.z, cosine, slack);
    areas[state] += cosine, all += cosine;
    if (state == kInlier) misfit += square(cosine) * std::abs(frame.depth[at] - point.z);
    if (frame.picture && (state == kInlier || state == kMissing)) {
      bins[0].insert(bins[0].end(), 3, bin_of(frame.picture + 3 * at));
    }
  }
  for (const RimPoint& one : rim_) {
    const Line line(frame.camera, pose, one);
    if (!frame.picture || line.is_hidden(frame, 0.012f + tolerance.at(line.point.z))) continue;
    for (int side = 0; side < 2; ++side) {
      const float room = std::min<float>((side ? one.outside : one.inside) / line.pixel_size - 1, kLearnt);
      for (float along = 1.5f; along < room; ++along) {
        const int at = line.pixel(frame.camera, side ? along : -along);
        if (at >= 0) bins[side].push_back(bin_of(frame.picture + 3 * at));
      }
    }
  }
  float chances[2] = {};
  for (int side = 0; side < 2; ++side) {
    for (int bin : bins[side]) colors[side * kColorBins + bin] += 1.f / bins[side].size();
  }
  for (int side = 0; side < 2; ++side) {
    for (int bin : bins[side]) chances[side] += (chance_of(known, bin) - 0.5f) / bins[side].size();
  }
  return {areas[kInlier] / all,  areas[kClashing] / all, areas[kViolating] / all,
          areas[kOccluded] / all, areas[kMissing] / all,  areas[kOutside] / all,
          misfit / (areas[kInlier] + 1e-9f), chances[0] - chances[1]};
}

}  // namespace pcl_ga
