"""Boxes, cylinders and ellipsoids, and where rays meet them.

Vectors are the columns of (3, N) arrays, which keeps NumPy's inner loops long.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcl_ga.core.cloud import Floats

Triple = tuple[float, float, float]
Span = tuple[Floats, Floats]

# Each shape is a ball in some axes and a slab in the others: a cylinder is round in two.
BOX, ELLIPSOID, UPRIGHT_CYLINDER, LYING_CYLINDER = (), (0, 1, 2), (0, 1), (0, 2)


@dataclass(frozen=True)
class Solid:
    round_axes: tuple[int, ...]
    half_size: Triple
    centre: Triple

    def depths(self, origin: Floats, rays: Floats) -> Floats:
        """The multiple of each ray at which it enters the solid; infinity if it misses."""
        start = self._in_unit_frame(origin)
        steps = rays / _column(self.half_size)
        with np.errstate(divide="ignore", invalid="ignore"):  # NaN, a miss, fails the last test
            spans = [_through_slab(start[axis], steps[axis]) for axis in self._flat_axes]
            if axes := list(self.round_axes):
                spans.append(_through_ball(start[axes], steps[axes]))
            enter = np.max([near for near, _ in spans], axis=0)
            leave = np.min([far for _, far in spans], axis=0)
            return np.where((enter > 0) & (enter < leave), enter, np.float32(np.inf))

    def normals(self, points: Floats) -> Floats:
        """The outward unit normals at points of the surface."""
        unit = self._in_unit_frame(points)
        reach = unit * unit
        axes = list(self.round_axes)
        reach[axes] = reach[axes].sum(axis=0)
        gradient = unit * (reach == reach.max(axis=0)) / _column(self.half_size)
        return gradient / np.sqrt((gradient * gradient).sum(axis=0))

    @property
    def corners(self) -> Floats:
        """Those of its bounding box."""
        signs = 2 * np.indices((2, 2, 2), np.float32).reshape(3, 8) - 1
        return _column(self.centre) + signs * _column(self.half_size)

    @property
    def _flat_axes(self) -> list[int]:
        return [axis for axis in range(3) if axis not in self.round_axes]

    def _in_unit_frame(self, points: Floats) -> Floats:
        return (points - _column(self.centre)) / _column(self.half_size)


@dataclass(frozen=True)
class Thing:
    """A painted union of solids, in metres, standing on z = 0 with z up."""

    name: str
    category: str
    solids: tuple[Solid, ...]
    paint: Callable[[Floats], Floats]
    """From points of the surface to their red, green and blue, from 0 to 1"""


def _through_slab(start: Floats, steps: Floats) -> Span:
    one_face, other_face = (-1 - start) / steps, (1 - start) / steps
    return np.minimum(one_face, other_face), np.maximum(one_face, other_face)


def _through_ball(start: Floats, steps: Floats) -> Span:
    speed = (steps * steps).sum(axis=0)
    middle = -(start * steps).sum(axis=0) / speed
    closest = start + middle * steps
    half = np.sqrt((1 - (closest * closest).sum(axis=0)) / speed)
    return middle - half, middle + half


def _column(values: Triple) -> Floats:
    return np.array(values, np.float32)[:, None]
