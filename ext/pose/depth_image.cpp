// Any cloud as the image that a camera at its viewpoint takes.
#include <algorithm>

#include "pose/pose.h"

namespace pcl_ga {
namespace {

constexpr float kNearest = 0.02f;  // metres
constexpr int kWindow = 2;         // pixels to each side, for a normal
constexpr float kSteepest = 3.5f;  // the slope of a surface at 74°; more is a step to another one
constexpr int kNoiseLag = 3;       // pixels; long enough to see a stereo camera's ripples

VECTORISED void find_pixels(const float* __restrict points, int count, Rigid to_camera,
                            Pinhole camera, int* __restrict pixels, float* __restrict depths) {
  for (int i = 0; i < count; ++i) {
    const Vec3 p = to_camera({points[3 * i], points[3 * i + 1], points[3 * i + 2]});
    const float u = camera.fx * p.x / p.z + camera.cx + 0.5f;
    const float v = camera.fy * p.y / p.z + camera.cy + 0.5f;
    const bool in_sight =
        (p.z > kNearest) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height);
    pixels[i] = int(in_sight ? v : 0) * camera.width + int(in_sight ? u : -1);
    depths[i] = p.z;
  }
}

// Over a plane, w = 1 / z is linear in u = x / z and v = y / z. Blank pixels pad each side.
struct InverseDepths {
  int stride;
  std::vector<float> u, v, w;

  explicit InverseDepths(Pinhole camera)
      : stride(camera.width + 2 * kWindow + kLanes),
        u(stride * (camera.height + 2 * kWindow)),
        v(u),
        w(u) {}
  int at(int row, int column) const { return (row + kWindow) * stride + column + kWindow; }
};

float noise_of(const InverseDepths& image, Pinhole camera) {
  std::vector<float> bends;
  const int stride = 1 + int(std::sqrt(camera.width * camera.height / 4000.f));
  for (int row = 0; row < camera.height; row += stride) {
    for (int column = kNoiseLag; column < camera.width - kNoiseLag; column += stride) {
      const int b = image.at(row, column), a = b - kNoiseLag, c = b + kNoiseLag;
      if (image.w[a] == 0 || image.w[b] == 0 || image.w[c] == 0) continue;
      const float along = (image.u[b] - image.u[a]) / (image.u[c] - image.u[a]);
      bends.push_back(std::abs(image.w[a] + along * (image.w[c] - image.w[a]) - image.w[b]));
    }
  }
  if (bends.empty()) return 0;
  // The first tertile, as in clutter most pixels lie where the surface itself bends.
  std::nth_element(bends.begin(), bends.begin() + bends.size() / 3, bends.end());
  return 1.9f * bends[bends.size() / 3];  // the deviation that gives such a tertile
}

// A least-squares plane through each pixel's neighbours on the same surface.
VECTORISED void fit_normals(const InverseDepths& image, Pinhole camera, float noise, int row,
                            Surfel* pixels) {
  const FloatLanes zero = {};
  for (int column = 0; column < camera.width; column += kLanes) {
    const int middle = image.at(row, column);
    const auto u = load<FloatLanes>(&image.u[middle]), v = load<FloatLanes>(&image.v[middle]),
               w = load<FloatLanes>(&image.w[middle]);
    float any = 0;
    for (int lane = 0; lane < kLanes; ++lane) any += w[lane];
    if (any == 0) continue;
    FloatLanes n = {}, su = {}, sv = {}, sw = {}, uu = {}, uv = {}, vv = {}, uw = {}, vw = {};
    for (int down = -kWindow; down <= kWindow; ++down) {
      for (int right = -kWindow; right <= kWindow; ++right) {
        const int at = middle + down * image.stride + right;
        const auto other = load<FloatLanes>(&image.w[at]);
        const float apart = std::max(std::abs(down), std::abs(right)) / camera.fx;
        const FloatLanes limit = w * (kSteepest * apart) + 2 * noise, rise = other - w;
        const auto same = (other > 0) & (rise * rise < limit * limit);
        const FloatLanes du = same ? load<FloatLanes>(&image.u[at]) - u : zero;
        const FloatLanes dv = same ? load<FloatLanes>(&image.v[at]) - v : zero;
        n += same ? zero + 1 : zero, su += du, sv += dv, sw += same ? rise : zero;
        uu += du * du, uv += du * dv, vv += dv * dv, uw += du * rise, vw += dv * rise;
      }
    }
    const float ridge = 0.05f / square(camera.fx);  // a lone pixel faces the camera
    const FloatLanes share = 1 / (n + 1e-9f);
    uu += ridge - su * su * share, vv += ridge - sv * sv * share, uv -= su * sv * share;
    uw -= su * sw * share, vw -= sv * sw * share;
    const FloatLanes determinant = uu * vv - uv * uv;
    const FloatLanes a = (uw * vv - vw * uv) / determinant, b = (vw * uu - uw * uv) / determinant;
    const FloatLanes c = w - a * u - b * v;
    for (int lane = 0; lane < std::min(kLanes, camera.width - column); ++lane) {
      if (w[lane] > 0) pixels[column + lane].normal = -1 * unit({a[lane], b[lane], c[lane]});
    }
  }
}

}  // namespace

float project(const float* points, const uint8_t* colors, int count, const double* to_camera,
              Pinhole camera, Surfel* pixels, int* pixel_of_point) {
  const Rigid motion = Rigid::read(to_camera);
  std::vector<float> depths(count), nearest(camera.width * camera.height, INFINITY);
  find_pixels(points, count, motion, camera, pixel_of_point, depths.data());
  for (int i = 0; i < count; ++i) {
    if (const int at = pixel_of_point[i]; at >= 0) nearest[at] = std::min(nearest[at], depths[i]);
  }

  const float thickness = 1.01f + kSteepest / camera.fx;
  for (int i = 0; i < count; ++i) {
    int& at = pixel_of_point[i];
    if (at >= 0 && depths[i] > thickness * nearest[at]) at = -1;
    if (at < 0) continue;
    Surfel& pixel = pixels[at];
    pixel.point += Vec3{points[3 * i], points[3 * i + 1], points[3 * i + 2]};
    pixel.normal.x += 1;  // the count, until there is a normal
    if (const uint8_t* rgb = colors ? colors + 3 * i : nullptr) {
      pixel.color += Vec3{float(rgb[0]), float(rgb[1]), float(rgb[2])};
    }
  }

  InverseDepths image(camera);
  for (int row = 0; row < camera.height; ++row) {
    for (int column = 0; column < camera.width; ++column) {
      Surfel& pixel = pixels[row * camera.width + column];
      if (pixel.normal.x == 0) continue;
      const float share = 1 / pixel.normal.x;
      pixel.point = motion(share * pixel.point), pixel.color = share * pixel.color;
      const int at = image.at(row, column);
      const float w = image.w[at] = 1 / pixel.point.z;
      image.u[at] = pixel.point.x * w, image.v[at] = pixel.point.y * w;
    }
  }
  const float noise = noise_of(image, camera);
  for (int row = 0; row < camera.height; ++row) {
    fit_normals(image, camera, noise, row, pixels + row * camera.width);
  }
  return noise;
}

}  // namespace pcl_ga
