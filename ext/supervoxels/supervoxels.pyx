# distutils: libraries = pcl_common pcl_octree pcl_segmentation
"""PCL's supervoxels, apart from the other scene code because their library is slow to load."""

import numpy as np

from libc.stdint cimport uint8_t

cdef extern from "supervoxels/supervoxels.h" nogil:
    void c_supervoxels "pcl_ga::supervoxels"(
        const float*, const uint8_t*, int, float, float, int, int*) except +


def supervoxels(const float[:, ::1] points, const uint8_t[:, ::1] colors, float leaf,
                float seed_size, int refinements):
    labels = np.zeros(points.shape[0], np.int32)
    cdef int[::1] out = labels
    with nogil:
        c_supervoxels(&points[0, 0], &colors[0, 0], points.shape[0], leaf, seed_size, refinements,
                      &out[0])
    return labels
