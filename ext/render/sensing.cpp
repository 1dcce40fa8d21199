#include "render/render.h"

namespace pcl_ga {
namespace {

using Image = std::vector<float>;

constexpr float kSpeckleSize = 2.5f;     // pixels over which depth noise is alike
constexpr float kEdgeWaveSize = 4;       // pixels over which an outline wanders
constexpr float kHoleSize = 9;           // pixels
constexpr float kLongestSmear = 0.012f;  // metres at 1 m; most larger steps stay sharp

// Nearly Gaussian, of deviation 1: the sum of the four bytes of a hash.
ALWAYS_INLINE float gaussian(uint32_t seed, uint32_t index) {
  uint32_t bits = index * 0x9E3779B1u + seed;
  bits = (bits ^ bits >> 16) * 0x7FEB352Du;
  bits = (bits ^ bits >> 15) * 0x846CA68Bu;
  bits ^= bits >> 16;
  const int sum = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24);
  return (sum - 510) * (1 / 147.8f);
}

// Noise of deviation about 1 that is smooth over `size` pixels.
VECTORISED Image smooth_noise(const Pinhole& camera, float size, uint32_t seed) {
  const int width = camera.width, knots = int(width / size) + 3, lines = camera.height / size + 3;
  const float phase = (seed >> 8 & 255) / 256.f;
  const auto ease = [](float share) { return share * share * (3 - 2 * share); };
  Image rows(size_t(lines) * width), values(knots), field(size_t(width) * camera.height);
  for (int line = 0; line < lines; ++line) {
    for (int i = 0; i < knots; ++i) values[i] = 1.35f * gaussian(seed, line * knots + i);
    for (int x = 0; x < width; ++x) {
      const float place = x / size + phase;
      const int knot = place;
      rows[size_t(line) * width + x] =
          values[knot] + ease(place - knot) * (values[knot + 1] - values[knot]);
    }
  }
  for (int y = 0; y < camera.height; ++y) {
    const float place = y / size + phase, share = ease(place - int(place));
    const float *above = &rows[size_t(place) * width], *below = above + width;
    float* out = &field[size_t(y) * width];
    for (int x = 0; x < width; ++x) out[x] = above[x] + share * (below[x] - above[x]);
  }
  return field;
}

// A Gaussian blur of an image with interleaved channels. The border is continued.
VECTORISED void blur(Image& image, const Pinhole& camera, int channels, float sigma) {
  const int reach = std::lround(2.2f * sigma), length = camera.width * channels;
  if (reach == 0) return;
  Image taps, line(length + 2 * reach * channels), result(image.size());
  float total = 0;
  for (int i = -reach; i <= reach; ++i) {
    total += taps.emplace_back(std::exp(-0.5f * i * i / (sigma * sigma)));
  }
  for (float& tap : taps) tap /= total;
  for (int y = 0; y < camera.height; ++y) {
    std::fill(line.begin(), line.end(), 0.f);
    float *middle = &line[reach * channels], *out = &result[size_t(y) * length];
    for (int i = -reach; i <= reach; ++i) {
      const float* from = &image[size_t(std::clamp(y + i, 0, camera.height - 1)) * length];
      for (int x = 0; x < length; ++x) middle[x] += taps[i + reach] * from[x];
    }
    for (int x = 0; x < reach * channels; ++x) {
      middle[-1 - x] = middle[channels - 1 - x], middle[length + x] = middle[length + x - channels];
    }
    for (int i = 0; i <= 2 * reach; ++i) {
      for (int x = 0; x < length; ++x) out[x] += taps[i] * line[x + i * channels];
    }
  }
  image.swap(result);
}

// The pixel nearest to a place, within the image.
ALWAYS_INLINE size_t pixel_at(const Pinhole& camera, float x, float y) {
  return size_t(std::clamp(y + 0.5f, 0.f, camera.height - 1.f)) * camera.width +
         int(std::clamp(x + 0.5f, 0.f, camera.width - 1.f));
}

// The cosine between a normal and the way back to the camera.
ALWAYS_INLINE float facing(const Pinhole& camera, int x, int y, const float* normal) {
  const float right = (x - camera.cx) / camera.fx, down = (y - camera.cy) / camera.fy;
  return -(normal[0] * right + normal[1] * down + normal[2]) /
         std::sqrt(right * right + down * down + 1);
}

// What a projector or second camera, `baseline` to the right, can't see gives no reading.
void cast_shadows(const Pinhole& camera, float baseline, float* depth) {
  for (int y = 0; y < camera.height; ++y, depth += camera.width) {
    float leftmost = INFINITY;
    for (int x = camera.width - 1; x >= 0; --x) {
      if (depth[x] == 0) continue;
      const float seen_at = x - camera.fx * baseline / depth[x];
      if (seen_at > leftmost + 1) depth[x] = 0;
      leftmost = std::min(leftmost, seen_at);
    }
  }
}

// Gives the empty pixels around a drawing the depth of its edge, falling away from it.
void add_fringe(const Layers& layers, const Pinhole& camera, float width, uint32_t seed,
                float* depth, Image& smeared) {
  Image spread = smeared;
  blur(spread, camera, 2, 0.6f * width);
  const Image swell = smooth_noise(camera, std::max(camera.width, camera.height) / 3.f, seed);
  const float slope = 1.5f * (seed >> 16 & 255) / 255 / camera.fx;
  for (size_t pixel = 0; pixel < swell.size(); ++pixel) {
    const float weight = spread[2 * pixel + 1], away = 1 - 2 * weight;  // 0 at the edge
    if (layers.depth[pixel] > 0 || weight < 0.02f || away > 0.55f + 0.55f * swell[pixel]) continue;
    depth[pixel] = weight / spread[2 * pixel] * (1 + slope * width * std::max(away, 0.f));
    smeared[2 * pixel] = 1 / depth[pixel], smeared[2 * pixel + 1] = 1;
  }
}

}  // namespace

void sense_color(const Layers& layers, const Pinhole& camera, const Light& light, uint32_t seed,
                 uint8_t* color) {
  constexpr int kLevels = 1024;
  float response[kLevels];
  for (int i = 0; i < kLevels; ++i) response[i] = 255 * std::pow(i / (kLevels - 1.f), light.gamma);
  Image image(3 * size_t(camera.width) * camera.height);
  float* out = image.data();
  for (int y = 0; y < camera.height; ++y) {
    for (int x = 0; x < camera.width; ++x, out += 3) {
      const size_t pixel = pixel_at(camera, x + light.shift[0], y + light.shift[1]);
      const float *n = layers.normals + 3 * pixel, *lamp = light.lamp;
      const float lit = std::max(0.f, n[0] * lamp[0] + n[1] * lamp[1] + n[2] * lamp[2]);
      float mirrored = std::max(0.f, lamp[2] - 2 * lit * n[2]) * (lit > 0);
      for (int i = 0; i < 4; ++i) mirrored *= mirrored;
      const float shade = (light.ambient + (1 - light.ambient) * lit) / 255;
      for (int c = 0; c < 3; ++c) {
        out[c] = (layers.albedo[3 * pixel + c] * shade + light.gloss * mirrored) * light.gains[c];
      }
      const float grey = 0.3f * out[0] + 0.59f * out[1] + 0.11f * out[2];
      for (int c = 0; c < 3; ++c) {
        const float level = std::clamp(grey + light.saturation * (out[c] - grey), 0.f, 1.f);
        out[c] = response[int(level * (kLevels - 1) + 0.5f)];
      }
    }
  }
  blur(image, camera, 3, light.blur);
  const float grain = light.grain, *levels = image.data();
  for (uint32_t i = 0, count = image.size(); i < count; ++i) {
    color[i] = std::min(255.f, std::max(0.f, levels[i] + grain * gaussian(seed, i) + 0.5f));
  }
}

void sense_depth(const Layers& layers, const Pinhole& camera, const DepthSensor& sensor,
                 uint32_t seed, float* depth, int32_t* labels) {
  const auto field = [&](float size) {
    return smooth_noise(camera, size, seed = seed * 69069 + 1);
  };
  const size_t size = size_t(camera.width) * camera.height;
  const Image aside = field(kEdgeWaveSize), down = field(kEdgeWaveSize), gaps = field(kHoleSize);
  Image smeared(2 * size);  // inverse depth, and its weight
  for (int y = 0, pixel = 0; y < camera.height; ++y) {
    for (int x = 0; x < camera.width; ++x, ++pixel) {
      const size_t from =
          pixel_at(camera, x + sensor.jitter * aside[pixel], y + sensor.jitter * down[pixel]);
      const float z = layers.depth[from];
      // Steep surfaces return less light, so they are the first to have holes.
      const float signal = facing(camera, x, y, layers.normals + 3 * from);
      const bool is_read = z > 0 && signal > sensor.grazing + sensor.holes * gaps[pixel];
      depth[pixel] = is_read ? z : 0, labels[pixel] = layers.labels[from];
      if (z > 0) smeared[2 * pixel] = 1 / z, smeared[2 * pixel + 1] = 1;
    }
  }
  if (sensor.fringe > 0) add_fringe(layers, camera, sensor.fringe, seed, depth, smeared);
  cast_shadows(camera, sensor.baseline, depth);
  blur(smeared, camera, 2, sensor.smear);
  const Image speckle = field(kSpeckleSize), ripple = field(sensor.ripple_size);
  for (size_t pixel = 0; pixel < size; ++pixel) {
    if (depth[pixel] == 0) {
      labels[pixel] = 0;
      continue;
    }
    float inverse = smeared[2 * pixel] / smeared[2 * pixel + 1];
    const float excess = std::abs(inverse - 1 / depth[pixel]) / kLongestSmear;
    if (excess > std::exp2(2 * gaps[pixel]) + 1) inverse = 1 / depth[pixel];
    inverse += sensor.noise * speckle[pixel] + sensor.ripple * ripple[pixel];
    if (sensor.step > 0) inverse = std::rint(inverse / sensor.step) * sensor.step;
    depth[pixel] = inverse > 0 ? std::rint(1000 / inverse) / 1000 : 0;
  }
}

}  // namespace pcl_ga
