"""Plain parts, as a workshop makes them: for simulated piles."""

import mapbox_earcut
import numpy as np

from pcl_ga import Mesh
from pcl_ga.core.mesh import merged
from pcl_ga.simulation.solids import lathe, moved


def circle(x: float, y: float, radius: float, corners: int = 20) -> np.ndarray:
    turns = np.arange(corners) * 2 * np.pi / corners
    return np.column_stack([x + radius * np.cos(turns), y + radius * np.sin(turns)])


def extruded(outline, height: float, *holes: np.ndarray) -> Mesh:
    """From millimetres. The outline and the holes run anticlockwise."""
    rings = [np.array(outline, float), *(hole[::-1] for hole in holes)]
    flat, ends = np.vstack(rings), np.cumsum([len(ring) for ring in rings], dtype=np.uint32)
    top = mapbox_earcut.triangulate_float64(flat, ends).reshape(-1, 3).astype(int)
    here, count = np.arange(len(flat)), len(flat)
    after = np.concatenate([np.roll(ring, -1) for ring in np.split(here, ends[:-1])])
    sides = [[here, after, after + count], [here, after + count, here + count]]
    faces = np.vstack([top[:, ::-1], top + count, *map(np.transpose, sides)])
    vertices = np.vstack([np.insert(flat, 2, z, axis=1) for z in (0, height)]) / 1000
    return Mesh(vertices.astype(np.float32), faces.astype(np.int32))


def _part(name: str, *pieces: Mesh) -> Mesh:
    whole = merged([Mesh(one.vertices, one.faces) for one in pieces], name)
    return Mesh(whole.vertices, whole.faces, name=name)


def _turned(profile) -> Mesh:
    return lathe(np.array(profile) / 1000, segments=28)


def held_out_parts() -> list[Mesh]:
    """Nothing is fitted or tuned on these."""
    lever = [(0, -14), (30, -14), (85, -6), (85, 8), (34, 10), (28, 38), (12, 38), (0, 12)]
    clamp = [(0, 0), (60, 0), (60, 22), (54, 22), (54, 6), (6, 6), (6, 38), (0, 38)]
    nozzle = [(6, 0), (24, 0), (24, 7), (13, 7), (13, 30), (9, 52), (6, 52), (6, 0)]
    return [
        _part("lever", extruded(lever, 9, circle(15, 0, 7), circle(72, 1, 3.5))),
        _part("clamp", extruded(clamp, 28)),
        _part("nozzle", _turned(nozzle)),
    ]


def random_part(number: int) -> Mesh:
    """For fitting: a plate, an angle, a turned part, or a plate with a boss."""
    rng, name = np.random.default_rng([number, 5]), f"part {number}"
    size, wall = rng.uniform(25, 55), rng.uniform(3, 9)
    corners = rng.integers(4, 10)
    plate = circle(0, 0, size, corners) * rng.uniform(0.55, 1, (corners, 1)) * (1, 0.75)
    plate = extruded(plate, wall, circle(*rng.uniform(-0.08, 0.08, 2) * size, 0.14 * size))
    if number % 4 == 0:
        return _part(name, plate)
    if number % 4 == 1:
        long, short = 1.4 * size, rng.uniform(0.5, 1) * size
        angle = [(0, 0), (long, 0), (long, wall), (wall, wall), (wall, short), (0, short)]
        return _part(name, extruded(angle, rng.uniform(0.6, 1.3) * size))
    (low, high), (step, top) = rng.uniform(0.3, 0.8, 2) * size, rng.uniform(0.2, 0.7, 2) * size
    if number % 4 == 2:
        steps = [(low, 0), (low, step), (high, step), (high, step + top)]
        return _part(name, _turned([(4, 0), *steps, (4, step + top), (4, 0)]))
    boss = _turned([(0, 0), (size / 6, 0), (size / 6, top), (0, top)])
    return _part(name, plate, moved(boss, (size / 3000, 0, wall / 1000)))
