#include "histograms/joints.h"

#include <optional>
#include <type_traits>

#include "common/vector.h"

namespace pcl_ga {
namespace {

constexpr int kTile = 256;  // pairs that are measured together, within the processor's cache

// The neighbour's own values, in the fours that they are stored in; then those of the pair.
// clang-format off
enum Column {
  kX, kY, kZ, kPoints,
  kNormalX, kNormalY, kNormalZ, kRoughness,
  kRed, kGreen, kBlue, kAfterColor,
  kLightness, kRedness, kBlueness, kAfterLight,
  kDistance, kNormalCosine, kKeypointSlope, kNeighbourSlope, kTwist,
  kLightnessStep, kRednessStep, kBluenessStep,
  kColumnCount
};
// clang-format on
using Tile = float[kColumnCount][kTile];

template <typename Visit>
ALWAYS_INLINE void for_each_sampled_measure(Visit visit) {
  int number = 0;
  const auto numbered = [&](const char* name, Reads reads, auto function) {
    if constexpr (std::is_invocable_v<decltype(function), SampledPair>)
      visit(number++, name, reads, function);
  };
  for_each_measure(numbered);
  for_each_view_measure(numbered);
}

VECTORISED void gather(const Quad* values, const int* voxels, Tile& tile, int first) {
  for (int i = 0; i < kTile; i += 4) {
    const auto rows = transposed(values[voxels[i]], values[voxels[i + 1]], values[voxels[i + 2]],
                                 values[voxels[i + 3]]);
    for (int row = 0; row < 4; ++row) std::memcpy(&tile[first + row][i], &rows[row], sizeof(Quad));
  }
}

static_assert(kNeighbours == kLanes, "a keypoint's pairs fill one vector");

VECTORISED void relate(const Surface& surface, const int* keypoints, bool normals, bool light,
                       Tile& tile) {
  for (int i = 0; i < kTile; i += kNeighbours) {
    const auto at = [&](int column) { return load<FloatLanes>(&tile[column][i]); };
    const auto put = [&](int column, const FloatLanes& values) {
      std::memcpy(&tile[column][i], &values, sizeof values);
    };
    const int keypoint = keypoints[i / kNeighbours];
    const Quad p = surface.positions[keypoint];
    const FloatLanes dx = at(kX) - p[0], dy = at(kY) - p[1], dz = at(kZ) - p[2];
    const FloatLanes squared = dx * dx + dy * dy + dz * dz;
    put(kDistance, squared);
    for (int lane = i; lane < i + kLanes; ++lane)
      tile[kDistance][lane] = std::sqrt(tile[kDistance][lane]);
    if (normals) {
      const Quad k = surface.normals[keypoint];
      const FloatLanes nx = at(kNormalX), ny = at(kNormalY), nz = at(kNormalZ);
      const FloatLanes per_distance = 1 / at(kDistance);
      put(kNormalCosine, k[0] * nx + k[1] * ny + k[2] * nz);
      put(kKeypointSlope, (k[0] * dx + k[1] * dy + k[2] * dz) * per_distance);
      put(kNeighbourSlope, (nx * dx + ny * dy + nz * dz) * per_distance);
      put(kTwist, ((dy * k[2] - dz * k[1]) * nx + (dz * k[0] - dx * k[2]) * ny +
                   (dx * k[1] - dy * k[0]) * nz) *
                      per_distance);
    }
    for (int channel = 0; light && channel < 3; ++channel)
      put(kLightnessStep + channel, at(kLightness + channel) - surface.lights[keypoint][channel]);
  }
}

// Each measure becomes its own loop here, which loads only the columns that it reads.
VECTORISED __attribute__((flatten)) void encode(int measure, const Tile& tile,
                                                const ViewTraits view, Level* __restrict levels) {
  for_each_sampled_measure([&](int number, const char*, Reads, auto value_of) {
    if (number != measure) return;
    for (int i = 0; i < kTile; ++i) {
      const auto at = [&](int column) { return tile[column][i]; };
      const float value = value_of(
          SampledPair{{at(kDistance), at(kNormalCosine), at(kKeypointSlope), at(kNeighbourSlope),
                       at(kTwist), Light{at(kLightnessStep), at(kRednessStep), at(kBluenessStep)},
                       Light{at(kLightness), at(kRedness), at(kBlueness)}, view.mean},
                      {at(kX), at(kY), at(kZ)},
                      {at(kNormalX), at(kNormalY), at(kNormalZ)},
                      at(kRoughness),
                      at(kRed),
                      at(kGreen),
                      at(kBlue),
                      view});
      levels[i] = level_of(value);
    }
  });
}

int whole_tiles(int pairs) { return (pairs + kTile - 1) / kTile * kTile; }

// Fills levels[measure] for each of the measures. The keypoints must fill whole tiles.
void measure_pairs(Surface& surface, const std::vector<int>& keypoints, const Joint& ring,
                   const std::vector<int>& measures, std::vector<std::vector<Level>>& levels) {
  bool normals = false, light = false;
  for (const int measure : measures) {
    normals |= sampled_measures().at(measure).needs_normals;
    light |= sampled_measures().at(measure).needs_color;
  }
  if (normals) surface.estimate_normals();
  const std::vector<int> neighbours = surface.draw_neighbours(keypoints, ring.inner, ring.outer);
  for (const int measure : measures) levels[measure].resize(neighbours.size());
  alignas(32) Tile tile;
  for (size_t first = 0; first < neighbours.size(); first += kTile) {
    gather(surface.positions.data(), &neighbours[first], tile, kX);
    if (normals) gather(surface.normals.data(), &neighbours[first], tile, kNormalX);
    if (light) {
      gather(surface.colors.data(), &neighbours[first], tile, kRed);
      gather(surface.lights.data(), &neighbours[first], tile, kLightness);
    }
    relate(surface, &keypoints[first / kNeighbours], normals, light, tile);
    for (const int measure : measures)
      encode(measure, tile, surface.traits, &levels[measure][first]);
  }
}

VECTORISED void keypoint_means(const Level* __restrict levels, int keypoints,
                               Level* __restrict means) {
  for (int keypoint = 0; keypoint < keypoints; ++keypoint) {
    uint16_t sum = 0, count = 0;
    for (int i = 0; i < kNeighbours; ++i) {
      const Level level = levels[keypoint * kNeighbours + i];
      sum += level == kNoLevel ? 0 : level, count += level != kNoLevel;
    }
    const int mean = float(sum) / std::max<int>(count, 1) + 0.5f;
    means[keypoint] = count ? mean : kNoLevel;
  }
}

// What a pair gives to the four cells around it, by its sixteenths along both axes.
const auto kShares = [] {
  std::array<IntQuad, 256> shares;
  for (int a = 0; a < 16; ++a)
    for (int b = 0; b < 16; ++b)
      shares[16 * a + b] = IntQuad{(16 - a) * (16 - b), (16 - a) * b, a * (16 - b), a * b};
  return shares;
}();

// Counts in integers, so that no result depends on the processor.
class Tally {
 public:
  void count(const Joint& joint, const Level* first, const Level* second, int pairs, float* out) {
    const int rows = joint.first.bins, columns = joint.second.bins, stride = columns + 1;
    const int cells = (rows + 1) * stride;  // the last row and column take missing values
    corners_.assign(kCopies * cells, IntQuad{});
    uint32_t down[256], across[256];  // a cell in the upper bits, and its shares in the lower 8
    for (int level = 0; level < 256; ++level) {
      const uint32_t a = joint.first.sixteenths[level], b = joint.second.sixteenths[level];
      down[level] = (a / 16 * stride * kCopies) << 8 | a % 16 * 16;
      across[level] = (b / 16 * kCopies) << 8 | b % 16;
    }
    IntQuad* corners = corners_.data();
    const auto add = [&](int i, int copy) {
      const uint32_t place = down[first[i]] + across[second[i]];
      corners[(place >> 8) + copy] += kShares[place & 255];
    };
    int i = 0;
    for (; i + kCopies <= pairs; i += kCopies)
      for (int copy = 0; copy < kCopies; ++copy) add(i + copy, copy);
    for (; i < pairs; ++i) add(i, 0);

    sums_.assign(cells, 0);
    for (int row = 0; row < rows; ++row) {
      for (int cell = row * stride; cell < row * stride + columns; ++cell) {
        IntQuad shares{};
        for (int copy = 0; copy < kCopies; ++copy) shares += corners[cell * kCopies + copy];
        sums_[cell] += shares[0], sums_[cell + 1] += shares[1];
        sums_[cell + stride] += shares[2], sums_[cell + stride + 1] += shares[3];
      }
    }
    int total = 0;
    for (const int sum : sums_) total += sum;
    const float scale = total ? 1.f / total : 0;
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < columns; ++column)
        *out++ = sums_[row * stride + column] * scale;
  }

  void pool(const Joint& joint, const Level* first, const Level* second, float* out) {
    if (!joint.by_keypoint) return count(joint, first, second, joint.pairs, out);
    const int keypoints = joint.pairs / kNeighbours;
    means_.resize(2 * keypoints);
    keypoint_means(first, keypoints, &means_[0]);
    keypoint_means(second, keypoints, &means_[keypoints]);
    count(joint, &means_[0], &means_[keypoints], keypoints, out);
  }

 private:
  static constexpr int kCopies = 4;  // keep additions to one cell from queueing
  std::vector<IntQuad> corners_;
  std::vector<int> sums_;
  std::vector<Level> means_;
};

}  // namespace

const std::vector<SampledMeasureInfo>& sampled_measures() {
  static const auto table = [] {
    std::vector<SampledMeasureInfo> table;
    for_each_sampled_measure([&](int, const char* name, Reads reads, auto) {
      table.push_back({name, reads == Reads::kNormals, reads == Reads::kLight});
    });
    return table;
  }();
  return table;
}

Axis::Axis(int measure, int bins, const float* positions) : measure(measure), bins(bins) {
  for (int level = 0; level < kNoLevel; ++level)
    sixteenths[level] = std::clamp(int(16 * positions[level] + 0.5f), 0, 16 * (bins - 1));
  sixteenths[kNoLevel] = 16 * bins;
}

void SampledPairs::count(PointArrays arrays, const float* viewpoint, PictureArrays pictured,
                         const std::vector<Joint>& joints, float* out) {
  std::optional<CentredView> view;
  std::map<float, Surface> surfaces;
  std::optional<Picture> picture;
  Tally tally;
  const auto over_pixels = [&](const Axis& axis, int count) {
    std::vector<Level>& levels = pixel_levels_[axis.measure];
    if (int(levels.size()) < count) {
      if (!view) view.emplace(arrays, viewpoint);
      if (!picture) picture.emplace(*view, pictured);
      levels = picture->measure(axis.measure, count);
    }
    return levels.data();
  };
  for (const Joint& joint : joints) {
    if (joint.over_pixels) {
      const Level* first = over_pixels(joint.first, joint.pairs);
      tally.count(joint, first, over_pixels(joint.second, joint.pairs), joint.pairs, out);
      out += joint.cells();
      continue;
    }
    auto& levels = levels_[joint.sample()];
    levels.resize(sampled_measures().size());
    const auto lacks = [&](const Joint& one, const Axis& axis) {
      return int(levels[axis.measure].size()) < one.pairs;
    };
    if (lacks(joint, joint.first) || lacks(joint, joint.second)) {
      std::vector<int> measures;  // all that this sample still lacks, for one pass over it
      int pairs = 0;
      for (const Joint& other : joints) {
        for (const Axis* axis : {&other.first, &other.second}) {
          if (other.sample() != joint.sample() || !lacks(other, *axis)) continue;
          pairs = std::max(pairs, whole_tiles(other.pairs));
          if (!std::count(measures.begin(), measures.end(), axis->measure))
            measures.push_back(axis->measure);
        }
      }
      if (!view) view.emplace(arrays, viewpoint);
      Surface& surface = surfaces.try_emplace(joint.voxel, *view, joint.voxel).first->second;
      measure_pairs(surface, surface.spread_keypoints(pairs / kNeighbours), joint, measures,
                    levels);
    }
    tally.pool(joint, levels[joint.first.measure].data(), levels[joint.second.measure].data(), out);
    out += joint.cells();
  }
}

void count_around(PointArrays arrays, const float* viewpoint, PointArrays keypoints,
                  const Joint& joint, float* out) {
  const CentredView view(arrays, viewpoint);
  Surface surface(view, joint.voxel);
  std::vector<std::vector<Level>> levels(sampled_measures().size());
  const int first = joint.first.measure, second = joint.second.measure;
  Tally tally;
  for (int64_t row = 0; row < keypoints.count; ++row) {
    const int voxel = surface.voxel_at(view.centred(keypoints.positions + 3 * row));
    const std::vector<int> repeated(kTile / kNeighbours, voxel);
    measure_pairs(surface, repeated, joint, {first, second}, levels);
    tally.count(joint, levels[first].data(), levels[second].data(), kTile,
                out + row * joint.cells());
  }
}

}  // namespace pcl_ga
