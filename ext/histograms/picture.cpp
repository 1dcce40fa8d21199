#include "histograms/picture.h"

#include "common/vector.h"

namespace pcl_ga {
namespace {

constexpr int kBorder = 3;           // pixels; the farthest that a measure looks
constexpr int kSurroundings = 6;     // pixels outside the outline, past blur and most shadow
constexpr float kMaxPixels = 20000;  // in a mask; a larger one is thinned
constexpr float kMaxAcross = 400;    // pixels
constexpr float kDrawnPitch = 1.3f;  // in spacings of the points, so that few pixels stay empty
constexpr int kStraight = 3, kDiagonal = 4;  // chamfer steps
constexpr int16_t kInside = 10000;

// What each level of red, green and blue adds to a Light.
const auto kChannelLights = [] {
  std::array<std::array<Quad, 256>, 3> table;
  for (int channel = 0; channel < 3; ++channel) {
    const Light light = light_of(channel == 0, channel == 1, channel == 2);
    for (int level = 0; level < 256; ++level)
      table[channel][level] = kLogLevel[level] * Quad{light.lightness, light.redness, light.blueness};
  }
  return table;
}();

ALWAYS_INLINE Quad light_at(const uint8_t* colors, int64_t row) {
  if (!colors) return Quad{};
  const uint8_t* rgb = colors + 3 * row;
  return kChannelLights[0][rgb[0]] + kChannelLights[1][rgb[1]] + kChannelLights[2][rgb[2]];
}

// What stands for the surroundings of a view that has none.
Quad mid_grey() { return Quad{kLogLevel[128], 0, 0, 0}; }

Quad median(std::vector<Quad> lights) {
  Quad result{};
  const auto middle = lights.begin() + lights.size() / 2;
  for (int channel = 0; channel < 3; ++channel) {
    std::nth_element(lights.begin(), middle, lights.end(),
                     [=](Quad a, Quad b) { return a[channel] < b[channel]; });
    result[channel] = (*middle)[channel];
  }
  return result;
}

// The median colour a little outside the mask.
Quad surroundings_of(PictureArrays arrays, int step) {
  std::vector<Quad> lights;
  const auto is_outside = [&](int column, int row) {
    return column >= 0 && row >= 0 && column < arrays.width && row < arrays.height &&
           !arrays.mask[int64_t(row) * arrays.width + column];
  };
  for (int row = 0; row < arrays.height; row += 3 * step) {
    for (int column = 0; column < arrays.width; column += 3 * step) {
      if (is_outside(column, row)) continue;
      for (const auto& [x, y] : {std::pair{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
        const int far_column = column + kSurroundings * x, far_row = row + kSurroundings * y;
        if (is_outside(column + 3 * x, row + 3 * y) && is_outside(far_column, far_row))
          lights.push_back(light_at(arrays.colors, int64_t(far_row) * arrays.width + far_column));
      }
    }
  }
  return lights.empty() ? mid_grey() : median(std::move(lights));
}

// The principal axes of points in a plane.
struct Ellipse {
  double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
  float cosine, sine, long_deviation, short_deviation;

  void add(double a, double b) { count += 1, x += a, y += b, xx += a * a, xy += a * b, yy += b * b; }
  void solve() {
    x /= count, y /= count;
    const double a = xx / count - x * x, b = xy / count - x * y, c = yy / count - y * y;
    const double angle = std::atan2(2 * b, a - c) / 2, gap = std::hypot((a - c) / 2, b);
    cosine = std::cos(angle), sine = std::sin(angle);
    long_deviation = std::sqrt(std::abs((a + c) / 2 + gap));
    short_deviation = std::sqrt(std::abs((a + c) / 2 - gap));
  }
};

}  // namespace

// One pixel of a mask, as the measures see it.
class Pixel {
 public:
  using Point = Picture::Point;

  Pixel(const Picture& picture, Picture::Sample sample)
      : of_(picture), index_(sample.index), place_(sample.place) {}

  Quad light() const { return of_.lights_[index_]; }
  Quad centred() const { return light() - of_.mean_; }
  Quad relative() const { return light() - of_.surroundings_; }
  float outline_distance() const { return of_.distances_[index_] * of_.pitch_ / kStraight; }
  float inwardness() const { return float(of_.distances_[index_]) / of_.largest_distance_; }

  // From the mask's centre, along its long and its short axis.
  Point in_deviations() const { return place_; }
  Point in_metres() const {
    return {place_.x * of_.deviations_.x * of_.pitch_, place_.y * of_.deviations_.y * of_.pitch_};
  }
  float along() const { return in_deviations().x * of_.skew_.x; }
  float across() const { return in_deviations().y * of_.skew_.y; }
  float towards_light() const { return towards(of_.towards_light_); }
  float towards_red() const { return towards(of_.towards_red_); }

  // The size of each channel's change over twice `reach` pixels.
  Quad squared_gradient(int reach) const {
    const Quad x = change(reach), y = change(reach * of_.width_);
    return x * x + y * y;
  }
  float laplacian() const {
    return (beside(1) + beside(-1) + beside(of_.width_) + beside(-of_.width_) - 4 * light())[0];
  }
  float gradient_direction() const { return direction({change(2)[0], change(2 * of_.width_)[0]}, 0.03f); }
  float outline_direction() const {
    const int16_t* at = &of_.distances_[index_];
    return direction({float(at[2] - at[-2]), float(at[2 * of_.width_] - at[-2 * of_.width_])}, 3);
  }
  bool is_near_depth() const {
    float found = 0;
    for (const int row : {-of_.width_, 0, of_.width_})
      for (const int column : {-1, 0, 1}) found += of_.lights_[index_ + row + column][3];
    return found > 0;
  }

 private:
  float towards(Point side) const { return place_.x * side.x + place_.y * side.y; }
  // Past the outline a bare cloud has no colour, so no view reads any there.
  Quad beside(int offset) const {
    return of_.lights_[of_.distances_[index_ + offset] ? index_ + offset : index_];
  }
  Quad change(int offset) const { return beside(offset) - beside(-offset); }
  // 1 along the long axis, 0 across it, and a half for a vector that is too faint to tell.
  float direction(Point vector, float faint) const {
    const auto [x, y] = of_.turned(vector);
    return 0.5f + 0.5f * (x * x - y * y) / (x * x + y * y + faint * faint);
  }

  const Picture& of_;
  int index_;
  Point place_;
};

namespace {

// Calls visit(name, reads, function) for each measure; a function gives a value from 0 to 1.
// A line added here is a new measure in every recipe.
template <typename Visit>
void for_each_pixel_measure(Visit visit) {
  using P = const Pixel&;
  constexpr Reads mask = Reads::kPositions, light = Reads::kLight;
  const auto signed_place = [](float deviations) { return 0.5f + deviations / 3.6f; };

  visit("outline_distance", mask, [](P p) { return squash(p.outline_distance(), 0.008f); });
  visit("inwardness", mask, [](P p) { return p.inwardness(); });
  visit("outline_direction", mask, [](P p) { return p.outline_direction(); });
  visit("centroid_distance", mask, [](P p) {
    const auto [x, y] = p.in_metres();
    return squash(length({x, y, 0}), 0.04f);
  });
  visit("length", mask, [](P p) { return squash(std::abs(p.in_metres().x), 0.03f); });
  visit("width", mask, [](P p) { return squash(std::abs(p.in_metres().y), 0.015f); });
  visit("length_share", mask, [](P p) { return std::abs(p.in_deviations().x) / 2; });
  visit("width_share", mask, [](P p) { return std::abs(p.in_deviations().y) / 2; });
  visit("along", mask, [=](P p) { return signed_place(p.along()); });
  visit("across", mask, [=](P p) { return signed_place(p.across()); });
  visit("no_depth", mask, [](P p) { return float(!p.is_near_depth()); });

  visit("towards_light", light, [=](P p) { return signed_place(p.towards_light()); });
  visit("towards_red", light, [=](P p) { return signed_place(p.towards_red()); });
  visit("lightness", light, [](P p) { return p.light()[0] / kLightnessOfWhite; });
  visit("redness", light, [](P p) { return squash_signed(p.light()[1], 0.4f); });
  visit("blueness", light, [](P p) { return squash_signed(p.light()[2], 0.4f); });
  visit("centred_lightness", light, [](P p) { return squash_signed(p.centred()[0], 0.2f); });
  visit("centred_redness", light, [](P p) { return squash_signed(p.centred()[1], 0.07f); });
  visit("centred_blueness", light, [](P p) { return squash_signed(p.centred()[2], 0.1f); });
  visit("relative_lightness", light, [](P p) { return squash_signed(p.relative()[0], 0.5f); });
  visit("relative_redness", light, [](P p) { return squash_signed(p.relative()[1], 0.2f); });
  visit("relative_blueness", light, [](P p) { return squash_signed(p.relative()[2], 0.2f); });

  visit("grain", light, [](P p) { return squash(std::abs(p.laplacian()), 0.06f); });
  visit("fine_gradient", light,
        [](P p) { return squash(std::sqrt(p.squared_gradient(1)[0]), 0.06f); });
  visit("gradient", light, [](P p) { return squash(std::sqrt(p.squared_gradient(3)[0]), 0.12f); });
  visit("tint_gradient", light, [](P p) {
    const Quad squares = p.squared_gradient(3);
    return squash(std::sqrt(squares[1] + squares[2]), 0.08f);
  });
  visit("gradient_direction", light, [](P p) { return p.gradient_direction(); });
}

}  // namespace

const std::vector<SampledMeasureInfo>& pixel_measures() {
  static const auto table = [] {
    std::vector<SampledMeasureInfo> table;
    for_each_pixel_measure([&](const char* name, Reads reads, auto) {
      table.push_back({name, false, reads == Reads::kLight});
    });
    return table;
  }();
  return table;
}

Picture::Picture(const CentredView& view, PictureArrays arrays) {
  if (arrays.mask) copy(view, arrays);
  if (inside_.empty()) draw(view);
  find_outline_distances();
  find_axes();
}

std::vector<Level> Picture::measure(int measure, int count) {
  for (int i = samples_.size(); i < count; ++i)
    samples_.push_back(sample_at(inside_[evenly_drawn(i, inside_.size())]));
  std::vector<float> values(count);
  int number = 0;
  for_each_pixel_measure([&](const char*, Reads, auto value_of) {
    if (number++ != measure) return;
    for (int i = 0; i < count; ++i) values[i] = value_of(Pixel(*this, samples_[i]));
  });
  std::vector<Level> levels(count);
  std::transform(values.begin(), values.end(), levels.begin(), level_of);
  return levels;
}

void Picture::allocate(int width, int height) {
  width_ = width + 2 * kBorder, height_ = height + 2 * kBorder;
  lights_.assign(width_ * height_, Quad{});
  distances_.assign(width_ * height_, 0);
}

int Picture::index(Cell cell) const { return (cell.row + kBorder) * width_ + cell.column + kBorder; }

Picture::Point Picture::turned(Point vector) const {
  return {vector.x * long_axis_.x + vector.y * long_axis_.y,
          vector.y * long_axis_.x - vector.x * long_axis_.y};
}

Picture::Sample Picture::sample_at(Cell cell) const {
  const auto [x, y] = turned({cell.column - centre_.x, cell.row - centre_.y});
  return {index(cell), {x * per_deviation_.x, y * per_deviation_.y}};
}

void Picture::copy(const CentredView& view, PictureArrays arrays) {
  const int64_t size = int64_t(arrays.width) * arrays.height;
  const float area = size - std::count(arrays.mask, arrays.mask + size, 0);
  const int step = 1 + std::max(std::sqrt(area / kMaxPixels),
                                std::max(arrays.width, arrays.height) / kMaxAcross);
  allocate(arrays.width / step + 1, arrays.height / step + 1);
  pitch_ = step * view.range / arrays.focal_length;
  surroundings_ = surroundings_of(arrays, step);
  inside_.reserve(area / step / step);
  for (Cell cell{}; cell.row * step < arrays.height; ++cell.row) {
    for (cell.column = 0; cell.column * step < arrays.width; ++cell.column) {
      const int64_t source = (int64_t(cell.row) * arrays.width + cell.column) * step;
      if (!arrays.mask[source]) continue;
      lights_[index(cell)] = light_at(arrays.colors, source);
      distances_[index(cell)] = kInside;
      inside_.push_back(cell);
    }
  }
  const float per_step = 1.f / step;
  for (size_t point = 0; point < view.points.size(); ++point) {
    const uint32_t source = arrays.point_pixels[point], row = source / arrays.width;
    const Cell cell{int16_t((source - row * arrays.width + 0.5f) * per_step), int16_t((row + 0.5f) * per_step)};
    if (source < size) lights_[index(cell)][3] = 1;
  }
}

// On a grid along the cloud's own axes, so that the sensor's roll changes nothing.
void Picture::draw(const CentredView& view) {
  Ellipse spread;
  for (const Quad point : view.points) spread.add(point[0], point[1]);
  spread.solve();
  const auto turned = [&](Quad p) {
    return Quad{spread.cosine, -spread.sine} * p[0] + Quad{spread.sine, spread.cosine} * p[1];
  };
  Quad reach{};
  for (const Quad point : view.points) {
    const Quad place = turned(point), size = place < 0 ? -place : place;
    reach = size > reach ? size : reach;
  }
  const float area = 4 * M_PI * spread.long_deviation * spread.short_deviation;
  pitch_ = std::max({kDrawnPitch * std::sqrt(area / view.points.size()), std::sqrt(area / kMaxPixels),
                     2 * std::max(reach[0], reach[1]) / kMaxAcross, 1e-4f});
  const int half_width = reach[0] / pitch_ + 1, half_height = reach[1] / pitch_ + 1;
  allocate(2 * half_width + 1, 2 * half_height + 1);
  const Quad middle{float(half_width), float(half_height)};
  const float per_metre = 1 / pitch_;
  for (size_t row = 0; row < view.points.size(); ++row) {
    const Quad place = turned(view.points[row]) * per_metre + middle;
    lights_[index({int16_t(place[0]), int16_t(place[1])})] += light_at(view.colors, row) + Quad{0, 0, 0, 1};
  }
  for (size_t pixel = 0; pixel < lights_.size(); ++pixel) {
    const float points = lights_[pixel][3];
    lights_[pixel] /= std::max(points, 1.f), distances_[pixel] = points ? kInside : 0;
  }
  fill_gaps();
  surroundings_ = mid_grey();
}

// An empty pixel between two drawn ones is an accident of the grid.
void Picture::fill_gaps() {
  const auto is_drawn = [&](int pixel) { return distances_[pixel] == kInside; };
  inside_.reserve(distances_.size());
  for (Cell cell{}; cell.row < height_ - 2 * kBorder; ++cell.row) {
    for (cell.column = 0; cell.column < width_ - 2 * kBorder; ++cell.column) {
      const int pixel = index(cell);
      for (const int offset : {1, width_}) {
        if (!distances_[pixel] && is_drawn(pixel - offset) && is_drawn(pixel + offset)) {
          lights_[pixel] = (lights_[pixel - offset] + lights_[pixel + offset]) / 2;
          distances_[pixel] = kInside - 1;
        }
      }
      if (distances_[pixel]) inside_.push_back(cell);
    }
  }
}

// A chamfer distance transform: one pass down, and one up.
void Picture::find_outline_distances() {
  const auto relax = [&](int pixel, int sign) {
    const int16_t *at = &distances_[pixel], *row = at - sign * width_;
    const int straight = std::min(at[-sign], row[0]), diagonal = std::min(row[-1], row[1]);
    return distances_[pixel] = std::min({int(*at), straight + kStraight, diagonal + kDiagonal});
  };
  for (const Cell cell : inside_) relax(index(cell), 1);
  for (auto cell = inside_.rbegin(); cell != inside_.rend(); ++cell)
    largest_distance_ = std::max<int>(largest_distance_, relax(index(*cell), -1));
}

void Picture::find_axes() {
  Ellipse spread;
  for (const Cell cell : inside_) spread.add(cell.column, cell.row), mean_ += lights_[index(cell)];
  spread.solve();
  mean_ /= float(inside_.size());
  centre_ = {float(spread.x), float(spread.y)}, long_axis_ = {spread.cosine, spread.sine};
  deviations_ = {spread.long_deviation + 0.5f, spread.short_deviation + 0.5f};
  per_deviation_ = {1 / deviations_.x, 1 / deviations_.y};

  Quad along{}, across{};  // the moments of the three channels, and then of the mask itself
  for (const Cell cell : inside_) {
    const auto [pixel, place] = sample_at(cell);
    Quad weights = lights_[pixel] - mean_;
    weights[3] = place.x * place.x + place.y * place.y;
    along += place.x * weights, across += place.y * weights;
  }
  along /= float(inside_.size()), across /= float(inside_.size());
  // A hard sign would flip at random for a symmetric view.
  const auto softened = [](float x, float y, float faint) {
    const float scale = 1 / length({x, y, faint});
    return Point{x * scale, y * scale};
  };
  skew_ = {softened(along[3], 0, 0.04f).x, softened(across[3], 0, 0.04f).x};
  towards_light_ = softened(along[0], across[0], 0.02f);
  towards_red_ = softened(along[1] - along[2], across[1] - across[2], 0.015f);
}

}  // namespace pcl_ga
