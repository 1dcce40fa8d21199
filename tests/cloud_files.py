"""One small cloud, and writers for the tests that share no code with the readers."""

import struct

import numpy as np

POINTS = np.float32([[0.125, 0.25, 0.75], [-0.125, 0.25, 0.75], [0.1, -0.5, 1], [0.375, 0.5, 1.5]])
COLORS = np.uint8([[255, 0, 0], [200, 100, 0], [0, 40, 0], [1, 20, 240]])
PACKED = (COLORS @ np.uint32([1 << 16, 1 << 8, 1])).astype(np.uint32)
OPAQUE = PACKED | np.uint32(0xFF000000)
XYZ = list(zip("xyz", POINTS.T, strict=True))
XYZ_RGB = [*XYZ, ("rgb", PACKED)]
XYZ_CHANNELS = [*XYZ, *zip(("red", "green", "blue"), COLORS.T, strict=True)]

PLY_TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "u2": "ushort", "i4": "int32"}


def assert_is_the_cloud(cloud):
    np.testing.assert_array_equal(cloud.points, POINTS)
    np.testing.assert_array_equal(cloud.colors, COLORS)


def pcd(columns=XYZ_RGB, encoding="ascii", **changed_lines):
    """`columns` are (name, values) pairs. A header line given as None is left out."""
    names, arrays = zip(*columns, strict=True)
    header = {
        "VERSION": "0.7",
        "FIELDS": " ".join(names),
        "SIZE": " ".join(str(array.itemsize) for array in arrays),
        "TYPE": " ".join(array.dtype.kind.upper() for array in arrays),
        "COUNT": " ".join(str(array[0].size) for array in arrays),
        "WIDTH": len(arrays[0]),
        "HEIGHT": 1,
        "VIEWPOINT": "0 0 0 1 0 0 0",
        "POINTS": len(arrays[0]),
        "DATA": encoding,
    } | changed_lines
    lines = "".join(f"{key} {value}\n" for key, value in header.items() if value is not None)
    return b"# .PCD\n" + lines.encode() + _body(arrays, encoding, "<")


def ply(columns=XYZ_CHANNELS, encoding="ascii", before="", after=""):
    arrays = [array for _, array in columns]
    header = f"ply\nformat {encoding} 1.0\n{before}element vertex {len(arrays[0])}\n"
    for name, array in columns:
        header += f"property {PLY_TYPES[array.dtype.str[1:]]} {name}\n"
    order = ">" if "big" in encoding else "<"
    return f"{header}{after}end_header\n".encode() + _body(arrays, encoding, order)


def lzf_literals(data):
    runs = [data[start : start + 32] for start in range(0, len(data), 32)]
    return b"".join(bytes([len(run) - 1]) + run for run in runs)


def _body(arrays, encoding, order):
    rows = range(len(arrays[0]))
    if encoding == "ascii":
        lines = ([str(value) for array in arrays for value in array[row].flat] for row in rows)
        return "".join(" ".join(words) + "\n" for words in lines).encode()
    if encoding == "binary_compressed":
        data = b"".join(array.tobytes() for array in arrays)
        return struct.pack("<II", len(lzf_literals(data)), len(data)) + lzf_literals(data)
    arrays = [array.astype(array.dtype.newbyteorder(order)) for array in arrays]
    return b"".join(array[row : row + 1].tobytes() for row in rows for array in arrays)
