#include <cmath>

#include "common/grid.h"
#include "scene/scene.h"

namespace pcl_ga {

void best_fitting(const Surface& surface, const float* points, const uint8_t* colors, int count,
                  double reach, Scales scales, int* rows) {
  const float per_squared_gap = 1 / (scales.gap * scales.gap);
  const float per_squared_height = 1 / (scales.height * scales.height);
  const Grid grid(surface.points, surface.count, reach);
  Grid::Neighbours found;
  for (int query = 0; query < count; ++query) {
    grid.search(points + 3 * query, found);
    float least_cost = INFINITY;
    rows[query] = -1;
    for (int k = 0; k < found.count; ++k) {
      const int row = grid.order()[found.places[k]];
      float squared_gap = 0, height = 0, squared_color = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const float offset = points[3 * query + axis] - surface.points[3 * row + axis];
        const float shade = colors[3 * query + axis] - surface.colors[3 * row + axis];
        squared_gap += offset * offset;
        height += offset * surface.normals[3 * row + axis];
        squared_color += shade * shade;
      }
      const float cost = squared_gap * per_squared_gap + height * height * per_squared_height +
                         std::sqrt(squared_color) / scales.color;
      if (cost < least_cost) least_cost = cost, rows[query] = row;
    }
  }
}

}  // namespace pcl_ga
