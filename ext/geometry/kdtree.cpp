#include <pcl/kdtree/kdtree_flann.h>

#include <algorithm>
#include <stdexcept>

#include "common/pcl_arrays.h"
#include "geometry/geometry.h"

namespace pcl_ga {

const char* pcl_version() { return PCL_VERSION_PRETTY; }

struct KdTree::Tree : pcl::KdTreeFLANN<pcl::PointXYZ> {
  Tree() : KdTreeFLANN(/*sorted=*/false) {}
};

KdTree::KdTree(const float* points, int count) : tree_(std::make_unique<Tree>()) {
  tree_->setInputCloud(to_pcl<pcl::PointXYZ>(points, count));
}

KdTree::~KdTree() = default;

void KdTree::nearest(const float* queries, int query_count, int k, int* rows,
                     float* squared) const {
  pcl::Indices found;
  std::vector<float> distances;
  const auto query_cloud = to_pcl<pcl::PointXYZ>(queries, query_count);
  for (const auto& query : *query_cloud) {
    tree_->nearestKSearch(query, k, found, distances);
    rows = std::copy(found.begin(), found.end(), rows);
    squared = std::copy(distances.begin(), distances.end(), squared);
  }
}

void KdTree::within(const float* queries, int query_count, double radius, int64_t max_pairs,
                    int64_t* ends, std::vector<int>& rows, std::vector<float>& squared) const {
  pcl::Indices found;
  std::vector<float> distances;
  const auto query_cloud = to_pcl<pcl::PointXYZ>(queries, query_count);
  for (const auto& query : *query_cloud) {
    const int count = tree_->radiusSearch(query, radius, found, distances);
    rows.insert(rows.end(), found.begin(), found.begin() + count);
    squared.insert(squared.end(), distances.begin(), distances.begin() + count);
    if ((*ends++ = rows.size()) > max_pairs) throw std::overflow_error("too many pairs");
  }
}

}  // namespace pcl_ga
