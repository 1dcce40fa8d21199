#include <array>
#include <cmath>

#include "common/grid.h"
#include "scene/scene.h"

namespace pcl_ga {

int number_voxels(const float* points, int count, double leaf, int* voxels) {
  using Cell = std::array<int, 3>;
  int bits = 1;
  while (1 << bits < 2 * count) ++bits;
  std::vector<int> slots(size_t(1) << bits, -1);  // an open hash table of rows of `cells`
  std::vector<Cell> cells;

  const double per_metre = 1 / leaf;
  Cell last{};
  for (int row = 0; row < count; ++row) {
    Cell cell;
    for (int axis = 0; axis < 3; ++axis) {
      const double place = points[3 * row + axis] * per_metre;
      cell[axis] = int(place) - (place < int(place));
    }
    // The pixels of a frame come in runs that share a voxel.
    if (row > 0 && cell[0] == last[0] && cell[1] == last[1] && cell[2] == last[2]) {
      voxels[row] = voxels[row - 1];
      continue;
    }
    last = cell;
    uint64_t hash = 0;
    for (const int place : cell) hash = (hash + uint32_t(place)) * 0x9E3779B97F4A7C15;
    size_t slot = hash >> (64 - bits);
    while (slots[slot] >= 0 && cells[slots[slot]] != cell) slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] < 0) {
      slots[slot] = cells.size();
      cells.push_back(cell);
    }
    voxels[row] = slots[slot];
  }
  return cells.size();
}

void group_means(const float* rows, const int* groups, int count, int group_count, float* means) {
  std::vector<std::array<double, 4>> sums(group_count);
  for (int row = 0; row < count; ++row) {
    auto& sum = sums[groups[row]];
    for (int axis = 0; axis < 3; ++axis) sum[axis] += rows[3 * row + axis];
    ++sum[3];
  }
  for (const auto& sum : sums)
    for (int axis = 0; axis < 3; ++axis) *means++ = sum[axis] / sum[3];
}

void near_pairs(const float* points, int count, double radius, std::vector<int>& pairs) {
  const Grid grid(points, count, radius);
  Grid::Neighbours found;
  for (const int row : grid.order()) {
    grid.search(points + 3 * row, found);
    for (int k = 0; k < found.count; ++k)
      if (const int other = grid.order()[found.places[k]]; row < other)
        pairs.push_back(row), pairs.push_back(other);
  }
}

}  // namespace pcl_ga
