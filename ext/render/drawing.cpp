#include "common/vec3.h"
#include "render/render.h"

namespace pcl_ga {
namespace {

// A vertex's normal that departs further from its face's lies on a crease.
constexpr float kSmoothCosine = 0.94f;

template <typename Value>
Vec3 vec3(const Value* values) {
  return {float(values[0]), float(values[1]), float(values[2])};
}

// One face in the camera's axes, ready to be met by many rays.
class Facet {
 public:
  Facet() = default;
  Facet(const Raster& raster, const int32_t* rows, const Paint& paint, const float* pose)
      : rows_(rows) {
    const Vec3 a = vec3(raster.vertex(rows[0]));
    const Vec3 ab = vec3(raster.vertex(rows[1])) - a, ac = vec3(raster.vertex(rows[2])) - a;
    across_ = cross(ac, ab), to_b_ = cross(a, ac), to_c_ = cross(ab, a);
    const Vec3 flat = (dot(across_, a) > 0 ? -1 : 1) * unit(across_);
    normals_[0] = flat;
    for (int i = 0; i < 3 && paint.vertex_normals; ++i) {
      const Vec3 own = vec3(paint.vertex_normals + 3 * rows[i]);
      const Vec3 turned{dot(own, vec3(pose)), dot(own, vec3(pose + 4)), dot(own, vec3(pose + 8))};
      const float cosine = dot(turned, flat);
      normals_[i] = std::abs(cosine) < kSmoothCosine ? flat : (cosine < 0 ? -1 : 1) * turned;
    }
  }

  // Each corner's share in the point of the face that is nearest to the ray.
  Vec3 shares(Vec3 ray) const {
    const float scale = 1 / dot(across_, ray);
    const float b = std::min(1.f, std::max(0.f, dot(to_b_, ray) * scale));
    const float c = std::min(1 - b, std::max(0.f, dot(to_c_, ray) * scale));
    return {1 - b - c, b, c};
  }

  Vec3 normal(const Paint& paint, Vec3 shares) const {
    if (!paint.vertex_normals) return normals_[0];
    return unit(shares.x * normals_[0] + shares.y * normals_[1] + shares.z * normals_[2]);
  }

  Vec3 vertex_color(const Paint& paint, Vec3 shares) const {
    const auto of = [&](int i) { return vec3(paint.vertex_colors + 3 * rows_[i]); };
    return shares.x * of(0) + shares.y * of(1) + shares.z * of(2);
  }

  Vec3 texel(const Paint& paint, Vec3 shares) const {
    const auto along = [&](int axis, int size) {
      const float* uv = paint.uv + axis;
      const float place = dot(shares, {uv[2 * rows_[0]], uv[2 * rows_[1]], uv[2 * rows_[2]]});
      return size_t(std::min(size - 1.f, std::max(0.f, place * size)));
    };
    const size_t column = along(0, paint.texture_width), row = along(1, paint.texture_height);
    return vec3(paint.texture + 3 * (row * paint.texture_width + column));
  }

 private:
  const int32_t* rows_ = nullptr;
  Vec3 across_{}, to_b_{}, to_c_{}, normals_[3]{};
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
      const Vec3 ray{(column - camera.cx) * pitch_x, (row - camera.cy) * pitch_y, 1};
      const Vec3 shares = facet.shares(ray), normal = facet.normal(paint, shares);
      Vec3 color = paint.vertex_colors ? facet.vertex_color(paint, shares) : Vec3{255, 255, 255};
      if (paint.texture) {
        // A pixel gathers light from an area, so fine print must not sparkle.
        const Vec3 aside{0.3f * pitch_x, 0.3f * pitch_y, 0};
        const auto texel = [&](Vec3 at) { return facet.texel(paint, facet.shares(at)); };
        const Vec3 own = facet.texel(paint, shares);
        const Vec3 sum =
            paint.vertex_normals ? own + texel(ray + aside) + texel(ray - aside) : 3 * own;
        color = 1.f / (3 * 255) * Vec3{color.x * sum.x, color.y * sum.y, color.z * sum.z};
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
