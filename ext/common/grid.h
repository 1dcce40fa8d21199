// Radius search in a uniform grid: KdTreeFLANN's answers, several times sooner for one radius.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace pcl_ga {

class Grid {
 public:
  // `points` holds `count` finite rows of x, y and z.
  Grid(const float* points, int count, double radius);

  // The grid keeps points sorted by cell. order()[place] is that point's row in `points`.
  const std::vector<int>& order() const { return order_; }

  // The result of one search, and the scratch space for the next. One per thread.
  struct Neighbours {
    std::vector<int> places;
    int count = 0;

    std::array<int, 3> cell{-2, -2, -2};
    std::vector<std::array<int, 2>> runs;  // the places in the cells around `cell`
  };

  // Finds the points with a squared distance under float(radius²), as FLANN does.
  void search(const float* query, Neighbours& found) const {
    search_shell(query, 0, radius_, found);
  }

  // The same, for inner <= distance < outer. `outer` is at most the grid's radius.
  void search_shell(const float* query, double inner, double outer, Neighbours& found) const;

  // About how many neighbours these queries have in all, estimated from a few of them.
  int64_t expected_pairs(const float* queries, int count) const;

 private:
  std::array<int, 3> cell_of(const float* point) const;
  uint64_t key_of(int x, int y, int z) const;
  void find_runs(Neighbours& found) const;

  double radius_, cells_per_metre_;
  std::array<double, 3> origin_{};
  std::array<int, 3> size_{};
  std::vector<int> order_;
  std::vector<float> x_, y_, z_;
  std::vector<uint64_t> cell_keys_;  // occupied cells only, so a far outlier costs nothing
  std::vector<int> cell_starts_;
};

}  // namespace pcl_ga
