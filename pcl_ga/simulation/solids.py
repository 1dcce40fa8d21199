"""Simple shapes as meshes, each with places in a texture that it does not have yet."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import as_floats
from pcl_ga.core.mesh import Mesh, merged
from pcl_ga.core.transforms import Vectors, norms, rotations_from_vectors, unit


def lathe(profile: ArrayLike, squareness: float = 1, segments: int = 40) -> Mesh:
    """A profile of (radius, z), from the bottom up, turned about z.

    A `squareness` of 1 gives round sections, and one near 0 square ones.
    """
    radii, heights = np.asarray(profile, float).T[..., None]
    turns = np.linspace(0, 2 * np.pi, segments + 1)
    x, y = np.cos(turns), np.sin(turns)
    reach = (np.abs(x) ** (2 / squareness) + np.abs(y) ** (2 / squareness)) ** (-squareness / 2)
    return sheet(np.dstack(np.broadcast_arrays(radii * reach * x, radii * reach * y, heights)))


def superquadric(half_axes: ArrayLike, exponents: ArrayLike = (1, 1), rings: int = 20) -> Mesh:
    """About the origin. The default exponents give an ellipsoid."""
    upright, around = np.asarray(exponents, float)
    angles = np.linspace(-np.pi / 2, np.pi / 2, rings + 1)
    profile = np.column_stack([np.cos(angles), np.sin(angles)])
    profile /= (np.abs(profile) ** (2 / upright)).sum(axis=1, keepdims=True) ** (upright / 2)
    return stretched(lathe(profile, around, 2 * rings), half_axes)


def cylinder(half_axes: ArrayLike, steps: int = 1, segments: int = 48) -> Mesh:
    """About the origin, along z. Its side and its ends have `steps` bands each."""
    corners = np.array([[0, -1], [1, -1], [1, 1], [0, 1]])
    places = np.linspace(0, 3, 3 * steps + 1)
    profile = np.column_stack([np.interp(places, range(4), along) for along in corners.T])
    return stretched(lathe(profile, segments=segments), half_axes)


def box(half_axes: ArrayLike, steps: int = 1) -> Mesh:
    """About the origin. Its sides share the texture, three across and two down."""
    ticks = np.linspace(-1, 1, steps + 1)
    sides, places = [], []
    for row, sign in enumerate((1, -1)):
        for axis in range(3):
            grid = np.dstack([*np.meshgrid(sign * ticks, ticks), np.full((steps + 1,) * 2, sign)])
            sides.append(sheet(np.roll(grid, axis, axis=2)))
            places.append(
                (np.dstack(np.meshgrid(ticks, ticks)) * 0.49 + 0.5 + [axis, row]) / [3, 2]
            )
    uv = as_floats(np.reshape(places, (-1, 2)))
    return stretched(replace(merged(sides), uv=uv), half_axes)


def tube(path: ArrayLike, radii: ArrayLike, depth: float = 1) -> Mesh:
    """A closed tube along a path of (x, z). Along y it is `depth` times as thick."""
    centres = np.insert(np.asarray(path, float), 1, 0, axis=1)
    outward = np.cross([0, 1, 0], unit(np.gradient(centres, axis=0)))
    turns = np.linspace(0, 2 * np.pi, 17)[:, None]
    rings = outward[:, None] * np.cos(turns) + depth * np.sin(turns) * [0, 1, 0]
    grid = centres[:, None] + rings * np.reshape(radii, (-1, 1, 1))
    ends = np.broadcast_to(centres[[0, -1], None, None], (2, 1, *grid.shape[1:]))
    return sheet(np.concatenate([ends[0], grid, ends[1]]))


def sheet(grid: Vectors) -> Mesh:
    """The surface through (rows, columns, 3) points. Its texture runs evenly down its length."""
    rows, columns = grid.shape[:2]
    corners = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1]
    steps = np.array([[0, 1, columns + 1], [0, columns + 1, columns]], np.int32)
    lengths = np.cumsum([0, *norms(np.diff(grid, axis=0)).mean(axis=1)])
    uv = np.dstack(np.meshgrid(np.linspace(0, 1, columns), lengths / lengths[-1]))
    faces = (corners[..., None, None] + steps).reshape(-1, 3)
    return Mesh(grid.reshape(-1, 3), faces, uv=as_floats(uv.reshape(-1, 2)))


def stretched(mesh: Mesh, factors: ArrayLike) -> Mesh:
    return replace(mesh, vertices=mesh.vertices * as_floats(factors))


def moved(mesh: Mesh, shift: ArrayLike = (0, 0, 0), turn: ArrayLike = (0, 0, 0)) -> Mesh:
    """Turned by a rotation vector, and then shifted."""
    rotation = rotations_from_vectors(np.asarray(turn, float))
    return replace(mesh, vertices=mesh.vertices @ rotation.T + np.asarray(shift))


def tinted(mesh: Mesh, color: ArrayLike) -> Mesh:
    """In one colour, or one for each vertex, from 0 to 1."""
    levels = np.rint(255 * np.clip(np.asarray(color), 0, 1)).astype(np.uint8)
    return replace(mesh, colors=np.broadcast_to(levels, mesh.vertices.shape))
