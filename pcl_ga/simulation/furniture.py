"""What objects are put on, and what surrounds it. z is up, and the main support is at z = 0."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcl_ga.core.mesh import Mesh
from pcl_ga.simulation import textures
from pcl_ga.simulation.conditions import Rng
from pcl_ga.simulation.solids import box, moved

SUPPORTS = ("table", "floor", "shelf", "bin", "two tables")
BOARD = 0.018  # metres thick
ROOM = 3.0  # metres from the middle to the floor's edge


class Furniture(NamedTuple):
    supports: list[Mesh]
    """Objects may rest on these"""
    surroundings: list[Mesh]
    elevations: tuple[float, float]
    """The degrees above the horizon from which a camera sees in"""


def furnish(kind: str, width: float, depth: float, rng: Rng) -> Furniture:
    """With room for objects within ±width along x and ±depth along y. The camera's side is −y."""
    top, wall, ground, plastic = (_finish(rng) for _ in range(4))
    x, y = width + rng.uniform(0.06, 0.35), depth + rng.uniform(0.06, 0.25)
    level = 0 if kind == "floor" else -rng.uniform(0.4, 0.8)
    floor = _board(ground, (-ROOM, ROOM), (-ROOM, ROOM), (level - BOARD, level))
    back = y + rng.choice([0, rng.uniform(0.1, 1.5)])
    room = [_board(wall, (-ROOM, ROOM), (back, back + BOARD), (level, 2)), floor]
    table = _board(top, (-x, x), (-y, y), (-BOARD, 0))
    if kind == "table":
        return Furniture([table], room, (25, 65))
    if kind == "floor":
        return Furniture([floor], room[:1], (30, 70))
    if kind == "two tables":
        step, gap = rng.uniform(0.06, 0.2), rng.uniform(0, 0.04)
        left = _board(top, (-x, -gap), (-y, y), (-BOARD, 0))
        right = _board(plastic, (gap, x), (-y, y), (-step - BOARD, -step))
        return Furniture([left, right], room, (30, 60))
    x, y = width + 0.03, depth + 0.03
    height = rng.uniform(0.35, 0.5) if kind == "shelf" else rng.uniform(0.08, 0.18)
    front, *sides = _walls(plastic, x, y, height)
    boards = [
        _board(plastic, (-x - BOARD, x + BOARD), (-y, y + BOARD), (z - BOARD, z))
        for z in (0, height + BOARD, -height)
    ]
    if kind == "shelf":
        return Furniture([boards[0], *sides], boards[1:] + room, (10, 25))
    return Furniture([boards[0], front, *sides], [moved(table, (0, 0, -BOARD)), *room], (55, 85))


def furnish_bin(width: float, depth: float, height: float, rng: Rng) -> list[Mesh]:
    """A bin whose inside is just so large, on a floor."""
    plastic, ground = _finish(rng), _finish(rng)
    return [
        _board(plastic, (-width, width), (-depth, depth), (-BOARD, 0)),
        *_walls(plastic, width, depth, height),
        _board(ground, (-ROOM, ROOM), (-ROOM, ROOM), (-2 * BOARD, -BOARD)),
    ]


def _walls(finish: Mesh, x: float, y: float, height: float) -> list[Mesh]:
    """The front, the left, the right and the back."""
    return [
        _board(finish, (-x - BOARD, x + BOARD), (-y - BOARD, -y), (0, height)),
        _board(finish, (-x - BOARD, -x), (-y, y), (0, height)),
        _board(finish, (x, x + BOARD), (-y, y), (0, height)),
        _board(finish, (-x - BOARD, x + BOARD), (y, y + BOARD), (0, height)),
    ]


def _finish(rng: Rng) -> Mesh:
    paint = (textures.plain, textures.mottled, textures.mottled, textures.patched)[rng.integers(4)]
    picture = paint(rng, 1.0)
    paler = 0.5 * picture + 0.3 * picture.mean(axis=2, keepdims=True) + 45  # than most objects
    return replace(box((1, 1, 1)), texture=textures.as_texture(paler))


def _board(cube: Mesh, *spans: tuple[float, float]) -> Mesh:
    low, high = np.array(spans, np.float32).T
    return replace(cube, vertices=np.where(cube.vertices < 0, low, high))
