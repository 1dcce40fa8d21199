#include "histograms/pairs.h"

#include <numeric>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "common/vector.h"

namespace pcl_ga {
namespace {

// Positions and normals are gathered into the first six, then turned into the pair's shape.
enum Column {
  kDistance,
  kNormalCosine,
  kKeypointSlope,
  kNeighbourSlope,
  kTwist,
  kSpare,
  kLightness,
  kRedness,
  kBlueness,
  kColumnCount
};

// Copies the three values of each neighbour into three columns, four neighbours at a time.
VECTORISED void gather(const Quad* points, const int* neighbours, int count, float* columns,
                       int64_t stride) {
  int i = 0;
  for (; i + 4 <= count; i += 4) {
    const auto rows = transposed(points[neighbours[i]], points[neighbours[i + 1]],
                                 points[neighbours[i + 2]], points[neighbours[i + 3]]);
    for (int axis = 0; axis < 3; ++axis)
      std::memcpy(columns + axis * stride + i, &rows[axis], sizeof(Quad));
  }
  for (; i < count; ++i)
    for (int axis = 0; axis < 3; ++axis) columns[axis * stride + i] = points[neighbours[i]][axis];
}

VECTORISED void derive_shape(Quad position, Quad normal, int count, float* columns,
                             int64_t stride) {
  const float x = position[0], y = position[1], z = position[2];
  const float kx = normal[0], ky = normal[1], kz = normal[2];
  const int padded = (count + kLanes - 1) & -kLanes;
#pragma GCC ivdep
  for (int i = 0; i < padded; ++i) {
    float* pair = columns + i;
    const float dx = pair[0] - x, dy = pair[stride] - y, dz = pair[2 * stride] - z;
    const float nx = pair[3 * stride], ny = pair[4 * stride], nz = pair[5 * stride];
    const float distance = std::sqrt(dx * dx + dy * dy + dz * dz);
    const float per_distance = 1 / distance;  // a point paired with itself gets NaN slopes
    pair[kDistance * stride] = distance;
    pair[kNormalCosine * stride] = kx * nx + ky * ny + kz * nz;
    pair[kKeypointSlope * stride] = (kx * dx + ky * dy + kz * dz) * per_distance;
    pair[kNeighbourSlope * stride] = (nx * dx + ny * dy + nz * dz) * per_distance;
    pair[kTwist * stride] =
        ((dy * kz - dz * ky) * nx + (dz * kx - dx * kz) * ny + (dx * ky - dy * kx) * nz) *
        per_distance;
  }
}

std::vector<int> in_order(int count) {
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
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
  const int padded = (count + kCodeLanes - 1) & -kCodeLanes;
  with_measure<Pair>(measure, [=](auto value_of) {
    for (int i = 0; i < padded; ++i) {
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

Pairs::Points::Points(PointArrays arrays, const std::vector<int>& order)
    : positions(arrays.count),
      normals(arrays.count),
      lights(arrays.count),
      packed_colors(arrays.count) {
  const auto quad_at = [](const float* row) { return Quad{row[0], row[1], row[2], 0}; };
  for (int place = 0; place < arrays.count; ++place) {
    const int first = 3 * order[place];
    positions[place] = quad_at(arrays.positions + first);
    if (arrays.normals) normals[place] = quad_at(arrays.normals + first);
    if (!arrays.colors) continue;
    const Rgb color{arrays.colors[first], arrays.colors[first + 1], arrays.colors[first + 2]};
    const Light light = light_of(color);
    lights[place] = Quad{light.lightness, light.redness, light.blueness, 0};
    packed_colors[place] = color.red << 16 | color.green << 8 | color.blue;
  }
}

Pairs::Pairs(PointArrays surface, PointArrays keypoints, const std::vector<double>& edges,
             int64_t max_pairs, const Grid& grid)
    : shell_count_(edges.size() - 1),
      surface_(surface, grid.order()),
      keypoints_(keypoints, in_order(keypoints.count)) {
  double sums[3] = {};
  for (const Quad light : surface_.lights)
    for (int channel = 0; channel < 3; ++channel) sums[channel] += light[channel];
  mean_light_ = {float(sums[0] / surface.count), float(sums[1] / surface.count),
                 float(sums[2] / surface.count)};

  const int64_t expected = grid.expected_pairs(keypoints.positions, keypoints.count);
  if (expected > max_pairs) throw std::overflow_error("too many pairs");
  neighbours_.reserve(expected + expected / 4);

  Grid::Neighbours found;
  for (int row = 0; row < keypoints.count; ++row) {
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
  return surface_.positions.size() * (3 * sizeof(Quad) + sizeof(uint32_t)) +
         (starts_.capacity() + neighbours_.capacity()) * sizeof(int) +
         neighbours_.size() * remembered_.size() * sizeof(Code);
}

void Pairs::remember(int measure) {
  neighbours_.shrink_to_fit();
  if (measures().at(measure).exact || remembered_.count(measure)) return;
  std::vector<Code> codes(neighbours_.size() + kCodeLanes);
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
  std::vector<uint16_t> result(surface_.positions.size());
  bin_colors(measure, surface_.packed_colors.data(), result.size(), bins, result.data());
  return result;
}

void Pairs::Reader::select(int keypoint, int begin, int end) {
  keypoint_ = keypoint, begin_ = begin, count_ = end - begin;
  has_shape_ = has_light_ = false;
  if (stride_ < count_ + kCodeLanes) {
    stride_ = (count_ + count_ / 2 + 2 * kCodeLanes) / kLanes * kLanes;
    columns_.clear();
  }
}

void Pairs::Reader::encode(int measure, int begin, int end, Code* codes) {
  columns_.resize(size_t(stride_) * kColumnCount);
  const auto gather_into = [&](int column, const std::vector<Quad>& values) {
    gather(values.data(), pairs_.neighbours() + begin_, count_, &columns_[size_t(column) * stride_],
           stride_);
  };
  const Points &surface = pairs_.surface_, &keypoints = pairs_.keypoints_;
  if (measures()[measure].needs_color) {
    if (!std::exchange(has_light_, true)) gather_into(kLightness, surface.lights);
  } else if (!std::exchange(has_shape_, true)) {
    gather_into(0, surface.positions);
    gather_into(3, surface.normals);
    derive_shape(keypoints.positions[keypoint_], keypoints.normals[keypoint_], count_,
                 columns_.data(), stride_);
  }
  const Quad light = keypoints.lights[keypoint_];
  encode_columns(measure, columns_.data() + (begin - begin_), stride_, end - begin,
                 {light[0], light[1], light[2]}, pairs_.mean_light_, codes);
}

}  // namespace pcl_ga
