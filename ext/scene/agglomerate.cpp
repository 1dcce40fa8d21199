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
  Clusters(const int* edges, const float* affinities, int edge_count, int vertex_count, float size_penalty)
      : size_penalty_(size_penalty), parents_(vertex_count), sizes_(vertex_count, 1), around_(vertex_count),
        border_with_(vertex_count, -1) {
    std::iota(parents_.begin(), parents_.end(), 0);
    borders_.reserve(edge_count);
    for (auto& around : around_) around.reserve(2 * size_t(edge_count) / vertex_count + 4);
    for (int edge = 0; edge < edge_count; ++edge) {
      borders_.push_back({{edges[2 * edge], edges[2 * edge + 1]}, affinities[edge], 1});
      for (const int end : borders_.back().ends) around_[end].push_back(edge);
    }
  }

  float score(int index) const {
    const Border& border = borders_[index];
    if (border.edges == 0) return -INFINITY;
    const float smaller = std::min(sizes_[border.ends[0]], sizes_[border.ends[1]]);
    return (border.affinity - size_penalty_ * (std::sqrt(smaller) - 1)) / border.edges;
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
  float size_penalty_;
  std::vector<int> parents_, sizes_;
  std::vector<Border> borders_;
  std::vector<std::vector<int>> around_;
  std::vector<int> border_with_;  // scratch for merge, -1 between calls
};

// Borders by score, in coarse levels: a heap would take most of the time, for no better clusters.
class Queue {
 public:
  static int level_of(float score) { return int(std::min(score, 1.f) * (kLevels - 1)); }

  void push(int border, float score) {
    levels_[level_of(score)].push(border);
    top_ = std::max(top_, level_of(score));
  }

  bool pop(int& border, int& level) {
    while (top_ >= 0 && levels_[top_].empty()) --top_;
    if (top_ < 0) return false;
    border = levels_[level = top_].front();
    levels_[top_].pop();
    return true;
  }

 private:
  static constexpr int kLevels = 256;
  std::vector<std::queue<int>> levels_{kLevels};
  int top_ = -1;
};

}  // namespace

void agglomerate(const int* edges, const float* affinities, int edge_count, int vertex_count,
                 float size_penalty, int* clusters) {
  Clusters forest(edges, affinities, edge_count, vertex_count, size_penalty);
  Queue queue;
  const auto offer = [&](int border) {
    if (const float score = forest.score(border); score > 0) queue.push(border, score);
  };
  for (int edge = 0; edge < edge_count; ++edge) offer(edge);
  for (int border, level; queue.pop(border, level);) {
    const float score = forest.score(border);  // it may have fallen while it waited
    if (score > 0 && Queue::level_of(score) >= level) forest.merge(border, offer);
    else offer(border);
  }
  for (int vertex = 0; vertex < vertex_count; ++vertex) clusters[vertex] = forest.root(vertex);
}

void connected_components(const int* edges, int edge_count, int vertex_count, int* parts) {
  std::iota(parts, parts + vertex_count, 0);
  const auto root = [&](int vertex) {
    while (parts[vertex] != vertex) vertex = parts[vertex] = parts[parts[vertex]];
    return vertex;
  };
  for (int edge = 0; edge < edge_count; ++edge) {
    const int first = root(edges[2 * edge]), second = root(edges[2 * edge + 1]);
    parts[std::max(first, second)] = std::min(first, second);
  }
  for (int vertex = 0; vertex < vertex_count; ++vertex) parts[vertex] = root(vertex);
}

}  // namespace pcl_ga
