#pragma once

#include <cstdint>

#include "render/raster.h"

namespace pcl_ga {

// A surface's colour is that of its vertices times that of its texture. Either may be null.
// Without normals it is drawn roughly: faces are flat, and a pixel takes one texel.
struct Paint {
  const float* vertex_normals;
  const uint8_t* vertex_colors;
  const float* uv;
  const uint8_t* texture;
  int texture_width, texture_height;
};

// What an ideal camera sees at each pixel.
struct Layers {
  float* depth;    // 0 for nothing
  float* normals;  // facing the camera
  uint8_t* albedo;
  int32_t* labels;
};

// The fields of Light and DepthSensor are explained in simulation/conditions.py.
struct Light {
  float lamp[3], gains[3], ambient, gloss, gamma, saturation, blur, grain, shift[2];
};

struct DepthSensor {
  float noise, ripple, ripple_size, step, smear, jitter, grazing, baseline, holes, fringe;
};

// `depth` starts as zeros.
void draw_depth(const Triangles& mesh, const float* pose, const Pinhole& camera, float* depth);

// Draws where the mesh is nearer than what `layers` hold. Returns how many pixels it covers,
// hidden ones included.
int draw(const Triangles& mesh, const Paint& paint, const float* pose, const Pinhole& camera,
         int label, const Layers& layers);

void sense_color(const Layers& layers, const Pinhole& camera, const Light& light, uint32_t seed,
                 uint8_t* color);

// Depth is in metres, and 0 for no reading. `labels` are those of the surfaces that were read.
void sense_depth(const Layers& layers, const Pinhole& camera, const DepthSensor& sensor,
                 uint32_t seed, float* depth, int32_t* labels);

}  // namespace pcl_ga
