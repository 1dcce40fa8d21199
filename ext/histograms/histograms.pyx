# distutils: sources = ext/common/grid.cpp
"""The histogram engine."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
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

cdef extern from "histograms/joints.h" namespace "pcl_ga" nogil:
    cdef struct SampledMeasureInfo:
        string name
        bool needs_normals, needs_color
    const vector[SampledMeasureInfo]& sampled_measures()
    const vector[SampledMeasureInfo]& pixel_measures()

    cdef struct PictureArrays:
        const uint8_t* mask
        const uint8_t* colors
        const int32_t* point_pixels
        int width, height
        float focal_length

    cdef cppclass Axis:
        Axis()
        Axis(int, int, const float*)

    cdef cppclass Joint:
        Axis first, second
        float voxel, inner, outer
        int pairs
        bool by_keypoint, over_pixels
        int cells()

    cdef cppclass CSampledPairs "pcl_ga::SampledPairs":
        void count(PointArrays, const float*, PictureArrays, const vector[Joint]&, float*) except +

    void count_around(PointArrays, const float*, PointArrays, const Joint&, float*) except +

cdef extern from "common/vector.h" namespace "pcl_ga":
    const char* vector_path()

MEASURES = {info.pop("name").decode(): info for info in list(measures())}
SAMPLED_MEASURES = {info.pop("name").decode(): info for info in list(sampled_measures())}
PIXEL_MEASURES = {info.pop("name").decode(): info for info in list(pixel_measures())}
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


cdef Axis axis_of(int measure, int bins, const float[::1] positions):
    return Axis(measure, bins, &positions[0])


cdef class Joints:
    """The joint histograms to count: converted once, and used for every cloud."""

    cdef vector[Joint] items
    cdef int length

    def add(self, first, second, float voxel, ring, int pairs, bool by_keypoint,
            bool over_pixels):
        """An axis is its measure, its bins, and the place among them of each of 255 levels."""
        cdef Joint item
        item.first = axis_of(first[0], first[1], first[2])
        item.second = axis_of(second[0], second[1], second[2])
        item.voxel, item.pairs, item.by_keypoint = voxel, pairs, by_keypoint
        item.inner, item.outer = ring
        item.over_pixels = over_pixels
        self.items.push_back(item)
        self.length += item.cells()

    def rows(self, points, colors, const float[::1] viewpoint, keypoints):
        """The first histogram around each keypoint."""
        cdef PointArrays view = point_arrays(points, None, colors)
        cdef PointArrays centres = point_arrays(keypoints, None, None)
        result = np.empty((centres.count, self.items[0].cells()), np.float32)
        cdef float[:, ::1] out = result
        if centres.count:
            with nogil:
                count_around(view, &viewpoint[0], centres, self.items[0], &out[0, 0])
        return result


cdef PictureArrays picture_arrays(const uint8_t[:, ::1] mask, const uint8_t[:, :, ::1] colors,
                                  const int32_t[::1] point_pixels, float focal_length):
    return PictureArrays(&mask[0, 0], &colors[0, 0, 0], &point_pixels[0], mask.shape[1],
                         mask.shape[0], focal_length)


cdef class SampledPairs:
    cdef CSampledPairs pairs
    cdef object arrays  # keeps what `view` and `picture` point into
    cdef PointArrays view
    cdef PictureArrays picture
    cdef const float[::1] viewpoint

    def __cinit__(self, points, colors, viewpoint, picture):
        """`picture` is None, or the mask, its colours, each point's pixel and the focal length."""
        self.arrays, self.viewpoint = (points, colors, picture), viewpoint
        self.view = point_arrays(points, None, colors)
        if picture is not None:
            self.picture = picture_arrays(picture[0], picture[1], picture[2], picture[3])

    def count(self, Joints joints):
        """The histograms, one after the other."""
        result = np.empty(joints.length, np.float32)
        cdef float[::1] out = result
        with nogil:
            self.pairs.count(self.view, &self.viewpoint[0], self.picture, joints.items, &out[0])
        return result
