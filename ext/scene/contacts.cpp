#include <algorithm>
#include <cmath>

#include "scene/scene.h"

namespace pcl_ga {

void contacts(const Surface& surface, const float* noise, float leaf, const int* edges, int count,
              float* measures) {
  for (size_t edge = 0; edge < size_t(count); ++edge) {
    const int first = edges[2 * edge], second = edges[2 * edge + 1];
    float squared_length = 0, rise = 0, fall = 0, cosine = 0, squared_color = 0;
    for (int a = 3 * first, b = 3 * second; a < 3 * first + 3; ++a, ++b) {
      const float offset = surface.points[a] - surface.points[b];
      const float shade = surface.colors[a] - surface.colors[b];
      squared_length += offset * offset, squared_color += shade * shade;
      rise += surface.normals[a] * offset, fall += surface.normals[b] * offset;
      cosine += surface.normals[a] * surface.normals[b];
    }
    const float length = std::max(std::sqrt(squared_length), 1e-9f);
    const float step = std::abs(rise + fall) / std::max(noise[first] + noise[second], 2 * leaf);
    const float values[] = {length, (rise - fall) / length, step, 1 - cosine,
                            std::sqrt(squared_color)};
    for (size_t row = 0; row < 5; ++row) measures[row * count + edge] = values[row];
  }
}

}  // namespace pcl_ga
