"""A view as a few bytes a point, for a gallery to keep."""

from __future__ import annotations

import zlib

import numpy as np

from pcl_ga.core.cloud import Cloud

STEP = 1e-4  # metres; a tenth of a depth camera's resolution


def pack(cloud: Cloud) -> bytes:
    """Successive points differ little, so their differences, byte by byte, compress well."""
    positions = np.rint(np.vstack([cloud.viewpoint, cloud.points]) / STEP).astype("<i4")
    planes = np.diff(positions, axis=0, prepend=np.zeros((1, 3), "<i4")).view(np.uint8)
    if cloud.colors is not None:
        colors = np.vstack([np.zeros((2, 3), np.uint8), cloud.colors])
        planes = np.hstack([planes, np.diff(colors, axis=0)])
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # differences have runs, and few other repeats
    return bytes([planes.shape[1]]) + packer.compress(planes.T.tobytes()) + packer.flush()


def unpack(packed: bytes, name: str) -> Cloud:
    planes = np.frombuffer(zlib.decompress(packed[1:]), np.uint8).reshape(packed[0], -1).T
    steps = np.ascontiguousarray(planes[:, :12]).view("<i4").cumsum(axis=0)
    positions = (steps * STEP).astype(np.float32)
    colors = None
    if packed[0] > 12:
        colors = np.ascontiguousarray(planes[1:, 12:].cumsum(axis=0, dtype=np.uint8))
    return Cloud(positions[1:], colors, positions[0], name=name)
