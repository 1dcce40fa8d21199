// Compiled here from PCL's headers: libpcl_features would add its load time to every command.
#define PCL_NO_PRECOMPILE
#include <omp.h>
#include <pcl/features/normal_3d_omp.h>

#include <numeric>
#include <stdexcept>

#include "common/grid.h"
#include "common/pcl_arrays.h"
#include "geometry/geometry.h"

namespace pcl_ga {
namespace {

using Point = pcl::PointXYZ;

// Answers PCL's radius searches from a Grid, for a cloud in the grid's order.
// Normal estimation reads no distances, so none are given.
class GridSearch : public pcl::search::Search<Point> {
 public:
  GridSearch(const Grid& grid, int threads) : grid_(grid), found_(threads) {}

  int radiusSearch(const Point& query, double, pcl::Indices& places, std::vector<float>&,
                   unsigned) const override {
    Grid::Neighbours& found = found_[omp_get_thread_num()];
    grid_.search(query.data, found);
    places.assign(found.places.begin(), found.places.begin() + found.count);
    return found.count;
  }

  int nearestKSearch(const Point&, int, pcl::Indices&, std::vector<float>&) const override {
    throw std::logic_error("a grid only searches by radius");
  }

 private:
  const Grid& grid_;
  mutable std::vector<Grid::Neighbours> found_;
};

}  // namespace

void estimate_normals(const float* points, int count, const float* queries, int query_count,
                      double radius, const float* viewpoint, int threads, int64_t max_pairs,
                      float* normals, float* curvatures) {
  const Grid grid(points, count, radius);
  if (grid.expected_pairs(queries, query_count) > max_pairs)
    throw std::overflow_error("too many pairs");
  const auto surface = pcl::make_shared<pcl::PointCloud<Point>>(count, 1);
  for (int place = 0; place < count; ++place)
    std::copy_n(points + 3 * grid.order()[place], 3, (*surface)[place].data);
  // Queries in the grid's order share the look-up of the cells around them.
  const bool at_surface = queries == points && query_count == count;

  pcl::NormalEstimationOMP<Point, pcl::Normal> estimation(threads);
  estimation.setInputCloud(at_surface ? surface : to_pcl<Point>(queries, query_count));
  estimation.setSearchSurface(surface);
  estimation.setSearchMethod(pcl::make_shared<GridSearch>(grid, threads));
  estimation.setRadiusSearch(radius);
  estimation.setViewPoint(viewpoint[0], viewpoint[1], viewpoint[2]);
  pcl::PointCloud<pcl::Normal> result;
  estimation.compute(result);
  if (int(result.size()) != query_count) throw std::runtime_error("PCL estimated no normals");

  for (int query = 0; query < query_count; ++query) {
    const int row = at_surface ? grid.order()[query] : query;
    std::copy_n(result[query].normal, 3, normals + 3 * row);
    curvatures[row] = result[query].curvature;
  }
}

}  // namespace pcl_ga
