"""Nearest neighbours among signatures. No array may be empty."""

import numpy as np

cdef extern from "distances/nearest.h" namespace "pcl_ga" nogil:
    cdef enum class Distance:
        pass
    const int kRowMultiple
    void c_nearest_per_object "pcl_ga::nearest_per_object"(
        Distance, const float*, int, const float*, const int*, int, int, int, float*, int*)

ROW_MULTIPLE = kRowMultiple


def nearest_per_object(str distance, const float[:, ::1] queries, const float[:, ::1] gallery,
                       const int[::1] labels, int object_count):
    cdef int kind = ("chi2", "l1", "learnt").index(distance)
    distances = np.empty((queries.shape[0], object_count), np.float32)
    rows = np.empty((queries.shape[0], object_count), np.int32)
    cdef float[:, ::1] distances_out = distances
    cdef int[:, ::1] rows_out = rows
    with nogil:
        c_nearest_per_object(<Distance>kind, &queries[0, 0], queries.shape[0], &gallery[0, 0],
                             &labels[0], gallery.shape[0], gallery.shape[1], object_count,
                             &distances_out[0, 0], &rows_out[0, 0])
    return distances, rows
