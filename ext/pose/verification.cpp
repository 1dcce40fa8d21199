// Compares a drawing of a model with what the camera saw: depth, outline, region and texture.
#include <algorithm>

#include "pose/pixels.h"

namespace pcl_ga {
namespace {

constexpr float kGrazing = 0.3f;  // at a lesser cosine, a sensor may see anything or nothing
constexpr float kHorizon = 0.55f;  // a view's outermost normals have no greater one
constexpr int kOutlinePoints = 120;
constexpr int kNear = 2, kFar = 9, kShift = 4;  // steps across an outline; see `edge_score`
constexpr int kProfile = kFar + kShift;
constexpr float kEdgeNoise = 0.04f;

// Sums over any box of a grid, each in constant time.
template <typename Value>
class Integral {
 public:
  template <typename At>
  ALWAYS_INLINE Integral(int width, int height, At value_at)
      : width_(width), height_(height), sums_((width + 1) * (height + 1)) {
    for (int row = 0; row < height; ++row) {
      Value run{};
      Value* line = &sums_[(row + 1) * (width + 1) + 1];
      for (int column = 0; column < width; ++column) {
        run += value_at(row * width + column);
        line[column] = line[column - width - 1] + run;
      }
    }
  }

  ALWAYS_INLINE Value around(int row, int column, int reach) const {
    const int left = std::max(column - reach, 0), right = std::min(column + reach + 1, width_);
    const Value* top = &sums_[std::max(row - reach, 0) * (width_ + 1)];
    const Value* bottom = &sums_[std::min(row + reach + 1, height_) * (width_ + 1)];
    return bottom[right] - bottom[left] - top[right] + top[left];
  }

 private:
  int width_, height_;
  std::vector<Value> sums_;
};

// Not FloatLanes itself, whose alignment a vector would ignore without AVX.
struct Row {
  float values[kLanes];
  ALWAYS_INLINE float operator[](int lane) const { return values[lane]; }
  ALWAYS_INLINE FloatLanes lanes() const { return load<FloatLanes>(values); }
  static ALWAYS_INLINE Row of(FloatLanes lanes) { return load<Row>(&lanes); }
  ALWAYS_INLINE Row operator+(const Row& other) const { return of(lanes() + other.lanes()); }
  ALWAYS_INLINE Row operator-(const Row& other) const { return of(lanes() - other.lanes()); }
  ALWAYS_INLINE void operator+=(const Row& other) { *this = *this + other; }
};

class Comparison {
 public:
  ALWAYS_INLINE Comparison(const Drawing& drawing, const Frame& frame, const DepthImage& image,
                           Tolerance tolerance, const Observation& seen)
      : drawing_(drawing), frame_(frame), image_(image), tolerance_(tolerance), seen_(seen),
        width_(drawing.camera.width), height_(drawing.camera.height),
        drawn_(width_, height_, [&](int at) { return int(drawing.depth[at] > 0); }) {}

  Evidence evidence{};

  ALWAYS_INLINE void compare_depth() {
    Vec3 normals{};
    for (int row = 0, at = 0; row < height_; ++row) {
      for (int column = 0; column < width_; ++column, ++at) {
        const float depth = drawing_.depth[at];
        if (depth == 0) continue;
        const int pixel = frame_pixel(column, row);
        const Vec3 ray = ray_of(drawing_.camera, column, row), normal = drawing_.normals[at];
        const float cosine = -dot(normal, unit(ray)), slack = tolerance_.at(depth);
        seen_.depth[at] = pixel < 0 ? 0 : frame_.depth[pixel];
        const State state = seen_.states[at] =
            pixel < 0 ? kOutside : state_of(seen_.depth[at], depth, cosine, slack);
        if (state == kInlier) {
          evidence.inliers += 1, normals += normal;
          evidence.area += square(depth) / (drawing_.camera.fx * drawing_.camera.fy * std::max(cosine, kGrazing));
          evidence.misfit += std::abs(seen_.depth[at] - depth) * cosine / slack;
          continue;
        }
        // Sensors blur outlines, and a calibration shifts them.
        const int reach = std::max(int(slack * drawing_.camera.fx / depth / 2 + 0.5f), 1);
        const float inner = drawn_.around(row, column, reach) / square(2 * reach + 1);
        const bool is_shown = state == kOccluded || state == kOutside;
        const float weight = is_shown ? 1 : (inner < 1 ? 0.25f : 1) * (cosine < kGrazing ? 0.3f : 1);
        (&evidence.inliers)[state - kInlier] += weight;
        if (state == kClashing && seen_.depth[at] < depth) evidence.covered += weight;
      }
    }
    const float share = 1 / (evidence.inliers + 1e-9f);
    evidence.misfit *= share, evidence.relief = 1 - share * norm(normals);
  }

  ALWAYS_INLINE void compare_outline(Vec3 seen_from) {
    std::vector<int> rim;
    for (int at = width_; at < width_ * (height_ - 1); ++at) {
      const float* depth = drawing_.depth + at;
      if (*depth == 0 || depth[1] * depth[-1] * depth[width_] * depth[-width_] > 0) continue;
      if (drawn_.around(at / width_, at % width_, 2) < 21) rim.push_back(at);  // and is no pinhole
    }
    const int count = std::min<int>(rim.size(), kOutlinePoints);
    std::vector<Crossing> crossings;
    for (int i = 0; i < count; ++i) {
      // Golden steps, as even ones would fall in step with the rows.
      const int at = rim[size_t((i + std::fmod(i * 0.618f, 1.f)) * rim.size() / count) % rim.size()];
      Crossing crossing;
      if (cross_outline(at, seen_from, crossing)) crossings.push_back(crossing);
    }
    if (crossings.empty()) {  // an outline that is nowhere in sight proves nothing
      evidence.seamless = 0.5f;
      return;
    }
    float best = -1;
    for (int down = -kShift; down <= kShift && frame_.picture; ++down) {
      for (int right = -kShift; right <= kShift; ++right) {
        const float length = std::sqrt(float(right * right + down * down));
        if (length > kShift) continue;
        float total = 0;
        for (const Crossing& one : crossings) total += one.score_at(right, down);
        total -= 0.004f * length * crossings.size();
        if (total > best) best = total, shift_[0] = right, shift_[1] = down;
      }
    }
    const float share = 1.f / crossings.size();
    for (const Crossing& one : crossings) {
      const float score = frame_.picture ? one.score_at(shift_[0], shift_[1]) : 0;
      evidence.steps += share * one.steps;
      evidence.edges += share * score, evidence.seamless += share * one.continues * (1 - score);
    }
  }

  ALWAYS_INLINE void compare_colors() {
    const int ring = 2 + int(std::sqrt(float(drawn_.around(0, 0, width_ + height_))) / 10);
    std::vector<Vec3> tones(width_ * height_);
    float counts[2][512] = {}, totals[2] = {1e-9f, 1e-9f};
    for (int row = 0, at = 0; row < height_; ++row) {
      for (int column = 0; column < width_; ++column, ++at) {
        const bool is_ring = drawing_.depth[at] == 0;
        if ((is_ring && !drawn_.around(row, column, ring)) || !sample_picture(column, row)) continue;
        const Vec3 t = tones[at] = tone(seen_.colors + 3 * at);
        if (is_ring ? drawn_.around(row, column, 1) > 0 : !is_in_sight(at)) continue;
        auto bin = [](float value) { return int(4.5f + 3.49f * value / (std::abs(value) + 0.3f)); };
        ++counts[is_ring][64 * std::clamp(int(t.x / 0.35f + 5.6f), 0, 7) + 8 * bin(t.y) + bin(t.z)];
        ++totals[is_ring];
      }
    }
    float shared = 0;
    for (int bin = 0; bin < 512; ++bin) shared += std::sqrt(counts[0][bin] * counts[1][bin]);
    evidence.region = totals[0] > 1 && totals[1] > 1 ? 1 - shared / std::sqrt(totals[0] * totals[1]) : 0;
    compare_texture(tones);
  }

 private:
  // A line across the outline.
  struct Crossing {
    float x, y;  // outward
    bool continues, steps;
    float scores[2 * kShift + 1];  // of a colour edge, if the outline were so many steps further out
    ALWAYS_INLINE float score_at(int right, int down) const {
      return scores[int(x * right + y * down + kShift + 0.5f)];
    }
  };

  // In the frame's pixels. A close object's outline is as much less exact as it is larger.
  ALWAYS_INLINE float step() const { return std::max(drawing_.stride / 3.f, 1.f); }

  ALWAYS_INLINE int frame_pixel(float column, float row) const {
    const float u = drawing_.left + (column + 0.5f) * drawing_.stride;
    const float v = drawing_.top + (row + 0.5f) * drawing_.stride;
    const bool inside = (u >= 0) & (u < frame_.camera.width) & (v >= 0) & (v < frame_.camera.height);
    return inside ? int(v) * frame_.camera.width + int(u) : -1;
  }

  ALWAYS_INLINE bool is_in_sight(int at) const {
    return seen_.states[at] != kNone && seen_.states[at] != kOccluded && seen_.states[at] != kOutside;
  }

  // Writes the mean of the picture under a pixel, shifted as the outline was.
  ALWAYS_INLINE bool sample_picture(int column, int row) {
    const int stride = drawing_.stride, width = frame_.camera.width;
    const int u = drawing_.left + column * stride + int(shift_[0] * step());
    const int v = drawing_.top + row * stride + int(shift_[1] * step());
    if (u < 0 || v < 0 || u + stride > width || v + stride > frame_.camera.height) return false;
    int sums[3] = {};
    for (int down = 0; down < stride; ++down) {
      const uint8_t* rgb = frame_.picture + 3 * (size_t(v + down) * width + u);
      for (int i = 0; i < stride; ++i, rgb += 3) sums[0] += rgb[0], sums[1] += rgb[1], sums[2] += rgb[2];
    }
    const float share = 1 / square(stride);
    for (int i = 0; i < 3; ++i) seen_.colors[3 * (row * width_ + column) + i] = sums[i] * share;
    return true;
  }

  // False where the outline is hidden, or is not the object's own.
  ALWAYS_INLINE bool cross_outline(int at, Vec3 seen_from, Crossing& crossing) const {
    const int row = at / width_, column = at % width_;
    auto mass = [&](int down, int right) {
      return drawn_.around(std::clamp(row + down, 0, height_ - 1), std::clamp(column + right, 0, width_ - 1), 2);
    };
    const Vec3 out = unit({float(mass(0, -2) - mass(0, 2)), float(mass(-2, 0) - mass(2, 0)), 0});
    const Vec3 ray = ray_of(drawing_.camera, column, row), normal = drawing_.normals[at];
    // A view of a curved thing ends at its horizon, and from another side more is seen.
    const bool was_horizon = dot(seen_from, seen_from) > 0 &&
                             dot(normal, seen_from) < std::min(kHorizon, -dot(normal, unit(ray)) - 0.1f);
    if (!is_in_sight(at) || was_horizon || dot(out, out) == 0) return false;

    const float depth = drawing_.depth[at], slack = tolerance_.at(depth);
    const Surfel* within = pixel_at(image_, ray - 1 / image_.camera.fx * out);
    const Surfel* beyond = pixel_at(image_, ray + 3 / image_.camera.fx * out);
    if (!within || !beyond) return false;
    const bool both_read = within->point.z > 0 && beyond->point.z > 0;
    crossing = {out.x, out.y, both_read && goes_on(within->point, within->normal, beyond->point, beyond->normal, slack)};
    if (!crossing.continues && beyond->point.z > 0 && beyond->point.z < depth - 5 * slack) return false;
    crossing.steps = steps_back(column, row, out, slack);
    if (frame_.picture) score_edges(column + out.x / 2, row + out.y / 2, crossing);
    return true;
  }

  // Whether the model is seen just within its outline, and something further back just beyond.
  ALWAYS_INLINE bool steps_back(int column, int row, Vec3 out, float slack) const {
    const float depth = drawing_.depth[row * width_ + column];
    const float reach = std::max(0.7f * slack * drawing_.camera.fx / depth, 1.f);
    auto reading = [&](float along) {
      const int pixel = frame_pixel(column + (along + 0.5f) * out.x, row + (along + 0.5f) * out.y);
      return pixel < 0 ? 0 : frame_.depth[pixel];
    };
    const float within = reading(-reach), beyond = reading(reach);
    if (std::abs(within - depth) > 4 * slack) return false;
    return beyond == 0 || beyond - within > slack + 2 * std::max(within - reading(-2 * reach), 0.f) * (reading(-2 * reach) > 0);
  }

  // The strongest edge that runs along the outline and is near, against the strongest in the area.
  ALWAYS_INLINE void score_edges(float column, float row, Crossing& crossing) const {
    constexpr int kCount = 2 * kProfile + 3;
    const Pinhole& camera = frame_.camera;
    const float u = drawing_.left + (column + 0.5f) * drawing_.stride, x = step() * crossing.x;
    const float v = drawing_.top + (row + 0.5f) * drawing_.stride, y = step() * crossing.y;
    Vec3 sums[kCount], turns[kCount];
    for (int i = 0; i < kCount; ++i) {
      auto at = [&](float aside) {
        const int along = i - kProfile - 1;
        const int right = std::clamp(int(u + along * x - aside * y), 0, camera.width - 1);
        const int down = std::clamp(int(v + along * y + aside * x), 0, camera.height - 1);
        return tone(frame_.picture + 3 * (size_t(down) * camera.width + right));
      };
      const Vec3 first = at(-1.5f), last = at(1.5f);
      sums[i] = first + at(0) + last, turns[i] = last - first;
    }
    float strengths[kCount - 2];
    for (int i = 1; i < kCount - 1; ++i) {
      const float across = norm(sums[i + 1] - sums[i - 1]) / 3;
      const float along = norm(turns[i - 1] + turns[i] + turns[i + 1]) / 4.5f;
      strengths[i - 1] = std::max(across - along, 0.f);
    }
    for (int shift = 0; shift <= 2 * kShift; ++shift) {
      const float* middle = strengths + kFar + shift;
      const float near = *std::max_element(middle - kNear, middle + kNear + 1);
      crossing.scores[shift] = near / (*std::max_element(middle - kFar, middle + kFar + 1) + kEdgeNoise);
    }
  }

  // Correlates the two sides' tones at two scales, each less its surroundings.
  ALWAYS_INLINE void compare_texture(const std::vector<Vec3>& tones) {
    std::vector<int> inner;
    for (int row = 1; row < height_ - 1; ++row) {
      for (int column = 1; column < width_ - 1; ++column) {
        const int at = row * width_ + column;
        if (is_in_sight(at) && drawn_.around(row, column, 1) == 9) inner.push_back(at);
      }
    }
    std::vector<Row> rows(width_ * height_);
    for (const int at : inner) {
      const Vec3 a = tone(drawing_.albedo + 3 * at), b = tones[at];
      rows[at] = {{a.x, a.y, a.z, 1, b.x, b.y, b.z}};
    }
    const Integral<Row> sums(width_, height_, [&](int at) { return rows[at]; });
    auto mean = [&](int at, int reach) {
      const FloatLanes total = sums.around(at / width_, at % width_, reach).lanes();
      return total * (1 / total[3]);
    };
    const float size = std::sqrt(float(inner.size()));
    const int fine = size > 60, middle = 2 + fine, wide = 3 + int(size / 10);
    std::vector<Row> bands[2] = {std::vector<Row>(rows.size()), std::vector<Row>(rows.size())};
    std::vector<Row> patches;
    Vec3 total{};
    float squares = 0;
    for (size_t i = 0; i < inner.size(); ++i) {
      const int at = inner[i];
      const FloatLanes own = mean(at, middle - 1);
      const FloatLanes changes[2] = {mean(at, fine) - mean(at, middle + 1), own - mean(at, 2 * wide)};
      for (int band = 0; band < 2; ++band) {
        const FloatLanes d = changes[band];
        const float usual = band ? 0.25f : 0.12f;
        const Vec3 a = tamed({d[0], d[1], d[2]}, usual), b = tamed({d[4], d[5], d[6]}, usual);
        bands[band][at] = {{a.x, a.y, a.z, 0, b.x, b.y, b.z, 0}};
      }
      if (i % (3 + 2 * (inner.size() / 200)) > 0) continue;
      const Vec3 albedo{float(drawing_.albedo[3 * at]), float(drawing_.albedo[3 * at + 1]), float(drawing_.albedo[3 * at + 2])};
      patches.push_back(Row::of(own)), total += albedo, squares += dot(albedo, albedo);
    }
    if (patches.empty()) return;
    evidence.contrast = std::sqrt(std::abs(squares - dot(total, total) / patches.size()) / (3 * patches.size()) + 1);
    compare_patches(patches);
    using Four = float __attribute__((vector_size(16)));
    const int skip = 1 + inner.size() / 1000 * 2;
    for (int band = 0; band < 2; ++band) {
      auto product = [&](int first, int second, int offset) {
        Four sum = {};
        for (size_t i = 0; i < inner.size(); i += skip) {
          const int other = std::clamp<int>(inner[i] + offset, 0, rows.size() - 1);
          sum += load<Four>(bands[band][inner[i]].values + first) * load<Four>(bands[band][other].values + second);
        }
        return (sum[0] + sum[1] + sum[2]) * skip / (inner.size() + 1e-9f);
      };
      float best = -1;
      for (int down = -1; down <= 1; ++down) {
        for (int right = -1; right <= 1; ++right) best = std::max(best, product(0, 4, down * width_ + right));
      }
      evidence.texture += best / std::sqrt((product(0, 0, 0) + 0.03f) * (product(4, 4, 0) + 0.03f)) / 2;
    }
  }

  // The two sides' mean tones over small areas, so that a changed label costs only its share.
  ALWAYS_INLINE void compare_patches(std::vector<Row>& patches) {
    const auto middle = patches.begin() + patches.size() / 2;
    std::nth_element(patches.begin(), middle, patches.end(),
                     [](const Row& a, const Row& b) { return a[4] - a[0] < b[4] - b[0]; });
    const float exposure = std::clamp((*middle)[4] - (*middle)[0], -0.4f, 0.6f), share = 1.f / patches.size();
    FloatLanes means = {};
    for (const Row& p : patches) {
      evidence.color += share * likeness(Vec3{p[0] + exposure, p[1], p[2]}, Vec3{p[4], p[5], p[6]});
      means += share * p.lanes();
    }
    const Vec3 ours{0, means[1], means[2]}, theirs{0, means[5], means[6]};
    const Vec3 gap = theirs - std::clamp(dot(ours, theirs) / (dot(ours, ours) + 1e-6f), 0.6f, 2.f) * ours;
    evidence.tint_gap = dot(gap, gap) / (square(0.15f) + 0.03f * dot(theirs, theirs));
  }

  const Drawing& drawing_;
  const Frame& frame_;
  const DepthImage& image_;
  const Tolerance tolerance_;
  const Observation& seen_;
  const int width_, height_;
  const Integral<int> drawn_;
  int shift_[2] = {};  // steps by which the picture misses the depth here
};

}  // namespace

VECTORISED __attribute__((flatten)) Evidence compare(Drawing drawing, Vec3 seen_from, Frame frame, DepthImage image,
                            Tolerance tolerance, Observation observation) {
  Comparison comparison(drawing, frame, image, tolerance, observation);
  comparison.compare_depth();
  comparison.compare_outline(seen_from);
  if (frame.picture) comparison.compare_colors();
  return comparison.evidence;
}

}  // namespace pcl_ga
