#include "histograms/pairs.h"

#include <stdexcept>
#include <type_traits>
#include <utility>

#include "common/grid.h"
#include "common/vector.h"

namespace pcl_ga {
namespace {

using Point = Pairs::Point;

enum Column {
  kDistance, kNormalCosine, kKeypointSlope, kNeighbourSlope, kTwist,
  kLightness, kRedness, kBlueness, kColumnCount
};

Rgb color_at(const PointArrays& arrays, int row) {
  const uint8_t* color = arrays.colors + 3 * row;
  return {color[0], color[1], color[2]};
}

Point point_at(const PointArrays& arrays, int row) {
  Point point{};
  std::copy_n(arrays.positions + 3 * row, 3, point.position);
  if (arrays.normals) std::copy_n(arrays.normals + 3 * row, 3, point.normal);
  if (arrays.colors) point.light = light_of(color_at(arrays, row));
  return point;
}

VECTORISED void gather_shape(const Point keypoint, const Point* __restrict surface,
                             const int* __restrict neighbours, int count,
                             float* __restrict columns) {
  const auto [kx, ky, kz] = keypoint.normal;
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const float* point = surface[0].position + neighbours[i] * int(sizeof(Point) / sizeof(float));
    const float dx = point[0] - keypoint.position[0], dy = point[1] - keypoint.position[1],
                dz = point[2] - keypoint.position[2];
    const float nx = point[3], ny = point[4], nz = point[5];
    const float distance = std::sqrt(dx * dx + dy * dy + dz * dz);
    const float per_distance = 1 / distance;  // a point paired with itself gets NaN slopes
    columns[kDistance * count + i] = distance;
    columns[kNormalCosine * count + i] = kx * nx + ky * ny + kz * nz;
    columns[kKeypointSlope * count + i] = (kx * dx + ky * dy + kz * dz) * per_distance;
    columns[kNeighbourSlope * count + i] = (nx * dx + ny * dy + nz * dz) * per_distance;
    columns[kTwist * count + i] =
        ((dy * kz - dz * ky) * nx + (dz * kx - dx * kz) * ny + (dx * ky - dy * kx) * nz) *
        per_distance;
  }
}

void gather_light(const Point* surface, const int* neighbours, int count, float* columns) {
  for (int i = 0; i < count; ++i) {
    const Light light = surface[neighbours[i]].light;
    columns[kLightness * count + i] = light.lightness;
    columns[kRedness * count + i] = light.redness;
    columns[kBlueness * count + i] = light.blueness;
  }
}

// Calls use(function) if the measure's function takes these arguments.
template <typename... Arguments, typename Use>
ALWAYS_INLINE void with_measure(int measure, Use use) {
  int number = 0;
  for_each_measure([&](const char*, Reads, auto function) {
    if constexpr (std::is_invocable_v<decltype(function), Arguments...>)
      if (number == measure) use(function);
    ++number;
  });
}

// Each measure becomes its own loop here, which loads only the columns that it reads.
VECTORISED __attribute__((flatten)) void encode_columns(int measure, const float* columns,
                                                        int stride, int count, Light keypoint,
                                                        Light mean, Code* codes) {
  with_measure<Pair>(measure, [=](auto value_of) {
    for (int i = 0; i < count; ++i) {
      const auto at = [=](Column column) { return columns[int64_t(column) * stride + i]; };
      const Light light{at(kLightness), at(kRedness), at(kBlueness)};
      const Light step{light.lightness - keypoint.lightness, light.redness - keypoint.redness,
                       light.blueness - keypoint.blueness};
      const float value = value_of(Pair{at(kDistance), at(kNormalCosine), at(kKeypointSlope),
                                        at(kNeighbourSlope), at(kTwist), step, light, mean});
      const float scaled = value * 65536 - 0.5f;
      const float floored = scaled < 0 ? 0 : scaled;
      const float clamped = floored > kMissing - 1 ? kMissing - 1 : floored;
      codes[i] = Code(int(clamped == clamped ? clamped : kMissing));
    }
  });
}

VECTORISED __attribute__((flatten)) void bin_colors(int measure, const uint32_t* packed, int count,
                                                    int bins, uint16_t* out) {
  with_measure<Rgb, int>(measure, [=](auto bin_of_color) {
    for (int i = 0; i < count; ++i) {
      const int color = packed[i];
      out[i] = bin_of_color(Rgb{color >> 16, color >> 8 & 255, color & 255}, bins);
    }
  });
}

}  // namespace

const std::vector<MeasureInfo>& measures() {
  static const auto table = [] {
    std::vector<MeasureInfo> table;
    for_each_measure([&](const char* name, Reads reads, auto) {
      table.push_back({name, reads == Reads::kNormals, reads >= Reads::kLight, reads >= Reads::kRgb,
                       reads == Reads::kRgbJointly});
    });
    return table;
  }();
  return table;
}

Pairs::Pairs(PointArrays surface, PointArrays keypoints, std::vector<double> edges,
             int64_t max_pairs)
    : shell_count_(edges.size() - 1) {
  const Grid grid(surface.positions, surface.count, edges.back());
  surface_.reserve(surface.count);
  double lightness = 0, redness = 0, blueness = 0;
  for (const int row : grid.order()) {
    const Light light = surface_.emplace_back(point_at(surface, row)).light;
    lightness += light.lightness, redness += light.redness, blueness += light.blueness;
    const Rgb color = surface.colors ? color_at(surface, row) : Rgb{};
    packed_colors_.push_back(color.red << 16 | color.green << 8 | color.blue);
  }
  mean_light_ = {float(lightness / surface.count), float(redness / surface.count),
                 float(blueness / surface.count)};

  Grid::Neighbours found;
  // A few keypoints foretell the total, so that too large a job is refused at once.
  constexpr int kProbes = 8;
  int64_t expected = 0;
  for (int probe = 0; probe < kProbes && keypoints.count; ++probe) {
    const int64_t keypoint = int64_t(keypoints.count) * (2 * probe + 1) / (2 * kProbes);
    grid.search_shell(keypoints.positions + 3 * keypoint, edges.front(), edges.back(), found);
    expected += int64_t(found.count) * keypoints.count / kProbes;
  }
  if (expected > max_pairs) throw std::overflow_error("too many pairs");
  neighbours_.reserve(expected + expected / 4);

  for (int row = 0; row < keypoints.count; ++row) {
    keypoints_.push_back(point_at(keypoints, row));
    for (int shell = 0; shell < shell_count_; ++shell) {
      starts_.push_back(neighbours_.size());
      grid.search_shell(keypoints.positions + 3 * row, edges[shell], edges[shell + 1], found);
      neighbours_.insert(neighbours_.end(), found.places.begin(),
                         found.places.begin() + found.count);
    }
    if (int64_t(neighbours_.size()) > max_pairs) throw std::overflow_error("too many pairs");
  }
  starts_.push_back(neighbours_.size());
}

int64_t Pairs::bytes() const {
  return surface_.size() * (sizeof(Point) + sizeof(uint32_t)) + starts_.capacity() * sizeof(int) +
         neighbours_.capacity() * sizeof(int) +
         neighbours_.size() * remembered_.size() * sizeof(Code);
}

void Pairs::remember(int measure) {
  neighbours_.shrink_to_fit();
  if (measures().at(measure).exact || remembered_.count(measure)) return;
  std::vector<Code> codes(neighbours_.size());
  Reader reader(*this);
  for (int keypoint = 0; keypoint < keypoint_count(); ++keypoint) {
    const int begin = start(keypoint, 0), end = start(keypoint, shell_count_);
    reader.select(keypoint, begin, end);
    reader.encode(measure, begin, end, codes.data() + begin);
  }
  remembered_[measure] = std::move(codes);
}

const Code* Pairs::remembered(int measure) const {
  const auto found = remembered_.find(measure);
  return found == remembered_.end() ? nullptr : found->second.data();
}

std::vector<uint16_t> Pairs::bins_of_points(int measure, int bins) const {
  std::vector<uint16_t> result(surface_.size());
  bin_colors(measure, packed_colors_.data(), result.size(), bins, result.data());
  return result;
}

void Pairs::Reader::select(int keypoint, int begin, int end) {
  keypoint_ = keypoint, begin_ = begin, count_ = end - begin;
  has_shape_ = has_light_ = false;
}

void Pairs::Reader::encode(int measure, int begin, int end, Code* codes) {
  if (begin == end) return;
  if (columns_.size() < size_t(count_) * kColumnCount) columns_.resize(size_t(count_) * kColumnCount);
  const Point& keypoint = pairs_.keypoints_[keypoint_];
  const int* neighbours = pairs_.neighbours() + begin_;
  if (measures()[measure].needs_color) {
    if (!std::exchange(has_light_, true))
      gather_light(pairs_.surface_.data(), neighbours, count_, columns_.data());
  } else if (!std::exchange(has_shape_, true)) {
    gather_shape(keypoint, pairs_.surface_.data(), neighbours, count_, columns_.data());
  }
  encode_columns(measure, columns_.data() + (begin - begin_), count_, end - begin, keypoint.light,
                 pairs_.mean_light_, codes);
}

}  // namespace pcl_ga
