#include "histograms/surface.h"

#include <limits>

#include "common/vector.h"

namespace pcl_ga {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr Quad kNoValues{kNaN, kNaN, kNaN, kNaN};

constexpr int kMaxColumnsAcross = 512, kMaxVoxels = 100'000;  // beyond these, voxels grow
constexpr float kLayerDepth = 2;       // in voxels; depth is noisier than the other two axes
constexpr float kNormalRadius = 2.4f;  // in voxels
constexpr int kNormalReach = 2;        // in columns
constexpr int kSlots = 4;
constexpr int kMaxDraws = 4 * kNeighbours;  // for one keypoint

ALWAYS_INLINE float dot(Quad a, Quad b) {
  const Quad product = a * b;
  return product[0] + product[1] + product[2];
}

Quad cross(Quad a, Quad b) {
  return Quad{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0};
}

Quad unit(Quad vector) { return vector / std::sqrt(dot(vector, vector)); }

// Even draws from the unit disc, each with a slot of the column that it falls in.
struct Disc {
  static constexpr int kSize = 4096;
  float x[kSize], y[kSize];
  int32_t slot[kSize];

  Disc() {
    for (uint32_t i = 0; i < kSize; ++i) {
      const double radius = std::sqrt(std::ldexp(i * kPlasticStep, -32));
      const double angle = 2 * M_PI * std::ldexp(i * kPlasticSquaredStep, -32);
      x[i] = radius * std::cos(angle), y[i] = radius * std::sin(angle);
      slot[i] = scaled(i * kGoldenStep, kSlots);
    }
  }
};
const Disc kDisc;

ALWAYS_INLINE IntLanes clamped_cells(const FloatLanes& places, int count) {
  const FloatLanes floored = places < 0 ? 0 : places;
  return __builtin_convertvector(floored > float(count - 1) ? float(count - 1) : floored, IntLanes);
}

struct Symmetric {
  float xx, yy, zz, xy, yz, zx;

  ALWAYS_INLINE float trace() const { return xx + yy + zz; }
  // Its largest eigenvalue is along this one's smallest.
  ALWAYS_INLINE Symmetric adjugate() const {
    return {yy * zz - yz * yz, zz * xx - zx * zx, xx * yy - xy * xy,
            yz * zx - xy * zz, zx * xy - yz * xx, xy * yz - zx * yy};
  }
  ALWAYS_INLINE Symmetric normalised_square() const {
    const float s = 1 / trace();
    const float a = xx * s, b = yy * s, c = zz * s, d = xy * s, e = yz * s, f = zx * s;
    return {a * a + d * d + f * f, d * d + b * b + e * e, f * f + e * e + c * c,
            a * d + d * b + f * e, d * f + b * e + e * c, a * f + d * e + f * c};
  }
  // By power iteration, which has no branches and so vectorises.
  ALWAYS_INLINE Vector leading_direction() const {
    const Symmetric m =
        normalised_square().normalised_square().normalised_square().normalised_square();
    const bool by_x = (m.xx > m.yy) & (m.xx > m.zz), by_y = m.yy > m.zz;
    const Vector column{by_x   ? m.xx
                        : by_y ? m.xy
                               : m.zx,
                        by_x   ? m.xy
                        : by_y ? m.yy
                               : m.yz,
                        by_x   ? m.zx
                        : by_y ? m.yz
                               : m.zz};
    const float scale = 1 / length(column);
    return {column.x * scale, column.y * scale, column.z * scale};
  }
};

struct Moments {
  Quad sums{}, squares{}, products{};
  float weights = 0;

  ALWAYS_INLINE void add(Quad offset, float weight) {
    const Quad weighted = offset * weight;
    sums += weighted, squares += weighted * offset, products += weighted * rolled(offset);
    weights += weight;
  }
  ALWAYS_INLINE Symmetric covariance() const {
    const Quad mean = sums / weights;
    const Quad a = squares / weights - mean * mean, b = products / weights - mean * rolled(mean);
    return {a[0], a[1], a[2], b[0], b[1], b[2]};
  }
  static ALWAYS_INLINE Quad rolled(Quad q) { return Quad{q[1], q[2], q[0], q[3]}; }
};

// `columns` holds the six columns of the covariances, in square voxels.
VECTORISED void solve_normals(const float* __restrict columns, int count,
                              const Quad* __restrict positions, float range,
                              Quad* __restrict normals) {
  constexpr float kPatch = 0.04f;  // a voxel's own spread, which makes a lone row face the sensor
  const float* points = reinterpret_cast<const float*>(positions);
  float* out = reinterpret_cast<float*>(normals);
  for (int64_t i = 0; i < count; ++i) {
    const auto at = [=](int64_t column) { return columns[column * count + i]; };
    const Symmetric c{at(0), at(1), at(2), at(3), at(4), at(5)};
    const Vector n = Symmetric{c.xx + kPatch, c.yy + kPatch, c.zz, c.xy, c.yz, c.zx}
                         .adjugate()
                         .leading_direction();
    const float across = n.x * n.x * c.xx + n.y * n.y * c.yy + n.z * n.z * c.zz +
                         2 * (n.x * n.y * c.xy + n.y * n.z * c.yz + n.z * n.x * c.zx);
    const Vector ray{points[4 * i], points[4 * i + 1], points[4 * i + 2] + range};
    const float sign = dot(n, ray) > 0 ? -1 : 1;
    out[4 * i] = sign * n.x, out[4 * i + 1] = sign * n.y, out[4 * i + 2] = sign * n.z;
    out[4 * i + 3] = std::abs(across) / c.trace();
  }
}

float log_level(float level) {
  const int below = std::min(int(level), 254);
  return kLogLevel[below] + (level - below) * (kLogLevel[below + 1] - kLogLevel[below]);
}

}  // namespace

CentredView::CentredView(PointArrays arrays, const float* viewpoint)
    : points(arrays.count), colors(arrays.colors), low(), high() {
  double sums[3] = {};
  for (int64_t row = 0; row < arrays.count; ++row)
    for (int axis = 0; axis < 3; ++axis) sums[axis] += arrays.positions[3 * row + axis];
  Quad sight{};
  centroid_ = Quad{};
  for (int axis = 0; axis < 3; ++axis) {
    centroid_[axis] = sums[axis] / arrays.count;
    sight[axis] = centroid_[axis] - viewpoint[axis];
  }
  range = std::sqrt(dot(sight, sight));
  const Quad z = range > 1e-6f ? sight / range : Quad{0, 0, 1, 0};
  const Quad x = unit(cross(std::abs(z[0]) < 0.8f ? Quad{1, 0, 0, 0} : Quad{0, 1, 0, 0}, z));
  const Quad y = cross(z, x);
  for (int axis = 0; axis < 3; ++axis) rotation_[axis] = Quad{x[axis], y[axis], z[axis], 0};

  Quad least{}, most{};
  for (int64_t row = 0; row < arrays.count; ++row) {
    const Quad point = points[row] = centred(arrays.positions + 3 * row);
    least = point < least ? point : least, most = point > most ? point : most;
  }
  low = least, high = most;
}

Quad CentredView::centred(const float* point) const {
  return rotation_[0] * (point[0] - centroid_[0]) + rotation_[1] * (point[1] - centroid_[1]) +
         rotation_[2] * (point[2] - centroid_[2]) + Quad{0, 0, 0, 1};
}

Surface::Surface(const CentredView& view, float voxel) {
  const Quad extent = view.high - view.low;
  voxel_ = std::max(voxel, std::max({extent[0], extent[1], extent[2]}) / kMaxColumnsAcross);
  while (!fill(view)) voxel_ *= 1.5f;
  deal_slots();
  traits.range = view.range;
  find_traits();
  for (auto* values : {&positions, &colors, &lights}) values->push_back(kNoValues);
}

bool Surface::fill(const CentredView& view) {
  corner_ = view.low - 1.5f * voxel_;  // draws beyond the grid fall in this empty border
  const Quad cells = (view.high - corner_) / voxel_;
  width_ = int(cells[0]) + 3, height_ = int(cells[1]) + 3;

  // Each column is a list of voxels, nearest first. Entry 0 ends every list.
  struct Entry {
    Quad position, color;
    int layer, next;
  };
  std::vector<Entry> entries{Entry{Quad{}, Quad{}, std::numeric_limits<int>::max(), 0}};
  entries.reserve(std::min<size_t>(view.points.size(), kMaxVoxels) + 2);  // links stay valid
  std::vector<int> heads(width_ * height_);
  const Quad per_metre = Quad{1, 1, 1 / kLayerDepth, 0} / voxel_;
  for (size_t row = 0; row < view.points.size(); ++row) {
    const Quad point = view.points[row];
    const auto cell = __builtin_convertvector((point - corner_) * per_metre, IntQuad);
    int* link = &heads[cell[1] * width_ + cell[0]];
    while (entries[*link].layer < cell[2]) link = &entries[*link].next;
    if (entries[*link].layer != cell[2]) {
      if (entries.size() > kMaxVoxels) return false;
      entries.push_back({Quad{}, Quad{}, cell[2], *link});
      *link = entries.size() - 1;
    }
    Entry& entry = entries[*link];
    entry.position += point;
    if (const uint8_t* rgb = view.colors)
      entry.color +=
          __builtin_convertvector(IntQuad{rgb[3 * row], rgb[3 * row + 1], rgb[3 * row + 2]}, Quad);
  }

  for (auto* values : {&positions, &colors, &lights}) values->reserve(entries.size());
  starts_.reserve(heads.size() + 1);
  for (const int head : heads) {
    starts_.push_back(positions.size());
    for (int link = head; link; link = entries[link].next) {
      const float count = entries[link].position[3];
      const Quad color = entries[link].color / count;
      const Light light = light_of(log_level(color[0]), log_level(color[1]), log_level(color[2]));
      positions.push_back(entries[link].position / Quad{count, count, count, 1});
      colors.push_back(color);
      lights.push_back(Quad{light.lightness, light.redness, light.blueness, 0});
    }
  }
  starts_.push_back(positions.size());
  return true;
}

void Surface::deal_slots() {
  const int columns = width_ * height_;
  float points = 0, occupied = 0;
  for (const Quad position : positions) points += position[3];
  for (int column = 0; column < columns; ++column)
    occupied += starts_[column + 1] > starts_[column];
  const float slots_per_point = kSlots * occupied / points;

  slots_.assign(columns * kSlots, positions.size());
  filled_slots_.resize(size_t(occupied) * kSlots);
  int filled = 0;
  for (int column = 0; column < columns; ++column) {
    const int first = starts_[column], end = starts_[column + 1];
    if (first == end) continue;
    float total = 0;
    for (int voxel = first; voxel < end; ++voxel) total += positions[voxel][3];
    const int count = std::clamp(int(total * slots_per_point + 0.5f), 1, kSlots);
    float passed = positions[first][3];
    for (int slot = 0, voxel = first; slot < count; ++slot) {
      while (passed * count < (slot + 0.5f) * total) passed += positions[++voxel][3];
      slots_[column * kSlots + slot] = filled_slots_[filled++] = voxel;
    }
  }
  filled_slots_.resize(filled);
}

void Surface::find_traits() {
  Moments moments;
  Quad light{};
  for (size_t voxel = 0; voxel < positions.size(); ++voxel) {
    moments.add(positions[voxel] * (1 / voxel_), positions[voxel][3]);
    light += lights[voxel] * positions[voxel][3];
  }
  light /= moments.weights;
  traits.mean = {light[0], light[1], light[2]};
  const Symmetric spread = moments.covariance();
  const Vector a = traits.long_axis = spread.leading_direction();
  const Vector b = traits.thin_axis = spread.adjugate().leading_direction();
  const Quad third = cross(Quad{a.x, a.y, a.z}, Quad{b.x, b.y, b.z});
  traits.wide_axis = {third[0], third[1], third[2]};
}

template <typename Visit>
ALWAYS_INLINE void Surface::around(Quad point, Visit visit) const {
  const Quad place = (point - corner_) * (1 / voxel_);
  const int x = std::clamp<float>(place[0], 0, width_ - 1);
  const int y = std::clamp<float>(place[1], 0, height_ - 1);
  const int left = std::max(x - kNormalReach, 0), right = std::min(x + kNormalReach + 1, width_);
  for (int row = std::max(y - kNormalReach, 0); row <= std::min(y + kNormalReach, height_ - 1);
       ++row)
    for (int voxel = starts_[row * width_ + left]; voxel < starts_[row * width_ + right]; ++voxel)
      visit(voxel);
}

void Surface::estimate_normals() {
  if (!normals.empty()) return;
  const int count = nowhere();
  const float squared_radius = kNormalRadius * kNormalRadius, per_metre = 1 / voxel_;
  std::vector<float> columns(6 * count);
  for (int voxel = 0; voxel < count; ++voxel) {
    const Quad centre = positions[voxel];
    Moments moments;
    int found = 0;
    around(centre, [&](int other) {
      const Quad offset = (positions[other] - centre) * per_metre;
      const int is_near = dot(offset, offset) < squared_radius;
      moments.add(offset, positions[other][3] * is_near);
      found += is_near;
    });
    if (found < 3) moments.weights = kNaN;
    const Symmetric c = moments.covariance();
    float* column = &columns[voxel];
    for (const float value : {c.xx, c.yy, c.zz, c.xy, c.yz, c.zx}) *column = value, column += count;
  }
  normals.assign(count + 1, kNoValues);
  solve_normals(columns.data(), count, positions.data(), traits.range, normals.data());
}

std::vector<int> Surface::spread_keypoints(int count) const {
  std::vector<int> keypoints(count);
  for (int i = 0; i < count; ++i)
    keypoints[i] = filled_slots_[evenly_drawn(i, filled_slots_.size())];
  return keypoints;
}

int Surface::voxel_at(Quad point) const {
  int nearest = nowhere();
  float least = std::numeric_limits<float>::infinity();
  around(point, [&](int voxel) {
    const Quad offset = positions[voxel] - point;
    if (dot(offset, offset) < least) least = dot(offset, offset), nearest = voxel;
  });
  return nearest;
}

VECTORISED void Surface::draw(const int* keypoints, int count, float inner, float outer,
                              int* __restrict neighbours) const {
  const float least = std::max(inner * inner, 1e-12f), most = outer * outer;
  const float reach = outer / voxel_ + 0.5f;
  // The disc around a keypoint and the whole view draw each slot alike; the smaller misses less.
  const bool from_disc = M_PI * reach * reach * kSlots < filled_slots_.size();
  uint32_t drawn = 0;
  for (int i = 0; i < count; ++i, neighbours += kNeighbours) {
    const Quad centre = positions[keypoints[i]], place = (centre - corner_) * (1 / voxel_);
    const uint32_t last = drawn + (keypoints[i] == nowhere() ? 0 : kMaxDraws);
    int found = 0;
    for (; drawn != last && found < kNeighbours; drawn += kLanes) {
      int voxels[kLanes];
      if (from_disc) {
        const int first = drawn % Disc::kSize;
        const auto x = clamped_cells(place[0] + reach * load<FloatLanes>(kDisc.x + first), width_);
        const auto y = clamped_cells(place[1] + reach * load<FloatLanes>(kDisc.y + first), height_);
        const IntLanes slots = (y * width_ + x) * kSlots + load<IntLanes>(kDisc.slot + first);
        for (int lane = 0; lane < kLanes; ++lane) voxels[lane] = slots_[slots[lane]];
      } else {
        for (int lane = 0; lane < kLanes; ++lane)
          voxels[lane] = filled_slots_[scaled((drawn + lane) * kPlasticStep, filled_slots_.size())];
      }
      for (const int* four = voxels; four < voxels + kLanes; four += 4) {
        const auto [x, y, z, _] =
            transposed(positions[four[0]] - centre, positions[four[1]] - centre,
                       positions[four[2]] - centre, positions[four[3]] - centre);
        const Quad squared = x * x + y * y + z * z;
        const IntQuad inside = (squared >= least) & (squared < most);  // -1 or 0
        for (int lane = 0; lane < 4; ++lane) neighbours[found] = four[lane], found -= inside[lane];
      }
    }
    for (; found < kNeighbours; ++found) neighbours[found] = nowhere();
  }
}

std::vector<int> Surface::draw_neighbours(const std::vector<int>& keypoints, float inner,
                                          float outer) const {
  std::vector<int> neighbours(keypoints.size() * kNeighbours + kLanes);  // draws overshoot
  draw(keypoints.data(), keypoints.size(), inner, outer, neighbours.data());
  neighbours.resize(keypoints.size() * kNeighbours);
  return neighbours;
}

}  // namespace pcl_ga
