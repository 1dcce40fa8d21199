#include <algorithm>
#include <numeric>

#include "pose/pose.h"

namespace pcl_ga {

std::vector<int> choose_best(Surface model, const double* poses, const float* scores,
                             const int* groups, int count, int keep, float gap) {
  const int samples = std::min(model.count, 12);
  auto are_alike = [&](int a, int b) {
    const Rigid first = Rigid::read(poses + 16 * a), second = Rigid::read(poses + 16 * b);
    float total = 0;
    for (int i = 0; i < samples; ++i) {
      total += norm(first(model.surfels[i].point) - second(model.surfels[i].point));
    }
    return total < gap * samples;
  };
  std::vector<int> order(count), chosen, kept(*std::max_element(groups, groups + count) + 1);
  std::iota(order.begin(), order.end(), 0);
  order.erase(std::remove_if(order.begin(), order.end(), [&](int i) { return std::isnan(scores[i]); }),
              order.end());
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return scores[a] > scores[b]; });
  for (const int row : order) {
    if (kept[groups[row]] == keep) continue;
    if (std::any_of(chosen.begin(), chosen.end(), [&](int other) { return are_alike(row, other); })) {
      continue;
    }
    chosen.push_back(row), ++kept[groups[row]];
  }
  return chosen;
}

}  // namespace pcl_ga
