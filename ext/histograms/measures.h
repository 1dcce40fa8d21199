// Everything that a histogram can count. A line added here is a new measure in every recipe.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "histograms/colors.h"

namespace pcl_ga {

// A keypoint and one of its neighbours. Nothing here changes when the sensor turns.
struct Pair {
  float distance;
  float normal_cosine;    // between the two normals
  float keypoint_slope;   // the keypoint's normal along the line to the neighbour
  float neighbour_slope;  // the neighbour's normal along that line
  float twist;            // the triple product of the line and both normals
  Light step;             // the neighbour's colour less the keypoint's
  Light light;            // the neighbour's colour
  Light mean;             // the whole surface's colour
};

struct Vector {
  float x, y, z;
};
inline float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline float length(Vector a) { return std::sqrt(dot(a, a)); }

// Of a whole view. Vectors start at its centroid, with z along the sensor's line of sight.
struct ViewTraits {
  Light mean;
  Vector long_axis, wide_axis, thin_axis;  // its principal axes
  float range;
};

// A pair of a joint histogram, which also knows its neighbour's place in the view.
struct SampledPair : Pair {
  Vector position, normal;
  float roughness;
  float red, green, blue;
  ViewTraits view;
};

enum class Reads { kPositions, kNormals, kLight, kRgb, kRgbJointly };

struct SampledMeasureInfo {
  std::string name;
  bool needs_normals, needs_color;
};

// A measure's value from 0 to 1, as round(254 * value).
using Level = uint8_t;
constexpr Level kNoLevel = 255;

inline Level level_of(float value) {
  const float scaled = value * (kNoLevel - 1) + 0.5f;
  const float floored = scaled < 0 ? 0 : scaled;
  const float clamped = floored > kNoLevel - 1 ? kNoLevel - 1 : floored;
  return Level(int(clamped == clamped ? clamped : kNoLevel));
}

// acos(cosine) / π, to 1e-7 (Abramowitz and Stegun, 4.4.46). std::acos does not vectorise.
inline float half_turns(float cosine) {
  const float x = std::min(std::abs(cosine), 1.f);
  float series = -0.0012624911f;
  for (float term : {0.0066700901f, -0.0170881256f, 0.0308918810f, -0.0501743046f, 0.0889789874f,
                     -0.2145988016f, 1.5707963050f})
    series = series * x + term;
  const float angle = std::sqrt(1 - x) * series * float(1 / M_PI);
  return cosine < 0 ? 1 - angle : angle;
}

// Map any size, or any signed value, into 0..1, with most bins spent below `typical`.
inline float squash(float size, float typical) { return size / (size + typical); }
inline float squash_signed(float value, float typical) {
  return 0.5f + 0.5f * value / (std::abs(value) + typical);
}

inline float sine_of_slope(const Pair& p) {
  return std::sqrt(1 - p.keypoint_slope * p.keypoint_slope);
}

inline float pfh_theta(const Pair& p) {
  const float sine = (p.neighbour_slope - p.keypoint_slope * p.normal_cosine) / sine_of_slope(p);
  const float cosine = p.normal_cosine / std::sqrt(p.normal_cosine * p.normal_cosine + sine * sine);
  return 0.5f + 0.5f * std::copysign(half_turns(cosine), sine);
}

// Calls visit(name, reads, function) for each measure. A function of a Pair gives a value from 0
// to 1, or NaN to leave the pair out. A function of the neighbour's Rgb gives its bin exactly.
template <typename Visit>
inline void for_each_measure(Visit visit) {
  using P = const Pair&;
  constexpr Reads positions = Reads::kPositions, normals = Reads::kNormals, light = Reads::kLight,
                  rgb = Reads::kRgb;

  visit("distance", positions, [](P p) { return squash(p.distance, 0.08f); });

  visit("normal_angle", normals, [](P p) { return half_turns(p.normal_cosine); });
  visit("normal_angle_360", normals, [](P p) { return half_turns(p.normal_cosine) / 2; });
  visit("slope", normals, [](P p) { return half_turns(p.keypoint_slope); });
  visit("height", normals, [](P p) { return squash_signed(p.keypoint_slope * p.distance, 0.01f); });
  visit("convexity", normals,
        [](P p) { return squash_signed(p.neighbour_slope - p.keypoint_slope, 0.7f); });
  visit("curvature", normals,
        [](P p) { return squash_signed((p.neighbour_slope - p.keypoint_slope) / p.distance, 25); });
  visit("skew", normals,
        [](P p) { return squash(std::abs(p.neighbour_slope + p.keypoint_slope), 0.25f); });
  visit("twist", normals, [](P p) { return squash(std::abs(p.twist), 0.2f); });
  visit("pfh_alpha", normals, [](P p) { return 0.5f + 0.5f * p.twist / sine_of_slope(p); });
  visit("pfh_phi", normals, [](P p) { return 0.5f + 0.5f * p.keypoint_slope; });
  visit("pfh_theta", normals, [](P p) { return pfh_theta(p); });

  // Relative colour: a change of exposure or white balance nearly cancels out.
  visit("lightness_step", light, [](P p) { return squash(std::abs(p.step.lightness), 0.08f); });
  visit("redness_step", light, [](P p) { return squash(std::abs(p.step.redness), 0.03f); });
  visit("blueness_step", light, [](P p) { return squash(std::abs(p.step.blueness), 0.04f); });
  visit("redness_trend", light, [](P p) {
    return squash_signed(p.step.redness * std::copysign(1.f, p.step.lightness), 0.05f);
  });
  visit("blueness_trend", light, [](P p) {
    return squash_signed(p.step.blueness * std::copysign(1.f, p.step.lightness), 0.06f);
  });
  visit("centred_lightness", light,
        [](P p) { return squash_signed(p.light.lightness - p.mean.lightness, 0.2f); });
  visit("centred_redness", light,
        [](P p) { return squash_signed(p.light.redness - p.mean.redness, 0.07f); });
  visit("centred_blueness", light,
        [](P p) { return squash_signed(p.light.blueness - p.mean.blueness, 0.1f); });

  // Absolute colour.
  visit("lightness", light, [](P p) { return p.light.lightness / kLightnessOfWhite; });
  visit("redness", light, [](P p) { return squash_signed(p.light.redness, 0.4f); });
  visit("blueness", light, [](P p) { return squash_signed(p.light.blueness, 0.4f); });
  visit("hue", rgb, [](Rgb color, int bins) { return hue_bin(color, bins); });
  visit("saturation", rgb, [](Rgb color, int bins) { return saturation_bin(color, bins); });
  visit("hue_saturation", Reads::kRgbJointly, [](Rgb color, int bins) {
    return hue_bin(color, bins) * bins + saturation_bin(color, bins);
  });
  visit("lab_l", rgb, [](Rgb color, int bins) { return bin_of(lab(color).l / 100, bins); });
  visit("lab_a", rgb, [](Rgb color, int bins) { return bin_of(lab(color).a / 200 + 0.5f, bins); });
  visit("lab_b", rgb, [](Rgb color, int bins) { return bin_of(lab(color).b / 200 + 0.5f, bins); });
}

// A colour difference over the brightness, which shading and exposure leave alone.
inline float tint(const SampledPair& p, float difference) {
  return difference / (p.red + p.green + p.blue + 24);
}

// The same for the measures that only joint histograms have. All are the neighbour's own.
template <typename Visit>
inline void for_each_view_measure(Visit visit) {
  using P = const SampledPair&;
  constexpr Reads positions = Reads::kPositions, normals = Reads::kNormals, light = Reads::kLight;
  const auto along = [](P p, Vector axis) { return std::abs(dot(p.position, axis)); };

  visit("centroid_distance", positions, [](P p) { return squash(length(p.position), 0.04f); });
  visit("depth", positions, [](P p) { return squash_signed(p.position.z, 0.015f); });
  visit("length", positions, [=](P p) { return squash(along(p, p.view.long_axis), 0.03f); });
  visit("width", positions, [=](P p) { return squash(along(p, p.view.wide_axis), 0.015f); });
  visit("thickness", positions, [=](P p) { return squash(along(p, p.view.thin_axis), 0.006f); });

  visit("centroid_slope", normals,
        [](P p) { return 0.5f + 0.5f * dot(p.normal, p.position) / length(p.position); });
  visit("centroid_height", normals,
        [](P p) { return squash_signed(dot(p.normal, p.position), 0.02f); });
  visit("roughness", normals, [](P p) { return squash(p.roughness, 0.02f); });
  visit("slant", normals, [](P p) {
    const Vector ray{p.position.x, p.position.y, p.position.z + p.view.range};
    return 2 * half_turns(-dot(p.normal, ray) / length(ray));
  });

  visit("red_tint", light, [](P p) { return squash_signed(tint(p, p.red - p.green), 0.15f); });
  visit("blue_tint", light,
        [](P p) { return squash_signed(tint(p, p.blue - (p.red + p.green) / 2), 0.15f); });
  visit("chroma", light, [](P p) {
    const Vector tints{tint(p, p.red - p.green), tint(p, p.blue - (p.red + p.green) / 2), 0};
    return squash(length(tints), 0.15f);
  });
}

}  // namespace pcl_ga
