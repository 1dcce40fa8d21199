# distutils: sources = ext/common/grid.cpp
"""Voxels, their neighbours and their clusters. Points must be finite, and indices in range."""

import numpy as np

from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

cdef extern from "scene/scene.h" nogil:
    int c_number_voxels "pcl_ga::number_voxels"(const float*, int, double, int*) except +
    void c_group_means "pcl_ga::group_means"(const float*, const int*, int, int, float*) except +
    void c_near_pairs "pcl_ga::near_pairs"(const float*, int, double, vector[int]&) except +
    void c_agglomerate "pcl_ga::agglomerate"(
        const int*, const float*, int, int, float, int*) except +
    void c_connected_components "pcl_ga::connected_components"(const int*, int, int, int*)
    void c_margins "pcl_ga::margins"(const float*, int, const float*, const float*, int, float*)

    struct Surface "pcl_ga::Surface":
        const float *points
        const float *normals
        const float *colors
        int count
    void c_contacts "pcl_ga::contacts"(const Surface&, const float*, float, const int*, int, float*)
    struct Scales "pcl_ga::Scales":
        float gap, height, color
    void c_best_fitting "pcl_ga::best_fitting"(
        const Surface&, const float*, const uint8_t*, int, double, Scales, int*) except +


def number_voxels(const float[:, ::1] points, double leaf):
    voxels = np.empty(points.shape[0], np.int32)
    cdef int[::1] out = voxels
    cdef int count
    with nogil:
        count = c_number_voxels(&points[0, 0], points.shape[0], leaf, &out[0])
    return voxels, count


def group_means(const float[:, ::1] rows, const int[::1] groups, int group_count):
    means = np.empty((group_count, 3), np.float32)
    cdef float[:, ::1] out = means
    with nogil:
        c_group_means(&rows[0, 0], &groups[0], rows.shape[0], group_count, &out[0, 0])
    return means


def near_pairs(const float[:, ::1] points, double radius):
    cdef vector[int] pairs
    with nogil:
        c_near_pairs(&points[0, 0], points.shape[0], radius, pairs)
    if pairs.empty():
        return np.empty((0, 2), np.int32)
    return np.array(<int[:pairs.size()]> pairs.data()).reshape(-1, 2)


def agglomerate(const int[:, ::1] edges, const float[::1] affinities, int vertex_count, float size_penalty):
    clusters = np.empty(vertex_count, np.int32)
    cdef int[::1] out = clusters
    with nogil:
        c_agglomerate(&edges[0, 0], &affinities[0], edges.shape[0], vertex_count, size_penalty,
                      &out[0])
    return clusters


def connected_components(const int[:, ::1] edges, int vertex_count):
    parts = np.empty(vertex_count, np.int32)
    cdef int[::1] out = parts
    with nogil:
        c_connected_components(&edges[0, 0], edges.shape[0], vertex_count, &out[0])
    return parts


def margins(const float[:, ::1] points, const float[:, ::1] directions, const float[::1] reach):
    found = np.empty(points.shape[0], np.float32)
    cdef float[::1] out = found
    with nogil:
        c_margins(&points[0, 0], points.shape[0], &directions[0, 0], &reach[0], reach.shape[0],
                  &out[0])
    return found


def best_fitting(const float[:, ::1] centres, const float[:, ::1] normals,
                 const float[:, ::1] mean_colors, const float[:, ::1] points,
                 const uint8_t[:, ::1] colors, double reach, Scales scales):
    rows = np.empty(points.shape[0], np.int32)
    cdef int[::1] out = rows
    cdef Surface surface = Surface(&centres[0, 0], &normals[0, 0], &mean_colors[0, 0],
                                   centres.shape[0])
    with nogil:
        c_best_fitting(surface, &points[0, 0], &colors[0, 0], points.shape[0], reach, scales,
                       &out[0])
    return rows


def contacts(const float[:, ::1] centres, const float[:, ::1] normals,
             const float[:, ::1] mean_colors, const float[::1] noise, float leaf,
             const int[:, ::1] edges):
    measures = np.empty((5, edges.shape[0]), np.float32)
    cdef float[:, ::1] out = measures
    cdef Surface surface = Surface(&centres[0, 0], &normals[0, 0], &mean_colors[0, 0],
                                   centres.shape[0])
    with nogil:
        c_contacts(surface, &noise[0], leaf, &edges[0, 0], edges.shape[0], &out[0, 0])
    return measures
