"""Depth images, voting, ICP and verification. A surfel is a row of nine finite floats: a point, a
unit normal and a colour. No array may be empty."""

import numpy as np

from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

cdef extern from "pose/pose.h" namespace "pcl_ga" nogil:
    cppclass Evidence:
        pass
    cppclass Overlap:
        pass
    cppclass State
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
    struct Frame:
        const float* depth
        const uint8_t* picture
        Pinhole camera
    struct Tolerance:
        float base, growth
    struct Schedule:
        int points, steps
        float first_reach, last_reach, shade_weight
    struct Drawing:
        const float* depth
        const Vec3* normals
        const uint8_t* albedo
        Pinhole camera
        int left, top, stride
    struct Observation:
        State* states
        float* depth
        uint8_t* colors

    float c_project "pcl_ga::project"(
        const float*, const uint8_t*, int, const double*, Pinhole, Surfel*, int*) except +
    void c_thin "pcl_ga::thin"(const Surfel*, int, float, vector[Surfel]&, vector[int]&) except +
    void c_align "pcl_ga::align"(
        Surface, DepthImage, Tolerance, Schedule, int, double*, Overlap*, double*) except +
    vector[int] c_distinct "pcl_ga::distinct"(Surface, const double*, int, int, float) except +
    const int kOrientations, kTemplateRun
    void c_orient_edges "pcl_ga::orient_edges"(const float*, const float*, int, float, int, uint8_t*)
    void c_match_templates "pcl_ga::match_templates"(
        const uint8_t*, const int*, int, int, int, int, uint8_t*, uint8_t*)
    Evidence c_compare "pcl_ga::compare"(
        Drawing, Vec3, Frame, DepthImage, Tolerance, Observation) except +
    cppclass CPairTable "pcl_ga::PairTable":
        CPairTable(Surface, float, int) except +
        void vote(Surface, const Surfel*, int, int, float, double*) except +

cdef extern from "pose/pixels.h" namespace "pcl_ga" nogil:
    Vec3 tone(const uint8_t*)
    float likeness(Vec3, Vec3)


cdef Surface surface(const float[:, ::1] surfels, float spacing) noexcept nogil:
    return Surface(<const Surfel*> &surfels[0, 0], surfels.shape[0], spacing)


cdef DepthImage depth_image(const float[:, :, ::1] pixels, Pinhole camera) noexcept:
    return DepthImage(<const Surfel*> &pixels[0, 0, 0], camera)


cdef as_array(vector[int]& values):
    return np.array(<int[:values.size()]> values.data()) if values.size() else np.empty(0, np.int32)


def project(const float[:, ::1] points, const uint8_t[:, ::1] colors,
            const double[:, ::1] to_camera, Pinhole camera):
    pixels = np.zeros((camera.height, camera.width, 9), np.float32)
    places = np.empty(points.shape[0], np.int32)
    cdef DepthImage image = depth_image(pixels, camera)
    cdef int[::1] out = places
    cdef const uint8_t* rgb = NULL
    cdef float noise
    if colors is not None:
        rgb = &colors[0, 0]
    with nogil:
        noise = c_project(&points[0, 0], rgb, points.shape[0], &to_camera[0, 0], image.camera,
                          <Surfel*> image.pixels, &out[0])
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
             float color_gain):
        poses = np.empty((references.shape[0] * peaks, 4, 4))
        cdef double[:, :, ::1] out_poses = poses
        with nogil:
            self.table.vote(surface(scene, 0), <const Surfel*> &references[0, 0],
                            references.shape[0], peaks, color_gain, &out_poses[0, 0, 0])
        return poses


def align(const float[:, ::1] surfels, float spacing, pixels, Pinhole camera, Tolerance tolerance,
          Schedule schedule, guesses, double[:, :, ::1] information):
    poses = np.array(guesses, np.float64, order="C")
    overlaps = np.empty((len(poses), sizeof(Overlap) // sizeof(float)), np.float32)
    cdef DepthImage image = depth_image(pixels, camera)
    cdef double[:, :, ::1] out_poses = poses
    cdef float[:, ::1] out = overlaps
    cdef double* out_information = NULL
    if information is not None:
        out_information = &information[0, 0, 0]
    with nogil:
        c_align(surface(surfels, spacing), image, tolerance, schedule, out_poses.shape[0],
                &out_poses[0, 0, 0], <Overlap*> &out[0, 0], out_information)
    return poses, overlaps


def distinct(const float[:, ::1] surfels, const double[:, :, ::1] poses, int keep, float gap):
    cdef vector[int] rows
    with nogil:
        rows = c_distinct(surface(surfels, 0), &poses[0, 0, 0], poses.shape[0], keep, gap)
    return as_array(rows)


def orient_edges(const float[:, :, ::1] tensors, const float[:, ::1] weights, float full, int strongest):
    if np.shape(tensors) != (3, *np.shape(weights)):
        raise ValueError("the tensors are not three layers of the weights' shape")
    layers = np.empty((kOrientations, *np.shape(weights)), np.uint8)
    cdef uint8_t[:, :, ::1] out = layers
    with nogil:
        c_orient_edges(&tensors[0, 0, 0], &weights[0, 0], weights.shape[0] * weights.shape[1], full,
                       strongest, &out[0, 0, 0])
    return layers


def match_templates(const uint8_t[::1] maps, const int[:, ::1] offsets, int count, uint8_t least):
    cdef int whole = count + -count % kTemplateRun
    if np.min(offsets) < 0 or np.max(offsets) + whole > maps.shape[0]:
        raise ValueError("a template reaches beyond the maps")
    found = np.zeros((2, whole), np.uint8)
    cdef uint8_t[:, ::1] out = found
    with nogil:
        c_match_templates(&maps[0], &offsets[0, 0], offsets.shape[0], offsets.shape[1], whole,
                          least, &out[0, 0], &out[1, 0])
    return found[:, :count]


def likenesses(const uint8_t[:, ::1] ours, const uint8_t[:, ::1] theirs):
    """For each of their colours, the mean likeness to ours."""
    means = np.zeros(theirs.shape[0], np.float32)
    cdef float[::1] out = means
    cdef vector[Vec3] tones
    cdef Py_ssize_t i, j
    with nogil:
        for j in range(theirs.shape[0]):
            tones.push_back(tone(&theirs[j, 0]))
        for i in range(ours.shape[0]):
            for j in range(theirs.shape[0]):
                out[j] += likeness(tone(&ours[i, 0]), tones[j]) ** 2
    return means / ours.shape[0]


def compare(layers, Pinhole window, corner, int stride, const double[::1] seen_from,
            const float[:, ::1] depth, const uint8_t[:, :, ::1] picture, Pinhole camera,
            pixels, Pinhole coarse, Tolerance tolerance):
    cdef const float[:, ::1] drawn = layers[0]
    cdef const float[:, :, ::1] normals = layers[1]
    cdef const uint8_t[:, :, ::1] albedo = layers[2]
    cdef Drawing drawing = Drawing(&drawn[0, 0], <const Vec3*> &normals[0, 0, 0], &albedo[0, 0, 0],
                                   window, corner[0], corner[1], stride)
    cdef Frame frame = frame_of(depth, picture, camera)
    cdef DepthImage image = depth_image(pixels, coarse)
    shape = window.height, window.width
    seen = np.zeros(shape, np.uint8), np.zeros(shape, np.float32), np.zeros((*shape, 3), np.uint8)
    cdef uint8_t[:, ::1] states = seen[0]
    cdef float[:, ::1] depths = seen[1]
    cdef uint8_t[:, :, ::1] colors = seen[2]
    cdef Evidence evidence
    with nogil:
        evidence = c_compare(
            drawing, Vec3(seen_from[0], seen_from[1], seen_from[2]), frame, image, tolerance,
            Observation(<State*> &states[0, 0], &depths[0, 0], &colors[0, 0, 0]))
    values = np.frombuffer((<char*> &evidence)[:sizeof(Evidence)], np.float32)
    return values.tolist(), *seen


cdef extern from "pose/outline.h" namespace "pcl_ga" nogil:
    cppclass Sighting:
        float inliers, clashing, violating, occluded, missing, outside, misfit, contrast
    struct Pass:
        float reach
        int segment
    cppclass CSilhouette "pcl_ga::Silhouette":
        CSilhouette(Surface, const double*, const float*, Pinhole) except +
        void fit(Frame, Tolerance, const float*, float, vector[Pass]&, double*, double*) except +
        Sighting observe(Frame, Tolerance, const double*, const float*, float*) except +
        void mark(Frame, Tolerance, const double*, int, int, int, int, uint8_t*)
        float facing
    const int kColorBins


cdef Frame frame_of(const float[:, ::1] depth, const uint8_t[:, :, ::1] picture, Pinhole camera):
    cdef Frame frame = Frame(&depth[0, 0], NULL, camera)
    if picture is not None:
        frame.picture = &picture[0, 0, 0]
    return frame


cdef class Silhouette:
    cdef CSilhouette* own
    cdef const float[:, ::1] drawn

    def __cinit__(self, const float[:, ::1] surfels, float spacing, const double[:, ::1] pose,
                  const float[:, ::1] drawn, Pinhole window):
        self.drawn = drawn
        self.own = new CSilhouette(surface(surfels, spacing), &pose[0, 0], &drawn[0, 0], window)

    def __dealloc__(self):
        del self.own

    @property
    def facing(self):
        return self.own.facing

    def fit(self, depth, picture, Pinhole camera, Tolerance tolerance, const float[:, ::1] colors,
            float weight, vector[Pass] passes, guess):
        pose, information = np.array(guess, np.float64, order="C"), np.zeros((6, 6))
        cdef double[:, ::1] out_pose = pose, out_information = information
        cdef Frame frame = frame_of(depth, picture, camera)
        with nogil:
            self.own.fit(frame, tolerance, &colors[0, 0], weight, passes, &out_pose[0, 0],
                         &out_information[0, 0])
        return pose, information

    def observe(self, depth, picture, Pinhole camera, Tolerance tolerance, float[:, ::1] known,
                const double[:, ::1] pose):
        colors = np.zeros((2, kColorBins), np.float32)
        cdef float[:, ::1] out = colors
        if known is None:
            known = out
        cdef Sighting s = self.own.observe(
            frame_of(depth, picture, camera), tolerance, &pose[0, 0], &known[0, 0], &out[0, 0])
        return (s.inliers, s.clashing, s.violating, s.occluded, s.missing, s.outside, s.misfit,
                s.contrast, colors)

    def mark(self, depth, Pinhole camera, Tolerance tolerance, const double[:, ::1] pose, int left,
             int top, uint8_t[:, ::1] shown):
        self.own.mark(frame_of(depth, None, camera), tolerance, &pose[0, 0], left, top,
                      shown.shape[1], shown.shape[0], &shown[0, 0])
