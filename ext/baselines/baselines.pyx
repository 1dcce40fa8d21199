# distutils: sources = ext/common/grid.cpp
# distutils: libraries = pcl_features pcl_search pcl_kdtree pcl_common lz4
"""PCL's 13 descriptors. See baselines.h for what they need."""

import numpy as np

from libc.stdint cimport uint8_t
from libcpp.string cimport string
from libcpp.vector cimport vector

cdef extern from "baselines/baselines.h" nogil:
    cdef struct CPoints "pcl_ga::Points":
        int count
        const float* xyz
        const uint8_t* colors
        const float* normals

    vector[float] c_describe "pcl_ga::describe"(
        string, const CPoints&, const CPoints&, double, double) except +


cdef class Points:
    """Keeps the arrays alive while C++ reads them."""
    cdef const float[:, ::1] xyz, normals
    cdef const uint8_t[:, ::1] colors
    cdef CPoints pointers

    def __cinit__(self, xyz, colors, normals):
        self.xyz = np.ascontiguousarray(xyz, np.float32)
        self.pointers.count, self.pointers.xyz = len(xyz), &self.xyz[0, 0]
        if colors is not None:
            self.colors = np.ascontiguousarray(colors, np.uint8).reshape(len(xyz), 3)
            self.pointers.colors = &self.colors[0, 0]
        if normals is not None:
            self.normals = np.ascontiguousarray(normals, np.float32).reshape(len(xyz), 4)
            self.pointers.normals = &self.normals[0, 0]


def describe(str name, Points surface not None, Points keypoints not None, double radius,
             double max_pairs):
    cdef string which = name.encode()
    cdef vector[float] values
    with nogil:
        values = c_describe(which, surface.pointers, keypoints.pointers, radius, max_pairs)
    if values.empty():
        return np.empty(0, np.float32)
    return np.array(<float[:values.size()]> values.data())
