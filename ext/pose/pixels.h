// Looking up pixels, and telling when two of them are alike.
#pragma once

#include <array>

#include "pose/lanes.h"

namespace pcl_ga {

// The darkest levels are mostly noise, so they are drawn together.
inline const std::array<float, 256> kLogLevels = [] {
  std::array<float, 256> levels;
  for (int level = 0; level < 256; ++level) levels[level] = std::log((level + 16) / 128.f);
  return levels;
}();

// Lightness, redness and blueness. They are logarithms, so other light only shifts them.
template <typename Three, typename Value>
ALWAYS_INLINE Three opponents(Value r, Value g, Value b) {
  return {(r + g + b) * (1 / 3.f), 0.707f * (r - g), 0.816f * (b - (r + g) * 0.5f)};
}
ALWAYS_INLINE Vec3 tone(int red, int green, int blue) {
  return opponents<Vec3>(kLogLevels[red], kLogLevels[green], kLogLevels[blue]);
}
ALWAYS_INLINE Vec3 tone(const uint8_t* rgb) { return tone(rgb[0], rgb[1], rgb[2]); }
ALWAYS_INLINE Vec3 tone(Vec3 color) { return tone(color.x, color.y, color.z); }
ALWAYS_INLINE Vec3s tone(const Vec3s& color) {
  auto level = [](FloatLanes value) { return logarithm((value + 16) * (1 / 128.f)); };
  return opponents<Vec3s>(level(color.x), level(color.y), level(color.z));
}

// From 0 to 1, for a model's tone and a camera's. Cameras differ most in how saturated they are.
template <typename Three>
ALWAYS_INLINE auto likeness(const Three& a, const Three& b) {
  const auto slack = square(0.22f) + 0.06f * (square(a.y + b.y) + square(a.z + b.z));
  const auto tint = square(a.y - b.y) + square(a.z - b.z);
  return slack / (tint + slack * (1 + square((a.x - b.x) * (1 / 0.8f))));
}

// A change of tone, no longer than 1, so that a glint or a sticker can't outweigh the rest.
ALWAYS_INLINE Vec3 tamed(Vec3 change, float usual = 0.35f) {
  change.x *= 0.7f;  // light moves lightness more than tint
  return 1 / std::sqrt(dot(change, change) + square(usual)) * change;
}

// The flat pixel that a point falls in; -1 within `margin` pixels of the border, or beyond.
ALWAYS_INLINE int pixel_of(const Pinhole& camera, Vec3 p, float margin = 0) {
  const float inverse = 1 / p.z;
  const float u = camera.fx * p.x * inverse + camera.cx + 0.5f;
  const float v = camera.fy * p.y * inverse + camera.cy + 0.5f;
  const bool inside = (p.z > 0) & (u >= margin) & (u < camera.width - margin) & (v >= margin) &
                      (v < camera.height - margin);
  return inside ? int(v) * camera.width + int(u) : -1;
}

ALWAYS_INLINE const Surfel* pixel_at(const DepthImage& image, Vec3 p, float margin = 0) {
  const int at = pixel_of(image.camera, p, margin);
  return at < 0 ? nullptr : image.pixels + at;
}

ALWAYS_INLINE Vec3 ray_of(const Pinhole& camera, float column, float row) {
  return {(column - camera.cx) / camera.fx, (row - camera.cy) / camera.fy, 1};
}

// Whether one smooth surface runs through both points, given their normals.
template <typename Three>
ALWAYS_INLINE auto goes_on(const Three& a, const Three& at_a, const Three& b, const Three& at_b, float slack) {
  return (dot(at_a, at_b) > 0.9f) & (square(dot(b - a, at_a + at_b)) < square(slack));
}

constexpr float kSteepest = 0.25f;          // at a lesser cosine, the tolerance grows no more
constexpr float kInFront = 3, kBehind = 2;  // tolerances by which an occluder leads, or the model

// What a reading says of a surface that should be at that depth, and has that cosine to the ray.
ALWAYS_INLINE State state_of(float reading, float depth, float cosine, float slack) {
  const float behind = (reading - depth) / slack;
  if (reading == 0) return kMissing;
  if (std::abs(behind) * std::max(cosine, kSteepest) <= 1) return kInlier;
  return behind < -kInFront ? kOccluded : behind > kBehind ? kViolating : kClashing;
}

}  // namespace pcl_ga
