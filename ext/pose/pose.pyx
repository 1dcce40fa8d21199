"""Depth images, voting, ICP and verification. A surfel is a row of nine finite floats: a point, a
unit normal and a colour. No array may be empty."""

import numpy as np

from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

cdef extern from "pose/pose.h" namespace "pcl_ga" nogil:
    cppclass Evidence
    struct Vec3:
        float x, y, z
    cppclass Surfel:
        pass
    struct Surface:
        const Surfel* surfels
        int count
        float spacing
    struct Pinhole:
        float fx, fy, cx, cy
        int width, height
    struct DepthImage:
        const Surfel* pixels
        Pinhole camera
    struct Tolerance:
        float base, growth
    struct Schedule:
        int points, steps
        float first_reach, last_reach, shade_weight, color_gain

    float c_project "pcl_ga::project"(
        const float*, const uint8_t*, int, const double*, Pinhole, int, Surfel*, int*) except +
    void c_thin "pcl_ga::thin"(const Surfel*, int, float, vector[Surfel]&, vector[int]&) except +
    void c_align "pcl_ga::align"(
        Surface, DepthImage, Tolerance, Schedule, int, int, double*, float*, double*) except +
    vector[int] c_choose_best "pcl_ga::choose_best"(
        Surface, const double*, const float*, const int*, int, int, float) except +
    void c_verify "pcl_ga::verify"(
        Surface, Vec3, DepthImage, Tolerance, const double*, int, int, Evidence*, vector[int]*
    ) except +
    cppclass CPairTable "pcl_ga::PairTable":
        CPairTable(Surface, float, int) except +
        void vote(Surface, const Surfel*, int, int, float, int, double*) except +

cdef enum:
    EVIDENCE_FIELDS = 20


cdef Surface surface(const float[:, ::1] surfels, float spacing) noexcept nogil:
    return Surface(<const Surfel*> &surfels[0, 0], surfels.shape[0], spacing)


cdef DepthImage depth_image(const float[:, :, ::1] pixels, intrinsics):
    fx, fy, cx, cy = intrinsics
    return DepthImage(<const Surfel*> &pixels[0, 0, 0],
                      Pinhole(fx, fy, cx, cy, pixels.shape[1], pixels.shape[0]))


cdef as_array(vector[int]& values):
    return np.array(<int[:values.size()]> values.data()) if values.size() else np.empty(0, np.int32)


def project(const float[:, ::1] points, const uint8_t[:, ::1] colors,
            const double[:, ::1] to_camera, intrinsics, shape, int threads):
    pixels, places = np.zeros((*shape, 9), np.float32), np.empty(points.shape[0], np.int32)
    cdef DepthImage image = depth_image(pixels, intrinsics)
    cdef int[::1] out = places
    cdef const uint8_t* rgb = NULL
    cdef float noise
    if colors is not None:
        rgb = &colors[0, 0]
    with nogil:
        noise = c_project(&points[0, 0], rgb, points.shape[0], &to_camera[0, 0], image.camera,
                          threads, <Surfel*> image.pixels, &out[0])
    return pixels, places, noise


def thin(const float[:, ::1] surfels, float spacing):
    cdef vector[Surfel] merged
    cdef vector[int] members
    with nogil:
        c_thin(<const Surfel*> &surfels[0, 0], surfels.shape[0], spacing, merged, members)
    return np.array(<float[:merged.size(), :9]> <float*> merged.data()), as_array(members)


cdef class PairTable:
    cdef CPairTable* table

    def __cinit__(self, const float[:, ::1] surfels, float spacing, float diameter, int crowd):
        with nogil:
            self.table = new CPairTable(surface(surfels, spacing), diameter, crowd)

    def __dealloc__(self):
        del self.table

    def vote(self, const float[:, ::1] scene, const float[:, ::1] references, int peaks,
             float color_gain, int threads):
        poses = np.empty((references.shape[0] * peaks, 4, 4))
        cdef double[:, :, ::1] out_poses = poses
        with nogil:
            self.table.vote(surface(scene, 0), <const Surfel*> &references[0, 0],
                            references.shape[0], peaks, color_gain, threads, &out_poses[0, 0, 0])
        return poses


def align(const float[:, ::1] surfels, float spacing, pixels, intrinsics, Tolerance tolerance,
          Schedule schedule, guesses, int threads):
    poses = np.array(guesses, np.float64, order="C")
    scores, information = np.empty(len(poses), np.float32), np.empty((len(poses), 6, 6))
    cdef DepthImage image = depth_image(pixels, intrinsics)
    cdef double[:, :, ::1] out_poses = poses, out_information = information
    cdef float[::1] out_scores = scores
    with nogil:
        c_align(surface(surfels, spacing), image, tolerance, schedule, out_poses.shape[0], threads,
                &out_poses[0, 0, 0], &out_scores[0], &out_information[0, 0, 0])
    return poses, scores, information


def choose_best(const float[:, ::1] surfels, const double[:, :, ::1] poses,
                const float[::1] scores, const int[::1] groups, int keep, float gap):
    cdef vector[int] rows
    with nogil:
        rows = c_choose_best(surface(surfels, 0), &poses[0, 0, 0], &scores[0], &groups[0],
                             poses.shape[0], keep, gap)
    return as_array(rows)


def verify(const float[:, ::1] surfels, float spacing, pixels, intrinsics, Tolerance tolerance,
           const double[::1] seen_from, const double[:, :, ::1] poses, int threads):
    evidence = np.empty((poses.shape[0], EVIDENCE_FIELDS), np.float32)
    cdef DepthImage image = depth_image(pixels, intrinsics)
    cdef float[:, ::1] out = evidence
    cdef vector[vector[int]] explained = vector[vector[int]](poses.shape[0])
    with nogil:
        c_verify(surface(surfels, spacing), Vec3(seen_from[0], seen_from[1], seen_from[2]), image,
                 tolerance, &poses[0, 0, 0], poses.shape[0], threads,
                 <Evidence*> &out[0, 0], explained.data())
    return evidence, [as_array(explained[i]) for i in range(poses.shape[0])]
