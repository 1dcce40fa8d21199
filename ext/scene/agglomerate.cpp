#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "scene/scene.h"

namespace pcl_ga {
namespace {

// Everything between two clusters. A border that was absorbed by another has no edges.
struct Border {
  int ends[2];
  float affinity;
  int edges;
  int across_from(int cluster) const { return ends[0] ^ ends[1] ^ cluster; }
};

class Clusters {
 public:
  Clusters(const int* edges, const float* affinities, int edge_count, int vertex_count, float doubt)
      : doubt_(doubt), parents_(vertex_count), sizes_(vertex_count, 1), around_(vertex_count),
        border_with_(vertex_count, -1) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (int edge = 0; edge < edge_count; ++edge) {
      borders_.push_back({{edges[2 * edge], edges[2 * edge + 1]}, affinities[edge], 1});
      for (const int end : borders_.back().ends) around_[end].push_back(edge);
    }
  }

  float score(int index) const {
    const Border& border = borders_[index];
    if (border.edges == 0) return -INFINITY;
    const float smaller = std::min(sizes_[border.ends[0]], sizes_[border.ends[1]]);
    return (border.affinity - doubt_ * (std::sqrt(smaller) - 1)) / border.edges;
  }

  // Joins the clusters at a border, and reports each other border that grew.
  template <typename Report>
  void merge(int index, Report grew) {
    auto [kept, gone] = borders_[index].ends;
    if (sizes_[kept] < sizes_[gone]) std::swap(kept, gone);
    parents_[gone] = kept;
    sizes_[kept] += sizes_[gone];
    borders_[index].edges = 0;

    std::vector<int>& around = around_[kept];
    const auto absorbed = [&](int border) { return borders_[border].edges == 0; };
    around.erase(std::remove_if(around.begin(), around.end(), absorbed), around.end());
    for (const int border : around) border_with_[borders_[border].across_from(kept)] = border;
    for (const int moved : std::vector(std::move(around_[gone]))) {
      if (absorbed(moved)) continue;
      Border& border = borders_[moved];
      const int other = border.across_from(gone);
      if (const int twin = border_with_[other]; twin >= 0) {
        borders_[twin].affinity += border.affinity;
        borders_[twin].edges += border.edges;
        border.edges = 0;
        grew(twin);
      } else {
        border.ends[0] = kept, border.ends[1] = other;
        around.push_back(moved);
      }
    }
    for (const int border : around) border_with_[borders_[border].across_from(kept)] = -1;
  }

  int root(int vertex) const {
    while (parents_[vertex] != vertex) vertex = parents_[vertex];
    return vertex;
  }

 private:
  float doubt_;
  std::vector<int> parents_, sizes_;
  std::vector<Border> borders_;
  std::vector<std::vector<int>> around_;
  std::vector<int> border_with_;  // scratch for merge, -1 between calls
};

}  // namespace

void agglomerate(const int* edges, const float* affinities, int edge_count, int vertex_count,
                 float doubt, int* clusters) {
  Clusters forest(edges, affinities, edge_count, vertex_count, doubt);
  std::priority_queue<std::pair<float, int>> queue;
  const auto offer = [&](int border) {
    if (const float score = forest.score(border); score > 0) queue.emplace(score, border);
  };
  for (int edge = 0; edge < edge_count; ++edge) offer(edge);
  while (!queue.empty()) {
    const auto [score, border] = queue.top();
    queue.pop();
    if (forest.score(border) >= score) forest.merge(border, offer);
    else offer(border);
  }
  for (int vertex = 0; vertex < vertex_count; ++vertex) clusters[vertex] = forest.root(vertex);
}

}  // namespace pcl_ga
