"""An endless supply of household things. Each follows from the seed and its own number."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pcl_ga.core.mesh import Mesh, merged
from pcl_ga.core.transforms import norms
from pcl_ga.simulation.conditions import Rng
from pcl_ga.simulation.solids import box, cylinder, lathe, moved, stretched, superquadric, tube
from pcl_ga.simulation.textures import Finish, as_texture, mottled, patched, plain, printed, striped

PACKAGING = (printed, printed, printed, printed, patched, plain)
CROCKERY = (plain, plain, plain, mottled, striped, patched, printed)
PEEL = (mottled, mottled, plain)
ANY_FINISH = (plain, plain, mottled, patched, patched, striped, printed)
WALL = 0.003  # metres, of cups and bowls


def random_object(number: int, seed: int = 0) -> Mesh:
    """Object `number` of the series that `seed` picks. The kinds come in turn.

    It stands on z = 0, and is named after its kind and number.

    >>> random_object(3).name
    'mug_4'
    """
    rng = np.random.default_rng([seed, 5, number])
    kind = KINDS[number % len(KINDS)]
    mesh = merged(kind(rng), f"{kind.__name__.strip('_')}_{number + 1}")
    return moved(mesh, -np.array([*mesh.centre[:2], mesh.bounds[0, 2]]))


def _painted(rng: Rng, finishes: tuple[Finish, ...], *parts: Mesh) -> list[Mesh]:
    """All in one of the finishes."""
    span = np.sqrt(norms(parts[0].face_areas).sum())
    texture = as_texture(finishes[rng.integers(len(finishes))](rng, span))
    return [replace(part, texture=texture) for part in parts]


def _between(rng: Rng, low: float, high: float) -> float:
    """Each doubling is as likely as the next."""
    return low * (high / low) ** rng.random()


def _carton(rng: Rng) -> list[Mesh]:
    half = [_between(rng, 0.025, 0.08), _between(rng, 0.012, 0.04), _between(rng, 0.03, 0.11)]
    return _painted(rng, PACKAGING, box(half))


def _can(rng: Rng) -> list[Mesh]:
    radius, half = _between(rng, 0.024, 0.055), _between(rng, 0.017, 0.085)
    squareness, width = (rng.uniform(0.3, 0.6), 0.65) if rng.random() < 0.25 else (1, 1)
    label = lathe([(radius, -half), (radius, half)], squareness)
    rim = np.array([(radius, half), (radius, half + 0.002), (radius - 0.003, half), (0, half)])
    ends = [lathe(profile, squareness) for profile in (rim, rim[::-1] * [1, -1])]
    parts = _painted(rng, PACKAGING, label) + _painted(rng, (plain,), *ends)
    return [stretched(part, (1, width, 1)) for part in parts]


def _bottle(rng: Rng) -> list[Mesh]:
    radius, height = _between(rng, 0.022, 0.05), _between(rng, 0.07, 0.23)
    neck, shoulder = radius * rng.uniform(0.25, 0.8), rng.uniform(0.5, 0.85)
    along = np.linspace(0, 1, 24)
    narrowing = (1 - np.cos(np.pi * np.clip((along - shoulder) / (1 - shoulder), 0, 1))) / 2
    waist = 1 + rng.uniform(0, 0.1) * np.sin(rng.uniform(3, 10) * along + rng.uniform(0, 6))
    radii = radius * waist * (1 - narrowing) + neck * narrowing
    profile = np.column_stack([[0, *radii], [0, *(height * along)]])
    squareness, width = (rng.uniform(0.4, 1), rng.uniform(0.5, 1)) if rng.random() < 0.5 else (1, 1)
    body, label = (
        stretched(lathe(part, squareness), (1, width, 1))
        for part in (profile, profile[3 : int(24 * shoulder)] * [1.015, 1])
    )
    cap = moved(cylinder((1.1 * neck, 1.1 * neck, rng.uniform(0.006, 0.016))), (0, 0, height))
    return [
        *_painted(rng, (plain,), body),
        *_painted(rng, PACKAGING, label),
        *_painted(rng, (plain,), cap),
    ]


def _vessel(foot: float, mouth: float, height: float, belly: float) -> Mesh:
    along = np.linspace(0, 1, 12) ** 2
    outside = np.column_stack([foot + (mouth - foot) * along**belly, height * along])
    inside = outside[::-1] * [1, 1 - WALL / height] + [-WALL, WALL]
    return lathe([(0, 0), *outside, *inside, (0, WALL)])


def _mug(rng: Rng) -> list[Mesh]:
    radius, height = rng.uniform(0.028, 0.05), rng.uniform(0.06, 0.125)
    foot = radius * rng.uniform(0.65, 1)
    parts = [_vessel(foot, radius, height, rng.uniform(0.5, 1))]
    if rng.random() < 0.7:
        turns = np.linspace(-np.pi / 2, np.pi / 2, 14)
        heights = 0.52 + rng.uniform(0.22, 0.33) * np.sin(turns)
        reach = foot + (radius - foot) * heights + rng.uniform(0.022, 0.035) * np.cos(turns)
        parts.append(tube(np.column_stack([reach, height * heights]), 0.004, 1.7))
    return _painted(rng, CROCKERY, *parts)


def _bowl(rng: Rng) -> list[Mesh]:
    radius = rng.uniform(0.05, 0.11)
    shape = radius * rng.uniform(0.3, 0.65), radius, _between(rng, 0.018, 0.08)
    return _painted(rng, CROCKERY, _vessel(*shape, rng.uniform(0.4, 0.8)))


def _fruit(rng: Rng) -> list[Mesh]:
    half = _between(rng, 0.022, 0.05) * np.exp(rng.normal(0, [0.04, 0.04, 0.17]))
    ball = superquadric((1, 1, 1), (rng.uniform(0.7, 1.15), 1))
    x, y, z = ball.vertices.T
    lobes = rng.choice([0, 0.06]) * np.cos(rng.integers(3, 6) * np.arctan2(y, x))
    girth = (1 + rng.normal(0, 0.15) * z) * (1 + lobes)
    dimple = 1 - rng.uniform(-0.1, 0.3) * np.exp(-8 * (x * x + y * y))
    vertices = np.column_stack([x * girth, y * girth, z * dimple]) * half
    return _painted(rng, PEEL, replace(ball, vertices=vertices))


def _ball(rng: Rng) -> list[Mesh]:
    return _painted(rng, ANY_FINISH, superquadric([_between(rng, 0.02, 0.07)] * 3))


def _stick(rng: Rng) -> list[Mesh]:
    """Bananas, carrots, pens and markers."""
    along, length = np.linspace(-1, 1, 24), _between(rng, 0.05, 0.11)
    path = length * np.column_stack([along, rng.choice([0, rng.uniform(0.1, 0.5)]) * along**2])
    radii = _between(rng, 0.006, 0.02) * (1.02 - np.abs(along) ** _between(rng, 2, 30)) ** 0.5
    radii *= 1 + rng.uniform(0, 0.3) * along
    return _painted(rng, ANY_FINISH, moved(tube(path, radii), turn=(np.pi / 2, 0, 0)))


def _tool(rng: Rng) -> list[Mesh]:
    """A handle, a shaft or blade, and perhaps a head; or two such, crossed like pliers."""
    grip, reach = _between(rng, 0.007, 0.018), rng.uniform(0.03, 0.06)
    handle = superquadric((grip, grip * rng.uniform(0.6, 1), reach), (0.4, rng.uniform(0.5, 1)), 12)
    length = rng.uniform(0.025, 0.06)
    shaft = superquadric((_between(rng, 0.003, 0.016), 0.0025, length), (0.5, 0.5), 10)
    working = [moved(shaft, (0, 0, 0.9 * length))]
    if rng.random() < 0.6:
        half = _between(rng, 0.012, 0.05), _between(rng, 0.003, 0.016), _between(rng, 0.01, 0.035)
        head = superquadric(half, rng.uniform(0.2, 1, 2), 12)
        working.append(moved(head, (rng.normal(0, 0.3) * half[0], 0, 1.8 * length)))
    parts = _painted(rng, (plain, striped, mottled), moved(handle, (0, 0, -0.9 * reach)))
    parts += _painted(rng, (plain,), *working)
    if len(working) == 1 and rng.random() < 0.5:
        parts += [moved(part, turn=(0, rng.uniform(0.45, 0.5), 0)) for part in parts]
    return [moved(part, turn=(np.pi / 2, 0, 0)) for part in parts]


def _slab(rng: Rng) -> list[Mesh]:
    """Books, phones, sponges and calculators."""
    half = [_between(rng, 0.03, 0.11), _between(rng, 0.022, 0.075), _between(rng, 0.004, 0.018)]
    face = moved(box((0.85 * half[0], 0.85 * half[1], 0.001)), (0, 0, half[2]))
    body = superquadric(half, (0.15, rng.uniform(0.1, 0.4)), 24)
    return _painted(rng, (plain, mottled), body) + _painted(rng, ANY_FINISH, face)


def _gadget(rng: Rng) -> list[Mesh]:
    """Blocks and barrels at right angles, like a drill, a camera or a toy brick."""
    half = np.array([_between(rng, 0.014, 0.06) for _ in range(3)])
    parts = [superquadric(half, rng.uniform(0.1, 0.5, 2), 16)]
    for _ in range(rng.integers(1, 4)):
        size = [_between(rng, 0.008, 0.025)] * 2 + [_between(rng, 0.012, 0.05)]
        axis, place = rng.integers(3), half * rng.uniform(-0.7, 0.7, 3)
        place[axis] = half[axis] * rng.choice([-1, 1])
        part = cylinder(size, segments=24) if rng.random() < 0.5 else box(size)
        parts.append(moved(part, place, np.pi / 2 * np.eye(3)[[1, 0, 2][axis]]))
    return _painted(rng, ANY_FINISH, *parts[::2]) + _painted(rng, (plain,), *parts[1::2])


def _toy(rng: Rng) -> list[Mesh]:
    """One to three superquadrics, tapered and bent."""
    parts: list[Mesh] = []
    for count in range(rng.integers(1, 4)):
        half = np.array([_between(rng, 0.02, 0.08) for _ in range(3)]) * 0.75**count
        part = superquadric(half, rng.uniform(0.2, 1.4, 2), 16)
        x, y, z = part.vertices.T
        taper, bend = 1 + rng.uniform(-0.4, 0.4) * z / half[2], rng.normal(0, 0.25) / half[2]
        part = replace(part, vertices=np.column_stack([x * taper + bend * z * z, y * taper, z]))
        if parts:
            part = moved(part, 0.9 * rng.choice(parts[0].vertices), rng.normal(size=3))
        parts += _painted(rng, ANY_FINISH, part)
    return parts


KINDS: tuple[Callable[[Rng], list[Mesh]], ...] = (
    _carton, _can, _toy, _mug, _fruit, _bottle, _tool, _gadget,
    _bowl, _carton, _slab, _toy, _stick, _ball, _gadget,
)  # fmt: skip
