#include "render/render.h"

namespace pcl_ga {
namespace {

// A vertex's normal that departs further from its face's lies on a crease.
constexpr float kSmoothCosine = 0.94f;

struct Vec {
  float x, y, z;
  template <typename Value>
  static Vec of(const Value* values) {
    return {float(values[0]), float(values[1]), float(values[2])};
  }
  Vec operator+(Vec other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vec operator-(Vec other) const { return {x - other.x, y - other.y, z - other.z}; }
  Vec operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  float dot(Vec other) const { return x * other.x + y * other.y + z * other.z; }
  Vec cross(Vec o) const { return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x}; }
  Vec unit() const { return *this * (1 / std::sqrt(dot(*this) + 1e-36f)); }
};

// One face in the camera's axes, ready to be met by many rays.
class Facet {
 public:
  Facet() = default;
  Facet(const Raster& raster, const int32_t* rows, const Paint& paint, const float* pose)
      : rows_(rows) {
    const Vec a = Vec::of(raster.vertex(rows[0]));
    const Vec ab = Vec::of(raster.vertex(rows[1])) - a, ac = Vec::of(raster.vertex(rows[2])) - a;
    across_ = ac.cross(ab), to_b_ = a.cross(ac), to_c_ = ab.cross(a);
    const Vec flat = across_.unit() * (across_.dot(a) > 0 ? -1 : 1);
    normals_[0] = flat;
    for (int i = 0; i < 3 && paint.vertex_normals; ++i) {
      const Vec own = Vec::of(paint.vertex_normals + 3 * rows[i]);
      const Vec turned{own.dot(Vec::of(pose)), own.dot(Vec::of(pose + 4)),
                       own.dot(Vec::of(pose + 8))};
      const float cosine = turned.dot(flat);
      normals_[i] = std::abs(cosine) < kSmoothCosine ? flat : turned * (cosine < 0 ? -1 : 1);
    }
  }

  // Each corner's share in the point of the face that is nearest to the ray.
  Vec shares(Vec ray) const {
    const float scale = 1 / across_.dot(ray);
    const float b = std::min(1.f, std::max(0.f, to_b_.dot(ray) * scale));
    const float c = std::min(1 - b, std::max(0.f, to_c_.dot(ray) * scale));
    return {1 - b - c, b, c};
  }

  Vec normal(const Paint& paint, Vec shares) const {
    if (!paint.vertex_normals) return normals_[0];
    return (normals_[0] * shares.x + normals_[1] * shares.y + normals_[2] * shares.z).unit();
  }

  Vec vertex_color(const Paint& paint, Vec shares) const {
    const auto of = [&](int i) { return Vec::of(paint.vertex_colors + 3 * rows_[i]); };
    return of(0) * shares.x + of(1) * shares.y + of(2) * shares.z;
  }

  Vec texel(const Paint& paint, Vec shares) const {
    const auto along = [&](int axis, int size) {
      const float* uv = paint.uv + axis;
      const float place = shares.dot({uv[2 * rows_[0]], uv[2 * rows_[1]], uv[2 * rows_[2]]});
      return size_t(std::min(size - 1.f, std::max(0.f, place * size)));
    };
    const size_t column = along(0, paint.texture_width), row = along(1, paint.texture_height);
    return Vec::of(paint.texture + 3 * (row * paint.texture_width + column));
  }

 private:
  const int32_t* rows_ = nullptr;
  Vec across_{}, to_b_{}, to_c_{}, normals_[3]{};
};

VECTORISED const Raster& rasterise(const Triangles& mesh, const float* pose, const Pinhole& camera) {
  thread_local Raster raster;
  raster.draw(mesh, pose, camera);
  return raster;
}

}  // namespace

void draw_depth(const Triangles& mesh, const float* pose, const Pinhole& camera, float* depth) {
  const Raster& raster = rasterise(mesh, pose, camera);
  for (int row = raster.top; row < raster.bottom; ++row) {
    for (int column = raster.left; column < raster.right; ++column) {
      const float inverse = raster.inverse_depth(column, row);
      depth[size_t(row) * camera.width + column] = inverse > 0 ? 1 / inverse : 0;
    }
  }
}

int draw(const Triangles& mesh, const Paint& paint, const float* pose, const Pinhole& camera,
         int label, const Layers& layers) {
  const Raster& raster = rasterise(mesh, pose, camera);
  const float pitch_x = 1 / camera.fx, pitch_y = 1 / camera.fy;
  int covered = 0, last_face = -1;
  Facet facet;
  for (int row = raster.top; row < raster.bottom; ++row) {
    for (int column = raster.left; column < raster.right; ++column) {
      const float inverse = raster.inverse_depth(column, row);
      if (inverse == 0) continue;
      ++covered;
      const size_t pixel = size_t(row) * camera.width + column;
      if (layers.depth[pixel] > 0 && layers.depth[pixel] * inverse <= 1) continue;
      if (const int face = raster.face(column, row); face != last_face) {
        facet = Facet(raster, mesh.faces + 3 * face, paint, pose), last_face = face;
      }
      const Vec ray{(column - camera.cx) * pitch_x, (row - camera.cy) * pitch_y, 1};
      const Vec shares = facet.shares(ray), normal = facet.normal(paint, shares);
      Vec color = paint.vertex_colors ? facet.vertex_color(paint, shares) : Vec{255, 255, 255};
      if (paint.texture) {
        // A pixel gathers light from an area, so fine print must not sparkle.
        const Vec aside{0.3f * pitch_x, 0.3f * pitch_y, 0};
        const Vec own = facet.texel(paint, shares);
        const Vec sum = !paint.vertex_normals ? own * 3
                                              : own + facet.texel(paint, facet.shares(ray + aside)) +
                                                    facet.texel(paint, facet.shares(ray - aside));
        color = Vec{color.x * sum.x, color.y * sum.y, color.z * sum.z} * (1.f / (3 * 255));
      }
      layers.depth[pixel] = 1 / inverse, layers.labels[pixel] = label;
      std::memcpy(layers.normals + 3 * pixel, &normal, sizeof normal);
      uint8_t* albedo = layers.albedo + 3 * pixel;
      albedo[0] = color.x + 0.5f, albedo[1] = color.y + 0.5f, albedo[2] = color.z + 0.5f;
    }
  }
  return covered;
}

}  // namespace pcl_ga
