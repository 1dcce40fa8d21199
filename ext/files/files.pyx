"""The steps of reading PCD and PLY files that touch every point.

The copying ones keep the GIL: handing it over takes longer than they do.
"""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector
from posix.fcntl cimport O_CLOEXEC, O_NONBLOCK, O_RDONLY, open
from posix.stat cimport S_ISREG, fstat, struct_stat
from posix.unistd cimport close, read

cdef extern from "files/files.h" namespace "pcl_ga" nogil:
    const size_t kLzfSlack
    bint c_lzf_decompress "pcl_ga::lzf_decompress"(const uint8_t*, size_t, uint8_t*, size_t)

    struct Parsed:
        size_t rows, end
    Parsed c_parse_rows "pcl_ga::parse_rows"(const char*, size_t, size_t, size_t, double*)


def small_file(bytes path, Py_ssize_t limit):
    """A plain file of up to `limit` bytes; else nothing. Python's own calls would hand the GIL
    to another thread four times, which takes longer than reading."""
    cdef const char* name = path
    cdef vector[char] content
    cdef struct_stat status
    cdef Py_ssize_t size = 0
    cdef int descriptor
    with nogil:
        descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
        if descriptor >= 0:
            if fstat(descriptor, &status) == 0 and S_ISREG(status.st_mode):
                content.resize(status.st_size if status.st_size <= limit else 0)
                size = read(descriptor, content.data(), content.size())
            close(descriptor)
    return content.data()[:size] if size > 0 else b""


def lzf_decompress(const uint8_t[::1] packed, size_t size):
    """Exactly `size` bytes, or None if the stream is damaged."""
    unpacked = np.empty(size + kLzfSlack, np.uint8)
    cdef uint8_t[::1] out = unpacked
    cdef bint is_whole
    with nogil:
        is_whole = c_lzf_decompress(&packed[0], packed.shape[0], &out[0], size)
    return unpacked[:size] if is_whole else None


def parse_rows(const uint8_t[::1] text, size_t rows, size_t columns):
    """The rows up to the first faulty one, and where the first line that was not read starts."""
    table = np.empty((rows, columns), np.float64)
    cdef double[:, ::1] out = table
    cdef Parsed parsed
    with nogil:
        parsed = c_parse_rows(<const char*>&text[0], text.shape[0], rows, columns, &out[0, 0])
    return table[:parsed.rows], parsed.end


cdef inline void copy_unaligned(void* to, const void* field) noexcept:
    """Four bytes. A file's fields start wherever its header ends."""
    memcpy(to, field, 4)


def side_by_side(const float[:] x, const float[:] y, const float[:] z):
    """np.column_stack, in one pass."""
    points = np.empty((x.shape[0], 3), np.float32)
    cdef float[:, ::1] out = points
    cdef Py_ssize_t row
    for row in range(x.shape[0]):
        copy_unaligned(&out[row, 0], &x[row])
        copy_unaligned(&out[row, 1], &y[row])
        copy_unaligned(&out[row, 2], &z[row])
    return points


def unpack_colors(const uint32_t[:] words):
    """Rows of red, green and blue from 0xAARRGGBB."""
    colors = np.empty((words.shape[0], 3), np.uint8)
    cdef uint8_t[:, ::1] out = colors
    cdef Py_ssize_t row
    cdef uint32_t word
    for row in range(words.shape[0]):
        copy_unaligned(&word, &words[row])
        out[row, 0], out[row, 1], out[row, 2] = word >> 16 & 255, word >> 8 & 255, word & 255
    return colors
