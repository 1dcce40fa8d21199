// A view as pixels: its outline, and where its colours lie.
#pragma once

#include <cstdint>
#include <vector>

#include "histograms/measures.h"
#include "histograms/surface.h"

namespace pcl_ga {

// What the camera saw about a view. `mask` is null for a bare cloud.
struct PictureArrays {
  const uint8_t* mask;
  const uint8_t* colors;
  const int32_t* point_pixels;  // flat, one for each of the view's points
  int width, height;
  float focal_length;  // in pixels
};

const std::vector<SampledMeasureInfo>& pixel_measures();

class Picture {
 public:
  // A bare cloud is drawn along its line of sight, at the spacing of its points.
  Picture(const CentredView& view, PictureArrays arrays);

  // Of so many pixels, which are evenly spread over the mask, and so is every prefix of them.
  std::vector<Level> measure(int measure, int count);

 private:
  friend class Pixel;

  // In the picture's plane.
  struct Point {
    float x, y;
  };
  struct Cell {
    int16_t column, row;
  };
  struct Sample {
    int index;
    Point place;  // in deviations from the mask's centre, along its long and its short axis
  };

  void allocate(int width, int height);
  int index(Cell cell) const;
  Point turned(Point vector) const;
  Sample sample_at(Cell cell) const;
  void copy(const CentredView& view, PictureArrays arrays);
  void draw(const CentredView& view);
  void fill_gaps();
  void find_outline_distances();
  void find_axes();

  int width_, height_;              // with a border that is outside the mask
  float pitch_;                     // metres a pixel
  std::vector<Quad> lights_;        // as in Light, and then 1 where there is depth
  std::vector<int16_t> distances_;  // to the outline, in thirds of a pixel; 0 outside the mask
  std::vector<Cell> inside_;
  std::vector<Sample> samples_;
  int largest_distance_ = 1;
  Quad mean_{}, surroundings_{};
  Point centre_{}, long_axis_{}, deviations_{}, per_deviation_{};
  // In deviations along the two axes. Each is shorter than 1, the more so the less clear it is.
  Point skew_{}, towards_light_{}, towards_red_{};
};

}  // namespace pcl_ga
