// Point-to-plane ICP against a depth image, with brightness as a second cue (Park et al., 2017).
#include <algorithm>

#include "pose/normal_equations.h"
#include "pose/pixels.h"

namespace pcl_ga {
namespace {

constexpr float kFacing = 0.2f;  // depth cameras lose surfaces whose cosine to them is less
constexpr float kAlike = 0.6f;   // the cosine between the normals of points that belong together
constexpr float kPull = 0.1f;    // of a point that hangs over the scene's edge, back onto it
constexpr float kShadeNoise = 24;  // of the sum of three channels

// Where points fall in the image. Those that miss it by `margin` get a pixel that is safe to read.
struct Hits {
  IntLanes pixels, inside;

  ALWAYS_INLINE Hits(const Pinhole& camera, const Vec3s& p, float margin = 0) {
    const FloatLanes inverse = 1 / p.z;
    const FloatLanes u = camera.fx * p.x * inverse + (camera.cx + 0.5f);
    const FloatLanes v = camera.fy * p.y * inverse + (camera.cy + 0.5f);
    inside = (p.z > 0) & (u >= margin) & (u < camera.width - margin) & (v >= margin) &
             (v < camera.height - margin);
    pixels = __builtin_convertvector(inside ? v : margin + FloatLanes{}, IntLanes) * camera.width +
             __builtin_convertvector(inside ? u : margin + FloatLanes{}, IntLanes);
  }
};

// Eight of the model's surfels that face the camera. Without AVX, vectors would misalign them.
struct alignas(32) Block {
  Vec3s point, normal, color;
  IntLanes is_used;
  // For the brightness, in the camera's frame.
  Vec3s placed, slope;
  FloatLanes seen, weight;
};

struct Facing {
  std::vector<int> rows;
  std::vector<Block> blocks;
  int count, passed;  // and how many surfels were passed to find them

  ALWAYS_INLINE void choose(Surface model, const Rigid& pose, int wanted) {
    const Vec3s eye = spread(pose.inverse().shift);
    const IntLanes lanes = {0, 1, 2, 3, 4, 5, 6, 7};
    rows.assign(wanted + 2 * kLanes, 0);
    for (passed = count = 0; passed < model.count && count < wanted; passed += kLanes) {
      const IntLanes is_there = lanes + passed < model.count, some = is_there & (lanes + passed);
      const Vec3s sight = eye - gather(model.surfels, some, &Surfel::point);
      const FloatLanes along = dot(gather(model.surfels, some, &Surfel::normal), sight);
      const IntLanes faces = is_there & (along * size_of(along) > square(kFacing) * dot(sight, sight));
      for (int lane = 0; lane < kLanes; ++lane) rows[count] = some[lane], count -= faces[lane];
    }
    passed = std::min(passed, model.count) * std::min(wanted, count) / std::max(count, 1) + 1;
    count = std::min(count, wanted);
    blocks.resize((count + kLanes - 1) / kLanes);
    for (size_t i = 0; i < blocks.size(); ++i) {
      const IntLanes some = load<IntLanes>(&rows[kLanes * i]);
      blocks[i].point = gather(model.surfels, some, &Surfel::point);
      blocks[i].normal = gather(model.surfels, some, &Surfel::normal);
      blocks[i].color = gather(model.surfels, some, &Surfel::color);
      blocks[i].is_used = lanes + int(kLanes * i) < count;
    }
  }
};

ALWAYS_INLINE FloatLanes brightness(const Vec3s& color) { return color.x + color.y + color.z; }

ALWAYS_INLINE void note_shades(const DepthImage& image, const Vec3s& point, FloatLanes weight, Block& block) {
  const Hits hits(image.camera, point, 1);
  const FloatLanes width = point.z / image.camera.fx;
  IntLanes is_smooth = hits.inside;
  FloatLanes around[4];
  const int offsets[4] = {-1, 1, -image.camera.width, image.camera.width};
  for (int i = 0; i < 4; ++i) {
    const IntLanes pixels = hits.pixels + offsets[i];
    is_smooth &= size_of(each([&](int lane) { return image.pixels[pixels[lane]].point.z; }) - point.z) < 5 * width;
    around[i] = brightness(gather(image.pixels, pixels, &Surfel::color));
  }
  const FloatLanes du = where(is_smooth, (around[1] - around[0]) / (2 * width));
  const FloatLanes dv = where(is_smooth, (around[3] - around[2]) / (2 * width));
  block.placed = point, block.weight = where(is_smooth, weight);
  block.slope = {du, dv, where(is_smooth, -(du * point.x + dv * point.y) / point.z)};
  block.seen = brightness(gather(image.pixels, hits.pixels, &Surfel::color)) +
               dot(block.slope, point - gather(image.pixels, hits.pixels, &Surfel::point));
}

// Brightness counts as far as it already correlates, so a plain or repainted model is not misled.
ALWAYS_INLINE void add_shades(const std::vector<Block>& blocks, float metres, NormalEquations& equations) {
  FloatLanes sums[6] = {};
  for (const Block& block : blocks) {
    const FloatLanes a = brightness(block.color) - 380, b = block.seen - 380, w = block.weight;
    sums[0] += w, sums[1] += w * a, sums[2] += w * b;
    sums[3] += w * a * a, sums[4] += w * b * b, sums[5] += w * a * b;
  }
  const float n = sum(sums[0]) + 1e-9f, a = sum(sums[1]) / n, b = sum(sums[2]) / n;
  const float ours = std::sqrt(std::abs(sum(sums[3]) / n - a * a) + square(kShadeNoise));
  const float theirs = std::sqrt(std::abs(sum(sums[4]) / n - b * b) + square(kShadeNoise));
  const float trust = square(std::max((sum(sums[5]) / n - a * b) / (ours * theirs), 0.f));
  for (const Block& block : blocks) {
    const FloatLanes miss = (brightness(block.color) - 380 - a) / ours - (block.seen - 380 - b) / theirs;
    equations.add(block.placed, (metres / theirs + FloatLanes{}) * block.slope, metres * miss,
                  trust * block.weight / (1 + square(miss)));
  }
}

// A point takes its own pixel or, if that shows something else, the nearest of four around it.
ALWAYS_INLINE void add_pairs(const DepthImage& image, const Rigid& pose, float reach, int step,
                             bool with_shades, Facing& facing, NormalEquations& equations) {
  const IntLanes is_wide = (IntLanes{0, 1, 2, 3, 4, 5, 6, 7} + step) % 2 == 0;
  const FloatLanes zero = {};
  for (Block& block : facing.blocks) {
    const Vec3s point = turned(pose, block.point) + spread(pose.shift), normal = turned(pose, block.normal);
    const Hits hits(image.camera, point);
    Vec3s match = gather(image.pixels, hits.pixels, &Surfel::point);
    Vec3s its_normal = gather(image.pixels, hits.pixels, &Surfel::normal);
    const FloatLanes reading = match.z;
    const IntLanes is_shown = block.is_used & hits.inside & ((reading == 0) | (reading >= point.z - 2 * reach));
    FloatLanes least = dot(its_normal, normal) >= kAlike ? dot(match - point, match - point) : zero + INFINITY;
    const IntLanes is_astray = is_shown & (least > square(reach));
    IntLanes is_own = is_shown;
    Vec3s aside = {is_wide ? zero + reach : zero + 0.4f * reach, is_wide ? zero : zero + 0.4f * reach, zero};
    for (int side = 0; side < 4 && any(is_astray); ++side, aside = {-aside.y, aside.x, zero}) {
      const Hits others(image.camera, point + aside);
      const Vec3s other = gather(image.pixels, others.pixels, &Surfel::point);
      const Vec3s other_normal = gather(image.pixels, others.pixels, &Surfel::normal);
      const FloatLanes gap = dot(other - point, other - point);
      const IntLanes wins = is_astray & others.inside & (gap < least) & (dot(other_normal, normal) >= kAlike);
      match = choose(wins, other, match), its_normal = choose(wins, other_normal, its_normal);
      least = wins ? gap : least, is_own &= ~wins;
    }
    const Vec3s gap = match - point, across = unit(normal + its_normal);
    const FloatLanes height = dot(gap, across);
    const FloatLanes weight =
        where(is_shown & (least <= square(2 * reach)), 1 / square(1 + square(height * (2 / reach))));
    equations.add(point, across, height, is_own ? weight : weight * 0.5f);
    if (with_shades) note_shades(image, point, where(is_own, weight), block);
    const IntLanes overhangs = ~is_own & (weight > 0) & ((reading == 0) | (reading > point.z + reach));
    if (any(overhangs)) {
      equations.add(point, unit(gap), root(dot(gap, gap)) * 0.5f,
                    where(overhangs, (reading == 0 ? zero + kPull / 4 : zero + kPull) * weight));
    }
  }
}

// The share of eight directions in which the scene's surface goes on past the model's last point.
ALWAYS_INLINE float continued_share(const DepthImage& image, const Facing& facing, float slack) {
  constexpr float kDiagonal = 0.7071f;
  const FloatLanes right = {1, 0, -1, 0, kDiagonal, -kDiagonal, -kDiagonal, kDiagonal};
  const FloatLanes down = {0, 1, 0, -1, kDiagonal, kDiagonal, -kDiagonal, -kDiagonal};
  FloatLanes farthest = FloatLanes{} - INFINITY;
  Vec3s last = {};
  for (int i = 0; i < std::min(facing.count, 96); ++i) {
    const Vec3 p = facing.blocks[i / kLanes].placed[i % kLanes];
    const FloatLanes along = (right * p.x + down * p.y) * (1 / p.z);
    last = choose(along > farthest, spread(p), last), farthest = along > farthest ? along : farthest;
  }
  const FloatLanes width = farthest + __builtin_shufflevector(farthest, farthest, 2, 3, 0, 1, 6, 7, 4, 5);
  const FloatLanes stride = (0.12f * width + 3 / image.camera.fx) * last.z;
  const Hits own(image.camera, last), beyond(image.camera, last + stride * Vec3s{right, down, {}});
  auto both = [&](Vec3 Surfel::*part) {
    return std::array{gather(image.pixels, own.pixels, part), gather(image.pixels, beyond.pixels, part)};
  };
  const auto points = both(&Surfel::point), normals = both(&Surfel::normal), colors = both(&Surfel::color);
  const Vec3s change = tone(colors[0]) - tone(colors[1]);
  const IntLanes continues =
      own.inside & beyond.inside & goes_on(points[0], normals[0], points[1], normals[1], slack) &
      (square(change.x * (1 / 0.35f)) + (square(change.y) + square(change.z)) * (1 / square(0.18f)) < 1);
  return sum(where(continues, FloatLanes{} + 1)) / kLanes;
}

// The correlation of two sides' changes of tone, from each point to the nearest that faces alike.
// Shading, and a shiny lid that mirrors another room, change little over such a step.
struct Pattern {
  static constexpr int kMaxPoints = 320;
  float columns[6][kMaxPoints];  // of the point, and of the normal as a length
  Vec3 ours[kMaxPoints], theirs[kMaxPoints];
  int count = 0;

  ALWAYS_INLINE void add(Vec3 point, Vec3 normal, Vec3 a, Vec3 b) {
    if (count == kMaxPoints) return;
    const float values[6] = {point.x, point.y, point.z, normal.x, normal.y, normal.z};
    for (int i = 0; i < 6; ++i) columns[i][count] = values[i];
    ours[count] = a, theirs[count++] = b;
  }

  ALWAYS_INLINE float correlation(float arm) const {
    const int searched = count / kLanes * kLanes;
    float product = 0, our_squares = 0.02f * count + 1, their_squares = our_squares;
    for (int i = 0; i < count && searched; ++i) {
      FloatLanes least = FloatLanes{} + INFINITY;
      IntLanes rows = {};
      for (int j = 0; j < searched; j += kLanes) {
        FloatLanes gaps[2] = {};
        for (int k = 0; k < 6; ++k) {
          const FloatLanes along = load<FloatLanes>(columns[k] + j) - columns[k][i];
          gaps[k / 3] += along * along;
        }
        const FloatLanes gap = gaps[0] + square(arm / 2) * gaps[1];
        const IntLanes wins = (gap < least) & (gaps[0] > square(arm / 5));
        least = wins ? gap : least, rows = wins ? IntLanes{} + j : rows;
      }
      int lane = 0;
      for (int other = 1; other < kLanes; ++other) lane = least[other] < least[lane] ? other : lane;
      const int j = rows[lane] + lane;
      const Vec3 a = tamed(ours[j] - ours[i]), b = tamed(theirs[j] - theirs[i]);
      product += dot(a, b), our_squares += dot(a, a), their_squares += dot(b, b);
    }
    return product / std::sqrt(our_squares * their_squares);
  }
};

ALWAYS_INLINE Overlap measure(const DepthImage& image, const Rigid& pose, float slack, float arm,
                              bool with_pattern, Facing& facing) {
  FloatLanes area = {}, inliers = {}, violating = {}, occluded = {}, missing = {}, misfit = {}, color = {};
  Pattern pattern;
  for (Block& block : facing.blocks) {
    const Vec3s point = block.placed = turned(pose, block.point) + spread(pose.shift);
    const Vec3s normal = turned(pose, block.normal);
    FloatLanes cosine = -dot(normal, unit(point));
    cosine = where(block.is_used & (cosine > 0), cosine);
    const Hits hits(image.camera, point);
    const Vec3s seen = gather(image.pixels, hits.pixels, &Surfel::point);
    const IntLanes is_read = hits.inside & (seen.z > 0);
    const FloatLanes behind = (seen.z - point.z) * (1 / slack);
    const IntLanes is_near = size_of(behind) * (cosine > kSteepest ? cosine : FloatLanes{} + kSteepest) <= 1;
    const IntLanes is_inlier = is_read & is_near & (cosine > 0) &
                               (dot(gather(image.pixels, hits.pixels, &Surfel::normal), normal) >= kAlike);
    area += cosine, inliers += where(is_inlier, cosine), missing += where(~is_read, cosine);
    violating += where(is_read & ~is_near & (behind > kBehind), cosine);
    occluded += where(is_read & ~is_near & (behind < -kInFront), cosine);
    const FloatLanes height = size_of(dot(seen - point, normal)) * (1 / slack);
    misfit += where(is_inlier, height < 1 ? cosine * height : cosine);
    const Vec3s ours = tone(block.color), theirs = tone(gather(image.pixels, hits.pixels, &Surfel::color));
    color += where(is_inlier, cosine * likeness(ours, theirs));
    for (int lane = 0; lane < kLanes && with_pattern; ++lane) {
      if (is_inlier[lane]) pattern.add(point[lane], normal[lane], ours[lane], theirs[lane]);
    }
  }
  const float all = sum(area) + 1e-9f, agreeing = sum(inliers) + 1e-12f;
  return {agreeing / all,
          sum(area - inliers - violating - occluded - missing) / all,
          sum(violating) / all,
          sum(occluded) / all,
          sum(missing) / all,
          sum(misfit) / agreeing,
          all / facing.passed,
          agreeing > 0.1f * all ? continued_share(image, facing, slack) : 1,
          sum(color) / agreeing,
          with_pattern ? pattern.correlation(arm) : 0};
}

// Flattened, as a function without AVX would pass vectors in another way.
VECTORISED __attribute__((flatten)) Overlap align_one(Surface model, const DepthImage& image, Tolerance tolerance,
                             const Schedule& schedule, Facing& facing, double* matrix,
                             double* information) {
  Rigid pose = Rigid::read(matrix);
  facing.choose(model, pose, schedule.points);
  const float share = 1 / (facing.count + 1e-9f);
  Vec3s total = {};
  FloatLanes squares = {};
  for (const Block& b : facing.blocks) total = total + choose(b.is_used, b.point, spread({}));
  const Vec3 centre = share * Vec3{sum(total.x), sum(total.y), sum(total.z)};
  for (const Block& b : facing.blocks) {
    squares += where(b.is_used, dot(b.point - spread(centre), b.point - spread(centre)));
  }
  const float arm = std::sqrt(square(model.spacing) + share * sum(squares));
  const float slack = tolerance.at(pose(centre).z);
  const bool with_shades = schedule.shade_weight > 0 && std::min(image.camera.width, image.camera.height) > 2;
  for (int step = 0; step < schedule.steps; ++step) {
    const float reach = schedule.first_reach * std::pow(schedule.last_reach / schedule.first_reach,
                                                        step / std::max(schedule.steps - 1.f, 1.f));
    NormalEquations equations{pose(centre), arm};
    add_pairs(image, pose, std::max(reach, slack), step, with_shades, facing, equations);
    if (with_shades) add_shades(facing.blocks, schedule.shade_weight * slack, equations);
    pose = equations.solve() * pose;
    if (information) equations.write_information(information);
  }
  pose.write(matrix);
  return measure(image, pose, std::max(slack, schedule.last_reach / 2), arm, with_shades, facing);
}

}  // namespace

void align(Surface model, DepthImage image, Tolerance tolerance, Schedule schedule, int count,
           double* poses, Overlap* overlaps, double* information) {
  Facing facing;
  for (int i = 0; i < count; ++i) {
    overlaps[i] = align_one(model, image, tolerance, schedule, facing, poses + 16 * i,
                            information ? information + 36 * i : nullptr);
  }
}

}  // namespace pcl_ga
