// The rasteriser. It is all in this header, so that any module can draw.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/vector.h"

namespace pcl_ga {

// x is right, y is down and z is ahead. The centre of the top left pixel is (0, 0).
struct Pinhole {
  float fx, fy, cx, cy;
  int width, height;
};

struct Triangles {
  const float* vertices;  // x, y, z
  int vertex_count;
  const int32_t* faces;  // three rows of `vertices`
  int face_count;
};

// The nearest face of one mesh at each pixel. Both sides of a face are drawn.
// Keep one for each thread: drawing again reuses its memory.
class Raster {
 public:
  static constexpr float kNear = 1e-3f;  // metres; what is nearer is cut off

  // The mesh lies within columns [left, right) and rows [top, bottom). Ask for no other pixel.
  int left = 0, top = 0, right = 0, bottom = 0;

  // `pose` is the top three rows of the matrix from the mesh to the camera.
  // Call it from a VECTORISED function, to have it compiled for AVX2 too.
  ALWAYS_INLINE void draw(const Triangles& mesh, const float* pose, const Pinhole& camera) {
    place(mesh, pose, camera);
    if (left >= right || top >= bottom) return;
    // Many faces of a fine mesh lie between two rows or columns of pixels. No branch finds them.
    crossing_.resize(mesh.face_count);
    int count = 0;
    for (int face = 0; face < mesh.face_count; ++face) {
      const int32_t* rows = mesh.faces + 3 * face;
      const uint32_t a = gaps_[rows[0]], changes = (a ^ gaps_[rows[1]]) | (a ^ gaps_[rows[2]]);
      crossing_[count] = face, count += is_cut_ | ((changes > 0xffff) & ((changes & 0xffff) > 0));
    }
    for (int i = 0; i < count; ++i) {
      const int face = crossing_[i];
      const int32_t* rows = mesh.faces + 3 * face;
      const Corner &a = corners_[rows[0]], &b = corners_[rows[1]], &c = corners_[rows[2]];
      if (std::min({a.inverse_depth, b.inverse_depth, c.inverse_depth}) > 0) {
        fill(a, b, c, face);
      } else {
        fill_clipped(rows, camera, face);
      }
    }
  }

  // 0 where the mesh is not.
  float inverse_depth(int column, int row) const { return inverse_depths_[at(column, row)]; }
  // Has a meaning only where the mesh is.
  int face(int column, int row) const { return faces_[at(column, row)]; }
  // In the camera's axes.
  const float* vertex(int row) const { return &placed_[3 * row]; }

 private:
  struct Corner {
    float x, y, inverse_depth;  // the last is 0 if the corner is cut off
  };

  size_t at(int column, int row) const { return size_t(row - top) * stride_ + (column - left); }

  static ALWAYS_INLINE Corner project(const float* point, const Pinhole& camera) {
    const float inverse = point[2] >= kNear ? 1 / point[2] : 0;
    return {point[0] * inverse * camera.fx + camera.cx, point[1] * inverse * camera.fy + camera.cy,
            inverse};
  }

  // The first pixel from `low` on, and the one after the last up to `high`, within [from, to).
  static ALWAYS_INLINE int first(float low, int from, int to) {
    return int(std::ceil(std::min(float(to), std::max(float(from), low))));
  }
  static ALWAYS_INLINE int end(float high, int from, int to) {
    return int(std::min(float(to), std::max(float(from), high + 1)));
  }

  // 4 on the first pixel, 5 between it and the next, 6 on that one, and so on.
  static ALWAYS_INLINE int gap_of(float at) {
    at = at > -1.5f ? at : -1.5f, at = at < 16000.5f ? at : 16000.5f;
    return int(std::floor(at) + std::ceil(at)) + 4;
  }

  ALWAYS_INLINE void place(const Triangles& mesh, const float* pose, const Pinhole& camera) {
    placed_.resize(3 * size_t(mesh.vertex_count));
    corners_.resize(mesh.vertex_count);
    gaps_.resize(mesh.vertex_count);
    const float* __restrict from = mesh.vertices;
    float* __restrict to = placed_.data();
    Corner* __restrict corners = corners_.data();
    uint32_t* __restrict gaps = gaps_.data();
    float m[12];
    std::copy_n(pose, 12, m);
    const Pinhole lens = camera;
    int low_x = 1 << 16, low_y = low_x, high_x = 0, high_y = 0, cut = 0;
#pragma GCC ivdep
    for (int i = 0, count = mesh.vertex_count; i < count; ++i) {
      const float x = from[3 * i], y = from[3 * i + 1], z = from[3 * i + 2];
      const float point[3] = {m[0] * x + m[1] * y + m[2] * z + m[3], m[4] * x + m[5] * y + m[6] * z + m[7],
                              m[8] * x + m[9] * y + m[10] * z + m[11]};
      to[3 * i] = point[0], to[3 * i + 1] = point[1], to[3 * i + 2] = point[2];
      const Corner corner = project(point, lens);
      corners[i].x = corner.x, corners[i].y = corner.y, corners[i].inverse_depth = corner.inverse_depth;
      const int column = gap_of(corner.x), row = gap_of(corner.y);
      gaps[i] = column << 16 | row, cut |= corner.inverse_depth == 0;
      low_x = std::min(low_x, column), high_x = std::max(high_x, column);
      low_y = std::min(low_y, row), high_y = std::max(high_y, row);
    }
    if ((is_cut_ = cut)) low_x = low_y = 0, high_x = high_y = 1 << 16;
    left = first((low_x - 4) / 2.f, 0, camera.width), right = end((high_x - 4) / 2.f, left, camera.width);
    top = first((low_y - 4) / 2.f, 0, camera.height), bottom = end((high_y - 4) / 2.f, top, camera.height);
    stride_ = right - left + kLanes;  // the last lanes of a row may hang over
    inverse_depths_.assign(stride_ * (bottom - top), 0);
    faces_.resize(inverse_depths_.size());
  }

  // Two faces compute their common edge from the same products, so no pixel falls between them.
  ALWAYS_INLINE void fill(const Corner& a, const Corner& b, const Corner& c, int face) {
    const int x0 = first(std::min({a.x, b.x, c.x}), left, right);
    const int x1 = end(std::max({a.x, b.x, c.x}), left, right);
    const int y0 = first(std::min({a.y, b.y, c.y}), top, bottom);
    const int y1 = end(std::max({a.y, b.y, c.y}), top, bottom);
    const float side = (b.x - a.x) * (c.y - a.y) < (b.y - a.y) * (c.x - a.x) ? -1 : 1;
    for (int x = x0; x < x1; x += kLanes) {
      const FloatLanes columns = FloatLanes{0, 1, 2, 3, 4, 5, 6, 7} + float(x);
      const FloatLanes ax = a.x - columns, bx = b.x - columns, cx = c.x - columns;
      for (int y = y0; y < y1; ++y) {
        const float ay = side * (a.y - y), by = side * (b.y - y), cy = side * (c.y - y);
        const FloatLanes wa = bx * cy - cx * by, wb = cx * ay - ax * cy, wc = ax * by - bx * ay;
        const FloatLanes inverse =
            (wa * a.inverse_depth + wb * b.inverse_depth + wc * c.inverse_depth) / (wa + wb + wc);
        float* depths = &inverse_depths_[at(x, y)];
        int32_t* faces = &faces_[at(x, y)];
        const FloatLanes before = load<FloatLanes>(depths);
        const IntLanes wins =
            (wa >= 0) & (wb >= 0) & (wc >= 0) & (inverse > before) & (columns < float(x1));
        const FloatLanes nearest = wins ? inverse : before;
        const IntLanes owners = wins ? IntLanes{} + face : load<IntLanes>(faces);
        std::memcpy(depths, &nearest, sizeof nearest);
        std::memcpy(faces, &owners, sizeof owners);
      }
    }
  }

  ALWAYS_INLINE void fill_clipped(const int32_t* rows, const Pinhole& camera, int face) {
    Corner kept[4];
    int count = 0;
    for (int i = 0; i < 3; ++i) {
      const float *from = vertex(rows[i]), *to = vertex(rows[(i + 1) % 3]);
      if (from[2] >= kNear) kept[count++] = corners_[rows[i]];
      if ((from[2] >= kNear) == (to[2] >= kNear)) continue;
      if (from[2] < to[2]) std::swap(from, to);
      const float share = (from[2] - kNear) / (from[2] - to[2]);
      const float cut[] = {from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]),
                           kNear};
      kept[count++] = project(cut, camera);
    }
    for (int i = 2; i < count; ++i) fill(kept[0], kept[i - 1], kept[i], face);
  }

  std::vector<float> placed_, inverse_depths_;
  std::vector<Corner> corners_;
  std::vector<uint32_t> gaps_;  // of each corner: between which columns and rows it lies
  std::vector<int32_t> faces_, crossing_;
  bool is_cut_ = false;
  size_t stride_ = 0;
};

}  // namespace pcl_ga
