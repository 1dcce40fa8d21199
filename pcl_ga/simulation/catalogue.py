"""The objects of `simulate_dataset`. Each follows from the seed and its own number.

They come in threes of one category. The first two are look-alikes: they have nearly the same
colours and proportions, and differ in pattern.
"""

import colorsys
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from pcl_ga.core.mesh import Mesh, merged
from pcl_ga.core.transforms import Vectors
from pcl_ga.simulation import solids
from pcl_ga.simulation.conditions import Triple
from pcl_ga.simulation.solids import moved, stretched, tinted

# Fine enough for the vertices to carry the pattern.
BOX, BALL = partial(solids.box, steps=24), partial(solids.superquadric, rings=40)
CYLINDER = partial(solids.cylinder, steps=24, segments=72)
# Each part's shape, half size and centre.
SHAPES: dict[str, list[tuple[Callable[[Triple], Mesh], Triple, Triple]]] = {
    "can": [(CYLINDER, (0.029, 0.029, 0.038), (0, 0, 0.038))],
    "fruit": [
        (BALL, (0.042, 0.038, 0.036), (0, 0, 0.036)),
        (CYLINDER, (0.003, 0.003, 0.008), (0, 0, 0.075)),
    ],
    "carton": [(BOX, (0.029, 0.021, 0.034), (0, 0, 0.034))],
    "bottle": [
        (CYLINDER, (0.025, 0.025, 0.035), (0, 0, 0.035)),
        (BALL, (0.025, 0.025, 0.028), (0, 0, 0.07)),
        (CYLINDER, (0.011, 0.011, 0.014), (0, 0, 0.104)),
    ],
    "camera": [
        (BOX, (0.043, 0.017, 0.026), (0, 0.008, 0.026)),
        (
            lambda half: moved(CYLINDER(half), turn=(np.pi / 2, 0, 0)),
            (0.019, 0.019, 0.015),
            (0.008, -0.02, 0.026),
        ),
    ],
    "duck": [
        (BALL, (0.045, 0.034, 0.029), (0, 0, 0.029)),
        (BALL, (0.022, 0.021, 0.021), (0.024, 0, 0.067)),
        (BALL, (0.014, 0.011, 0.005), (0.047, 0, 0.064)),
    ],
    "jar": [
        (CYLINDER, (0.036, 0.036, 0.021), (0, 0, 0.021)),
        (CYLINDER, (0.029, 0.029, 0.008), (0, 0, 0.05)),
    ],
    "mushroom": [
        (CYLINDER, (0.017, 0.017, 0.028), (0, 0, 0.028)),
        (BALL, (0.043, 0.043, 0.019), (0, 0, 0.062)),
    ],
}
STRETCH = 0.03  # the most that an object departs from its category's size, along each axis
HUE_DRIFT = 0.02  # of the colour circle, between look-alikes
LONG_WAVE = 0.15  # longer than an object, so that its sides differ
# Multiples of these fill the colour cube evenly (the R3 sequence), so no two colours come close.
EVEN_STEPS = 1.2207440846 ** -np.arange(1.0, 4.0)


@lru_cache(32)
def textured_object(number: int, seed: int = 0) -> Mesh:
    """It stands on z = 0, and is named after its category."""
    trio, member = divmod(number, 3)
    lap, kind = divmod(trio, len(SHAPES))
    category = list(SHAPES)[kind]
    own = np.random.default_rng([seed, 0, number])
    shared = own if member == 2 else np.random.default_rng([seed, 1, trio])

    hues = (shared.random() + shared.normal(0, 0.12, 3) + own.normal(0, HUE_DRIFT)) % 1
    shades = zip(hues, shared.uniform(0.3, 0.8, 3), shared.uniform(0.55, 0.95, 3), strict=True)
    palette = np.array([colorsys.hsv_to_rgb(*shade) for shade in shades])
    # Look-alikes have patterns of nearly one coarseness.
    wavelength = (0.036, 0.043, 0.028)[member] * own.uniform(0.97, 1.03)
    wavelengths = np.array([wavelength] * 3 + [LONG_WAVE] * 2)
    directions = own.normal(size=(5, 3))
    waves = 2 * np.pi * directions / (wavelengths * np.linalg.norm(directions, axis=1))[:, None]
    phases = own.uniform(0, 2 * np.pi, 5)

    mesh = stretched(_shape(category), 1 + own.uniform(-STRETCH, STRETCH, 3))
    mesh = tinted(mesh, _pattern(mesh.vertices @ waves.T + phases, palette))
    return replace(mesh, name=f"{category}_{3 * lap + member + 1}")


def plain_object(number: int, seed: int = 0) -> Mesh:
    """One of a set of cans that differ in their plain colour alone."""
    start = np.random.default_rng([seed, 2]).random(3)
    hue, saturation, value = (start + number * EVEN_STEPS[[1, 0, 2]]) % 1
    color = colorsys.hsv_to_rgb(hue, 0.35 + 0.55 * saturation, 0.6 + 0.3 * value)
    return replace(tinted(_shape("can"), color), name=f"can_{number + 1}")


def table() -> Mesh:
    """Its top is z = 0, and its grain runs along x."""
    browns = np.array([[168, 140, 107], [176, 148, 115], [184, 156, 120]], np.uint8)
    places = np.dstack(np.meshgrid(np.linspace(0, 2.7, 48), np.linspace(0, 1.44, 512)))
    grain = _pattern(places @ [[4, -9, 14], [230, 370, 90]], browns)
    return replace(moved(solids.box((0.45, 0.36, 0.01)), (0, 0, -0.01)), texture=grain)


def _shape(category: str) -> Mesh:
    return merged([moved(shape(half), centre) for shape, half, centre in SHAPES[category]])


def _pattern(phases: Vectors, palette: Vectors) -> Vectors:
    """The sum of plane waves picks one of three colours."""
    height = np.sin(phases).sum(axis=-1)
    return palette[(height > -0.6).astype(np.intp) + (height > 0.9)]
