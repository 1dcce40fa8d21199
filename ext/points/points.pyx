"""Passes over raw points that NumPy is slow at: three columns are too few to vectorise.

The short ones keep the GIL: handing it over takes longer than they do.
"""

import numpy as np

from cython cimport floating
from libc.math cimport M_PI, acos, cos, fabs, fabsf, sqrt
from libc.string cimport memcpy
from libcpp.algorithm cimport nth_element
from libcpp.vector cimport vector

cdef float FARTHEST_COORDINATE = 1e5  # drivers write huge values for no reading
cdef Py_ssize_t MOMENT_SAMPLE = 500  # points
cdef Py_ssize_t MIDDLE_SAMPLE = 256  # points; strays lie so far out that a rough middle will do


cdef inline float squared_distance(const float* a, const float* b) noexcept nogil:
    cdef float dx = a[0] - b[0], dy = a[1] - b[1], dz = a[2] - b[2]
    return dx * dx + dy * dy + dz * dz


cdef float quantile(vector[float]& values, double share) noexcept nogil:
    cdef Py_ssize_t rank = <Py_ssize_t>(share * (values.size() - 1))
    nth_element(values.begin(), values.begin() + rank, values.end())
    return values[rank]


def readings(const float[:, ::1] points, const float[::1] sensor, float max_range):
    """The rows that are real readings, and how many of those lie beyond max_range."""
    rows = np.empty(points.shape[0], np.int32)
    cdef int[::1] kept = rows
    cdef Py_ssize_t row, count = 0, far = 0
    cdef float squared_range
    cdef const float* point
    for row in range(points.shape[0]):
        point = &points[row, 0]
        squared_range = squared_distance(point, &sensor[0])
        # NaN fails every comparison.
        if (squared_range > 0 and fabs(point[0]) < FARTHEST_COORDINATE
                and fabs(point[1]) < FARTHEST_COORDINATE
                and fabs(point[2]) < FARTHEST_COORDINATE):
            kept[count] = row
            count += 1
            far += squared_range > max_range * max_range
    return rows[:count], far


def depth_readings(const floating[:, ::1] metres, const double[::1] rights, const double[::1] downs,
                   float max_range):
    """As `readings`, and their points, of a depth image with these slopes of columns and rows."""
    rows = np.empty(metres.size, np.int32)
    points = np.empty((metres.size, 3), np.float32)
    cdef int[::1] kept = rows
    cdef float[:, ::1] out = points
    cdef Py_ssize_t row, column, count = 0, far = 0, width = metres.shape[1]
    cdef float x, y, z, squared_range
    for row in range(metres.shape[0]):
        for column in range(width):
            z = metres[row, column]
            x, y = metres[row, column] * rights[column], metres[row, column] * downs[row]
            squared_range = x * x + y * y + z * z
            if 0 < squared_range < FARTHEST_COORDINATE * FARTHEST_COORDINATE:
                out[count, 0], out[count, 1], out[count, 2] = x, y, z
                kept[count] = row * width + column
                count += 1
                far += squared_range > max_range * max_range
    return rows[:count], far, points[:count]


def colors_in(const unsigned char[:, ::1] colors, const int[::1] rows):
    chosen = np.empty((rows.shape[0], 3), np.uint8)
    cdef unsigned char[:, ::1] out = chosen
    cdef const unsigned char* source = &colors[0, 0]
    cdef unsigned char* target = &out[0, 0]
    cdef Py_ssize_t row
    for row in range(rows.shape[0]):
        memcpy(target + 3 * row, source + 3 * rows[row], 3)
    return chosen


def put_depths(const float[:, ::1] points, const int[::1] pixels, const float[::1] axis,
               float[::1] image):
    """Writes each point's depth at its pixel. `axis` is the third row of a pose."""
    cdef float x = axis[0], y = axis[1], z = axis[2], shift = axis[3]
    cdef Py_ssize_t row
    for row in range(min(points.shape[0], pixels.shape[0])):
        if 0 <= pixels[row] < image.shape[0]:
            image[pixels[row]] = x * points[row, 0] + y * points[row, 1] + z * points[row, 2] + shift


def all_below(const float[:, ::1] points, float limit):
    """Whether every value's size is under the limit."""
    cdef const float* values = &points[0, 0]
    cdef Py_ssize_t place
    cdef int within = 1
    for place in range(points.shape[0] * points.shape[1]):
        within &= fabsf(values[place]) < limit
    return within != 0


def distances_from_middle(const float[:, ::1] points, double share):
    """Squared distances from the median point: each point's, the farthest, and a quantile."""
    squared = np.empty(points.shape[0], np.float32)
    cdef float[::1] out = squared
    cdef vector[float] values
    cdef float middle[3]
    cdef float farthest = 0, bulk
    cdef Py_ssize_t row, axis
    cdef Py_ssize_t step = points.shape[0] // MIDDLE_SAMPLE + 1
    with nogil:
        values.resize((points.shape[0] + step - 1) // step)
        for axis in range(3):
            for row in range(<Py_ssize_t>values.size()):
                values[row] = points[row * step, axis]
            middle[axis] = quantile(values, 0.5)
        values.resize(points.shape[0])
        for row in range(points.shape[0]):
            out[row] = values[row] = squared_distance(&points[row, 0], middle)
            farthest = max(farthest, out[row])
        bulk = quantile(values, share)
    return squared, farthest, bulk


def extents_and_color(const float[:, ::1] points, const unsigned char[:, ::1] colors,
                      const float[::1] levels):
    """The points' two largest variances, then each channel's mean under the table `levels`."""
    cdef Py_ssize_t step = points.shape[0] // MOMENT_SAMPLE + 1, row, i, j
    cdef double count = (points.shape[0] + step - 1) // step
    cdef double[3] sums = [0, 0, 0], color = [0, 0, 0], offset
    cdef double[3][3] c = [[0, 0, 0], [0, 0, 0], [0, 0, 0]]
    for row in range(<Py_ssize_t>count):
        for i in range(3):
            offset[i] = points[row * step, i] - points[0, i]
            sums[i] += offset[i]
            if colors is not None:
                color[i] += levels[colors[row * step, i]]
            for j in range(i + 1):
                c[i][j] += offset[i] * offset[j]
    for i in range(3):
        for j in range(i + 1):
            c[i][j] = (c[i][j] - sums[i] * sums[j] / count) / count

    # The eigenvalues of a symmetric 3 x 3 matrix, in closed form (Smith, 1961).
    cdef double mean = (c[0][0] + c[1][1] + c[2][2]) / 3
    cdef double x = c[0][0] - mean, y = c[1][1] - mean, z = c[2][2] - mean
    cdef double u = c[1][0], v = c[2][0], w = c[2][1]
    cdef double spread = sqrt((x * x + y * y + z * z + 2 * (u * u + v * v + w * w)) / 6) + 1e-30
    cdef double determinant = x * (y * z - w * w) - u * (u * z - v * w) + v * (u * w - v * y)
    cdef double angle = acos(min(max(determinant / (2 * spread * spread * spread), -1), 1)) / 3
    return (mean + 2 * spread * cos(angle), mean + 2 * spread * cos(angle - 2 * M_PI / 3),
            color[0] / count, color[1] / count, color[2] / count)
