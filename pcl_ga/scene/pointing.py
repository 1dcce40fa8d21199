"""The object that a user points at, by pixels on it or by a box of pixels around it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Cloud, Indices, Mask
from pcl_ga.core.geometry import KdTree, voxel_grid
from pcl_ga.core.transforms import Vectors, as_numbers, norms
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.convex_parts import PART_LEAF

PIXEL_SLACK = 8  # pixels by which a click may miss, or hit a hole
BOXED_SHARE = 0.7  # of a segment that must lie in a pixel box, which is drawn roughly
BOXED_GAP = 0.03  # metres between such a segment and the object; black parts return no readings


@dataclass(frozen=True, eq=False)
class Pointer:
    pixels: Vectors
    """(N, 2) columns and rows: on the object, or the box's top left and bottom right"""
    is_box: bool

    @classmethod
    def of(cls, pixel: ArrayLike | None, pixel_box: ArrayLike | None) -> Pointer | None:
        """From a user's keywords."""
        if pixel is not None and pixel_box is not None:
            raise InputError("give `pixel=` or `pixel_box=`, not both")
        if pixel is not None:
            return cls(as_numbers(pixel, (-1, 2), "`pixel=` must be a column and a row"), False)
        if pixel_box is not None:
            rule = "`pixel_box=` must be four numbers: left, top, right and bottom"
            return cls(np.sort(as_numbers(pixel_box, (2, 2), rule), axis=0), True)
        return None

    def pick(self, cloud: Cloud, objects: Indices) -> Mask:
        """Which points are the object's, given each point's object, or 0 for background."""
        places = self._places(cloud)
        if self.is_box:
            inside = _within(places, self.pixels)
            shares = _shares(objects, inside)
            # What the box was drawn around both fills it and lies in it.
            hosts = [int((shares * np.bincount(objects, inside)).argmax())]
            if hosts == [0]:
                raise InputError(f"{cloud.name} shows only background in that `pixel_box=`")
            chosen = objects == hosts[0]
            if shares[hosts[0]] < BOXED_SHARE:  # it has merged with a neighbour
                chosen &= inside
        else:
            hosts = [_object_at(pixel, places, objects, cloud.name) for pixel in self.pixels]
            chosen = np.isin(objects, hosts)
            corners = np.array([places[chosen].min(axis=0), places[chosen].max(axis=0)])
            shares = _shares(objects, _within(places, corners))
        shares[hosts] = 0
        return _with_touching(cloud, chosen, objects, shares >= BOXED_SHARE)

    def _places(self, cloud: Cloud) -> Vectors:
        if not cloud.is_organized:
            raise InputError(f"{cloud.name} is not organized, so it has no pixels; use `box=`")
        height, width = cloud.source_shape
        if not (self.is_box or _within(self.pixels, np.array([[0, 0], [width, height]])).all()):
            raise InputError(
                f"{cloud.name}: `pixel=` is outside its {width} × {height}; give column, then row"
            )
        return cloud.pixels


def _within(places: Vectors, corners: Vectors) -> Mask:
    return ((places >= corners[0]) & (places <= corners[1])).all(axis=1)


def _shares(objects: Indices, inside: Mask) -> Vectors:
    shares = np.bincount(objects, inside) / np.maximum(np.bincount(objects), 1)
    shares[0] = 0
    return shares


def _object_at(pixel: Vectors, places: Vectors, objects: Indices, name: str) -> int:
    rows = np.flatnonzero(objects)
    gaps = norms(places[rows] - pixel)
    if gaps.min(initial=np.inf) > PIXEL_SLACK:
        raise InputError(
            f"{name} shows no object at column {pixel[0]:g}, row {pixel[1]:g}, only background "
            "or no reading; move `pixel=` onto it"
        )
    return int(objects[rows[gaps.argmin()]])


def _with_touching(cloud: Cloud, chosen: Mask, objects: Indices, is_candidate: Mask) -> Mask:
    """Adds the segments that adjoin it, or adjoin one that does: a cup's inside, a drill's head."""
    segments = {
        label: voxel_grid(cloud.points[objects == label], PART_LEAF)
        for label in np.flatnonzero(is_candidate)
    }
    while segments:
        tree = KdTree(voxel_grid(cloud.points[chosen], PART_LEAF))
        gaps = {label: tree.nearest(points)[1].min() ** 0.5 for label, points in segments.items()}
        if not (joining := [n for n, gap in gaps.items() if gap < BOXED_GAP]):
            break
        chosen = chosen | np.isin(objects, joining)
        segments = {label: points for label, points in segments.items() if label not in joining}
    return chosen
