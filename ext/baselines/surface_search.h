// Answers the radius searches of PCL's descriptors from a Grid. For one thread.
#pragma once

#include <pcl/search/search.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <stdexcept>

#include "baselines/baselines.h"
#include "common/grid.h"

namespace pcl_ga {

// A grid over the surface for each radius that is asked for.
class SurfaceGrids {
 public:
  explicit SurfaceGrids(const Points& surface) : surface_(surface) {}

  int count(const float* query, double radius) { return search(query, radius).found.count; }

  int find(const float* query, double radius, pcl::Indices& rows, std::vector<float>& squared) {
    const auto& [grid, found] = search(query, radius);
    rows.resize(found.count), squared.resize(found.count);
    for (int i = 0; i < found.count; ++i) {
      rows[i] = grid.order()[found.places[i]];
      const float* point = surface_.xyz + 3 * rows[i];
      const float x = point[0] - query[0], y = point[1] - query[1], z = point[2] - query[2];
      squared[i] = x * x + y * y + z * z;
    }
    return found.count;
  }

 private:
  struct Level {
    Level(const Points& surface, double radius) : grid(surface.xyz, surface.count, radius) {}
    Grid grid;
    Grid::Neighbours found;
  };

  const Level& search(const float* query, double radius) {
    Level& level = levels_.try_emplace(radius, surface_, radius).first->second;
    level.grid.search(query, level.found);
    return level;
  }

  const Points surface_;
  std::map<double, Level> levels_;
};

template <typename Point>
class SurfaceSearch : public pcl::search::Search<Point> {
 public:
  explicit SurfaceSearch(SurfaceGrids& grids) : grids_(grids) {}

  int radiusSearch(const Point& query, double radius, pcl::Indices& rows,
                   std::vector<float>& squared, unsigned) const override {
    const int count = grids_.find(query.data, radius, rows, squared);
    if (this->sorted_results_) {  // SHOT's frames break ties by this order
      std::vector<uint64_t> keys(count);
      for (int i = 0; i < count; ++i) {
        uint32_t bits;  // positive floats sort as their bits do
        std::memcpy(&bits, &squared[i], sizeof bits);
        keys[i] = uint64_t(bits) << 32 | rows[i];
      }
      std::sort(keys.begin(), keys.end());
      for (int i = 0; i < count; ++i) {
        const uint32_t bits = keys[i] >> 32;
        std::memcpy(&squared[i], &bits, sizeof bits);
        rows[i] = uint32_t(keys[i]);
      }
    }
    return count;
  }

  int nearestKSearch(const Point&, int, pcl::Indices&, std::vector<float>&) const override {
    throw std::logic_error("a grid only searches by radius");
  }

 protected:
  SurfaceGrids& grids_;
};

// Shape contexts ask for each surface point's density once per keypoint near it, and read only
// the count. This finds it once.
template <typename Point>
class DensitySearch : public SurfaceSearch<Point> {
 public:
  DensitySearch(SurfaceGrids& grids, int surface_count, double density_radius)
      : SurfaceSearch<Point>(grids), density_radius_(density_radius), densities_(surface_count) {}

  int radiusSearch(const pcl::PointCloud<Point>& cloud, pcl::index_t row, double radius,
                   pcl::Indices& rows, std::vector<float>& squared, unsigned) const override {
    if (radius != density_radius_)
      return SurfaceSearch<Point>::radiusSearch(cloud[row], radius, rows, squared, 0);
    if (!densities_[row]) densities_[row] = this->grids_.count(cloud[row].data, radius);
    return densities_[row];
  }

 private:
  const double density_radius_;
  mutable std::vector<int> densities_;
};

}  // namespace pcl_ga
