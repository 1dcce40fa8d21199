# distutils: sources = ext/common/grid.cpp
"""The histogram engine."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libcpp cimport bool
from libcpp.memory cimport unique_ptr
from libcpp.string cimport string
from libcpp.vector cimport vector

cdef extern from "histograms/counting.h" namespace "pcl_ga" nogil:
    cdef struct MeasureInfo:
        string name
        bool needs_normals, needs_color, exact, joint
    const vector[MeasureInfo]& measures()

    cdef struct PointArrays:
        const float* positions
        const float* normals
        const uint8_t* colors
        int count

    cdef cppclass CPairs "pcl_ga::Pairs":
        CPairs(PointArrays, PointArrays, vector[double], int64_t) except +
        int keypoint_count()
        int64_t bytes()
        void remember(int) except +

    cdef enum class Output:
        pass

    cdef cppclass Histogram:
        int measure, bins
        vector[int] shells
        bool soft, rings_together
        Output output

    int64_t output_length(const Histogram&, int) except +
    void count(const CPairs&, const vector[Histogram]&, float*) except +

cdef extern from "common/vector.h" namespace "pcl_ga":
    const char* vector_path()

MEASURES = {info.pop("name").decode(): info for info in list(measures())}
VECTOR_PATH = vector_path().decode()


cdef PointArrays point_arrays(const float[:, ::1] positions, const float[:, ::1] normals,
                              const uint8_t[:, ::1] colors):
    cdef PointArrays arrays = PointArrays(NULL, NULL, NULL, positions.shape[0])
    if arrays.count:
        arrays.positions = &positions[0, 0]
        if normals is not None:
            arrays.normals = &normals[0, 0]
        if colors is not None:
            arrays.colors = &colors[0, 0]
    return arrays


cdef class Histograms:
    """What to count: converted once, and used for every cloud."""

    cdef vector[Histogram] items

    def add(self, int measure, int bins, shells, bool soft, bool rings_together, str output):
        cdef Histogram item
        item.measure, item.bins, item.shells = measure, bins, shells
        item.soft, item.rings_together = soft, rings_together
        item.output = <Output><int>("pairs", "keypoints", "rows").index(output)
        self.items.push_back(item)


cdef class Pairs:
    cdef unique_ptr[CPairs] pairs

    def __cinit__(self, surface, keypoints, vector[double] edges, int64_t max_pairs):
        cdef PointArrays around = point_arrays(surface[0], surface[1], surface[2])
        cdef PointArrays centres = point_arrays(keypoints[0], keypoints[1], keypoints[2])
        with nogil:
            self.pairs.reset(new CPairs(around, centres, edges, max_pairs))

    @property
    def nbytes(self):
        return self.pairs.get().bytes()

    def remember(self, int measure):
        with nogil:
            self.pairs.get().remember(measure)

    def count(self, Histograms histograms):
        """The histograms' outputs, one after the other."""
        cdef int64_t length = 0
        cdef size_t i
        for i in range(histograms.items.size()):
            length += output_length(histograms.items[i], self.pairs.get().keypoint_count())
        result = np.empty(length, np.float32)
        cdef float[::1] out = result
        if length:
            with nogil:
                count(self.pairs.get()[0], histograms.items, &out[0])
        return result
