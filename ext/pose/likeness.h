// When two colours, or two pixels, count as alike.
#pragma once

#include "pose/pose.h"

namespace pcl_ga {

// A colour without its brightness. Dark colours, whose hue is mostly noise, come out near grey.
ALWAYS_INLINE Vec3 chromaticity(Vec3 color) {
  constexpr float kDark = 15;
  return 1 / (sum(color) + 3 * kDark) * (color + Vec3{kDark, kDark, kDark});
}

ALWAYS_INLINE Vec3 tint(Vec3 color) { return chromaticity(color) - Vec3{1 / 3.f, 1 / 3.f, 1 / 3.f}; }

// 0 for mid-grey, which keeps sums of squares exact.
ALWAYS_INLINE float log_brightness(Vec3 color) { return std::log((sum(color) + 45) / 400); }

ALWAYS_INLINE float brightness_gap(Vec3 a, Vec3 b) {
  return (sum(a) - sum(b)) / (sum(a) + sum(b) + 90);
}

// From 0 to 1, for a model's colour and a camera's. Light changes brightness far more than tint.
ALWAYS_INLINE float color_likeness(Vec3 a, Vec3 b) {
  const Vec3 gap = chromaticity(a) - chromaticity(b);
  return 1 / (1 + dot(gap, gap) / square(0.1f) + square(brightness_gap(a, b) / 0.4f));
}

// Between two pixels of one image.
ALWAYS_INLINE bool is_color_edge(const Surfel& a, const Surfel& b) {
  const Vec3 gap = chromaticity(a.color) - chromaticity(b.color);
  return dot(gap, gap) / square(0.06f) + square(brightness_gap(a.color, b.color) / 0.17f) > 1;
}

// Whether one smooth surface runs through both pixels.
ALWAYS_INLINE bool goes_on(const Surfel& a, const Surfel& b, float slack) {
  return dot(a.normal, b.normal) > 0.9f &&
         std::abs(dot(b.point - a.point, unit(a.normal + b.normal))) < slack / 2;
}

}  // namespace pcl_ga
