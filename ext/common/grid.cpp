#include "common/grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/vector.h"

namespace pcl_ga {
namespace {

constexpr int kMaxCellsPerAxis = 1 << 20;  // farther points share the border cells
constexpr double kCellMargin = 1.0001;     // covers float32 rounding of distances

// For each set of lanes, given as bits, their numbers packed to the front.
struct PackedLanes {
  int32_t numbers[1 << kLanes][kLanes] = {};
  constexpr PackedLanes() {
    for (int bits = 0; bits < 1 << kLanes; ++bits)
      for (int lane = 0, count = 0; lane < kLanes; ++lane)
        if (bits >> lane & 1) numbers[bits][count++] = lane;
  }
};
alignas(32) constexpr PackedLanes kPackedLanes;

ALWAYS_INLINE unsigned bits_of(IntLanes mask) {
#if defined(__x86_64__)
  using Half = float __attribute__((vector_size(16)));
  const auto* halves = reinterpret_cast<const char*>(&mask);
  return __builtin_ia32_movmskps(load<Half>(halves)) |
         __builtin_ia32_movmskps(load<Half>(halves + sizeof(Half))) << 4;
#else
  unsigned bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) bits |= mask[lane] & 1 << lane;
  return bits;
#endif
}

// Reads and writes up to kLanes past the end of a run.
VECTORISED int scan(const float* x, const float* y, const float* z,
                    const std::vector<std::array<int, 2>>& runs, const float* query,
                    float squared_inner, float squared_outer, int* places) {
  const float query_x = query[0], query_y = query[1], query_z = query[2];
  int count = 0;
  for (const auto [begin, end] : runs) {
    for (int first = begin; first < end; first += kLanes) {
      const auto dx = load<FloatLanes>(x + first) - query_x;
      const auto dy = load<FloatLanes>(y + first) - query_y;
      const auto dz = load<FloatLanes>(z + first) - query_z;
      const unsigned in_run = (1u << std::min(end - first, kLanes)) - 1;
      const FloatLanes squared = dx * dx + dy * dy + dz * dz;
      const unsigned near =
          bits_of((squared >= squared_inner) & (squared < squared_outer)) & in_run;
      const IntLanes packed = load<IntLanes>(kPackedLanes.numbers[near]) + first;
      std::memcpy(places + count, &packed, sizeof packed);
      count += __builtin_popcount(near);
    }
  }
  return count;
}

// A stable radix sort: keys are short, and std::sort would cost as much as the searches.
std::vector<int> sorted_order(const std::vector<uint64_t>& keys, uint64_t key_limit) {
  constexpr int kDigitBits = 8, kDigits = 1 << kDigitBits;
  std::vector<int> order(keys.size()), next(keys.size());
  std::iota(order.begin(), order.end(), 0);
  for (int shift = 0; shift < 64 && (key_limit - 1) >> shift; shift += kDigitBits) {
    std::array<int, kDigits + 1> starts{};
    for (const uint64_t key : keys) ++starts[(key >> shift) % kDigits + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const int row : order) next[starts[(keys[row] >> shift) % kDigits]++] = row;
    order.swap(next);
  }
  return order;
}

}  // namespace

Grid::Grid(const float* points, int count, double radius)
    : radius_(radius), cells_per_metre_(1 / (radius * kCellMargin)) {
  std::array<float, 3> low{};
  if (count) std::copy_n(points, 3, low.begin());
  std::array<float, 3> high = low;
  for (int row = 0; row < count; ++row) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], points[3 * row + axis]);
      high[axis] = std::max(high[axis], points[3 * row + axis]);
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    origin_[axis] = std::max<double>(low[axis], -radius * kMaxCellsPerAxis / 2);
    const double cells = (high[axis] - origin_[axis]) * cells_per_metre_ + 1;
    size_[axis] = int(std::clamp<double>(cells, 1, kMaxCellsPerAxis));
  }

  std::vector<uint64_t> keys(count);
  for (int row = 0; row < count; ++row) {
    const auto [x, y, z] = cell_of(points + 3 * row);
    keys[row] = key_of(x, y, z);
  }
  order_ = sorted_order(keys, key_of(0, 0, size_[2]));

  for (auto* axis : {&x_, &y_, &z_}) axis->resize(count + kLanes);
  for (int place = 0; place < count; ++place) {
    const int row = order_[place];
    x_[place] = points[3 * row], y_[place] = points[3 * row + 1], z_[place] = points[3 * row + 2];
    if (cell_keys_.empty() || cell_keys_.back() != keys[row]) {
      cell_keys_.push_back(keys[row]);
      cell_starts_.push_back(place);
    }
  }
  cell_starts_.push_back(count);
}

std::array<int, 3> Grid::cell_of(const float* point) const {
  std::array<int, 3> cell;
  for (int axis = 0; axis < 3; ++axis)
    cell[axis] = int(
        std::clamp<double>((point[axis] - origin_[axis]) * cells_per_metre_, 0, size_[axis] - 1));
  return cell;
}

uint64_t Grid::key_of(int x, int y, int z) const {
  return (uint64_t(z) * size_[1] + y) * size_[0] + x;
}

void Grid::find_runs(Neighbours& found) const {
  std::array<int, 3> low, high;
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::max(found.cell[axis] - 1, 0);
    high[axis] = std::min(found.cell[axis] + 1, size_[axis] - 1);
  }
  found.runs.clear();
  size_t candidates = 0;
  auto cell = cell_keys_.begin();
  const auto start_of_cell = [&] { return cell_starts_[cell - cell_keys_.begin()]; };
  for (int z = low[2]; z <= high[2]; ++z) {
    cell = std::lower_bound(cell, cell_keys_.end(), key_of(low[0], low[1], z));
    for (int y = low[1]; y <= high[1]; ++y) {
      cell = std::lower_bound(cell, cell + std::min<int64_t>(size_[0], cell_keys_.end() - cell),
                              key_of(low[0], y, z));
      const int begin = start_of_cell();
      while (cell != cell_keys_.end() && *cell <= key_of(high[0], y, z)) ++cell;
      const int end = start_of_cell();
      candidates += end - begin;
      if (!found.runs.empty() && found.runs.back()[1] == begin)
        found.runs.back()[1] = end;
      else if (begin < end)
        found.runs.push_back({begin, end});
    }
  }
  if (found.places.size() < candidates + kLanes) found.places.resize(candidates + kLanes);
}

int64_t Grid::expected_pairs(const float* queries, int count) const {
  constexpr int kProbes = 8;
  Neighbours found;
  int64_t total = 0;
  for (int64_t probe = 0; probe < kProbes && count; ++probe) {
    search(queries + 3 * (count * (2 * probe + 1) / (2 * kProbes)), found);
    total += found.count;
  }
  return total * count / kProbes;
}

void Grid::search_shell(const float* query, double inner, double outer, Neighbours& found) const {
  if (const auto cell = cell_of(query); cell != found.cell) {
    found.cell = cell;
    find_runs(found);
  }
  found.count = scan(x_.data(), y_.data(), z_.data(), found.runs, query, float(inner * inner),
                     float(outer * outer), found.places.data());
}

}  // namespace pcl_ga
