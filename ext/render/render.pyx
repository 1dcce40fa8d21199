"""Drawing meshes, and what a camera makes of the drawing. No array may be empty.

A camera is a dict of Pinhole's fields, and a pose is 4 x 4, from the mesh to the camera.
"""

import numpy as np

from libc.stdint cimport int32_t, uint8_t, uint32_t

cdef extern from "render/render.h" namespace "pcl_ga" nogil:
    cdef struct Pinhole:
        float fx, fy, cx, cy
        int width, height
    cdef struct Triangles:
        const float* vertices
        int vertex_count
        const int32_t* faces
        int face_count
    cdef struct Paint:
        const float* vertex_normals
        const uint8_t* vertex_colors
        const float* uv
        const uint8_t* texture
        int texture_width, texture_height
    cdef struct Layers:
        float* depth
        float* normals
        uint8_t* albedo
        int32_t* labels
    cdef struct Light:
        float lamp[3]
        float gains[3]
        float ambient, gloss, gamma, saturation, blur, grain
        float shift[2]
    cdef struct DepthSensor:
        float noise, ripple, ripple_size, step, smear, jitter, grazing, baseline, holes, fringe

    void c_draw_depth "pcl_ga::draw_depth"(Triangles, const float*, Pinhole, float*) except +
    int c_draw "pcl_ga::draw"(Triangles, Paint, const float*, Pinhole, int, Layers) except +
    void sense_color(Layers, Pinhole, Light, uint32_t, uint8_t*) except +
    void sense_depth(Layers, Pinhole, DepthSensor, uint32_t, float*, int32_t*) except +


cdef Triangles triangles(const float[:, ::1] vertices, const int32_t[:, ::1] faces):
    return Triangles(&vertices[0, 0], vertices.shape[0], &faces[0, 0], faces.shape[0])


cdef Layers as_layers(arrays) except *:
    cdef float[:, ::1] depth = arrays[0]
    cdef float[:, :, ::1] normals = arrays[1]
    cdef uint8_t[:, :, ::1] albedo = arrays[2]
    cdef int32_t[:, ::1] labels = arrays[3]
    return Layers(&depth[0, 0], &normals[0, 0, 0], &albedo[0, 0, 0], &labels[0, 0])


def draw_depth(vertices, faces, const float[:, ::1] pose, Pinhole camera):
    cdef Triangles mesh = triangles(vertices, faces)
    depth = np.zeros((camera.height, camera.width), np.float32)
    cdef float[:, ::1] depth_out = depth
    with nogil:
        c_draw_depth(mesh, &pose[0, 0], camera, &depth_out[0, 0])
    return depth


def draw(vertices, faces, const float[:, ::1] normals, const uint8_t[:, ::1] colors,
         const float[:, ::1] uv, const uint8_t[:, :, ::1] texture, const float[:, ::1] pose,
         Pinhole camera, int label, layers):
    cdef Triangles mesh = triangles(vertices, faces)
    cdef Layers out = as_layers(layers)
    cdef Paint paint = Paint(NULL, NULL, NULL, NULL, 0, 0)
    cdef int covered
    if normals is not None:
        paint.vertex_normals = &normals[0, 0]
    if colors is not None:
        paint.vertex_colors = &colors[0, 0]
    if texture is not None:
        paint.uv, paint.texture = &uv[0, 0], &texture[0, 0, 0]
        paint.texture_height, paint.texture_width = texture.shape[0], texture.shape[1]
    with nogil:
        covered = c_draw(mesh, paint, &pose[0, 0], camera, label, out)
    return covered


def sense(layers, Pinhole camera, Light light, DepthSensor sensor, uint32_t seed):
    cdef Layers seen = as_layers(layers)
    shape = camera.height, camera.width
    color = np.empty((*shape, 3), np.uint8)
    depth, labels = np.empty(shape, np.float32), np.empty(shape, np.int32)
    cdef uint8_t[:, :, ::1] color_out = color
    cdef float[:, ::1] depth_out = depth
    cdef int32_t[:, ::1] labels_out = labels
    with nogil:
        sense_color(seen, camera, light, seed, &color_out[0, 0, 0])
        sense_depth(seen, camera, sensor, seed, &depth_out[0, 0], &labels_out[0, 0])
    return color, depth, labels
