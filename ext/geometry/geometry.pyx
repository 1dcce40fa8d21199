# distutils: sources = ext/common/grid.cpp
# distutils: libraries = pcl_common pcl_kdtree lz4
"""PCL's VoxelGrid, NormalEstimationOMP and KdTreeFLANN. No array may be empty."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector

cdef extern from "geometry/geometry.h" nogil:
    const char* c_pcl_version "pcl_ga::pcl_version"()
    int c_voxel_grid "pcl_ga::voxel_grid"(
        const float*, const uint8_t*, int, float, float*, uint8_t*) except +
    void c_estimate_normals "pcl_ga::estimate_normals"(
        const float*, int, const float*, int, double, const float*, int, int64_t, float*,
        float*) except +

    cdef cppclass CKdTree "pcl_ga::KdTree":
        CKdTree(const float*, int) except +
        void nearest(const float*, int, int, int*, float*) except +
        void within(const float*, int, double, int64_t, int64_t*, vector[int]&,
                    vector[float]&) except +

PCL_VERSION = c_pcl_version().decode()


def voxel_grid(const float[:, ::1] points, const uint8_t[:, ::1] colors, float leaf):
    cdef int count = points.shape[0]
    centroids, mean_colors = np.empty((count, 3), np.float32), np.empty((count, 3), np.uint8)
    cdef float[:, ::1] xyz = centroids
    cdef uint8_t[:, ::1] rgb = mean_colors
    cdef const uint8_t* given_colors = NULL
    if colors is not None:
        given_colors = &colors[0, 0]
    with nogil:
        count = c_voxel_grid(&points[0, 0], given_colors, count, leaf, &xyz[0, 0], &rgb[0, 0])
    return centroids[:count].copy(), None if colors is None else mean_colors[:count].copy()


def estimate_normals(const float[:, ::1] points, const float[:, ::1] queries, double radius,
                     const float[::1] viewpoint, int threads, int64_t max_pairs):
    cdef int count = queries.shape[0]
    normals, curvatures = np.empty((count, 3), np.float32), np.empty(count, np.float32)
    cdef float[:, ::1] normals_out = normals
    cdef float[::1] curvatures_out = curvatures
    with nogil:
        c_estimate_normals(&points[0, 0], points.shape[0], &queries[0, 0], count, radius,
                           &viewpoint[0], threads, max_pairs, &normals_out[0, 0],
                           &curvatures_out[0])
    return normals, curvatures


cdef class KdTree:
    cdef unique_ptr[CKdTree] tree

    def __cinit__(self, const float[:, ::1] points):
        with nogil:
            self.tree.reset(new CKdTree(&points[0, 0], points.shape[0]))

    def nearest(self, const float[:, ::1] queries, int k):
        cdef int count = queries.shape[0]
        rows, squared = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
        cdef int[:, ::1] rows_out = rows
        cdef float[:, ::1] squared_out = squared
        with nogil:
            self.tree.get().nearest(&queries[0, 0], count, k, &rows_out[0, 0], &squared_out[0, 0])
        return rows, squared

    def within(self, const float[:, ::1] queries, double radius, int64_t max_pairs):
        starts = np.zeros(queries.shape[0] + 1, np.int64)
        cdef int64_t[::1] starts_out = starts
        cdef vector[int] rows
        cdef vector[float] squared
        with nogil:
            self.tree.get().within(&queries[0, 0], queries.shape[0], radius, max_pairs,
                                   &starts_out[1], rows, squared)
        if rows.empty():
            return starts, np.empty(0, np.int32), np.empty(0, np.float32)
        return (starts, np.array(<int[:rows.size()]> rows.data()),
                np.array(<float[:squared.size()]> squared.data()))
