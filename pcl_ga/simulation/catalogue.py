"""The simulated objects. Each follows from the seed and its own number.

They come in threes of one category. The first two are look-alikes: they have nearly the same
colours and proportions, and differ in pattern.
"""

from __future__ import annotations

import colorsys
from dataclasses import dataclass

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.simulation.solids import BOX, ELLIPSOID, LYING_CYLINDER, UPRIGHT_CYLINDER, Solid, Thing

SHAPES = {
    "can": [Solid(UPRIGHT_CYLINDER, (0.029, 0.029, 0.038), (0, 0, 0.038))],
    "fruit": [
        Solid(ELLIPSOID, (0.042, 0.038, 0.036), (0, 0, 0.036)),
        Solid(UPRIGHT_CYLINDER, (0.003, 0.003, 0.008), (0, 0, 0.075)),
    ],
    "carton": [Solid(BOX, (0.029, 0.021, 0.034), (0, 0, 0.034))],
    "bottle": [
        Solid(UPRIGHT_CYLINDER, (0.025, 0.025, 0.035), (0, 0, 0.035)),
        Solid(ELLIPSOID, (0.025, 0.025, 0.028), (0, 0, 0.07)),
        Solid(UPRIGHT_CYLINDER, (0.011, 0.011, 0.014), (0, 0, 0.104)),
    ],
    "camera": [
        Solid(BOX, (0.043, 0.017, 0.026), (0, 0.008, 0.026)),
        Solid(LYING_CYLINDER, (0.019, 0.015, 0.019), (0.008, -0.02, 0.026)),
    ],
    "duck": [
        Solid(ELLIPSOID, (0.045, 0.034, 0.029), (0, 0, 0.029)),
        Solid(ELLIPSOID, (0.022, 0.021, 0.021), (0.024, 0, 0.067)),
        Solid(ELLIPSOID, (0.014, 0.011, 0.005), (0.047, 0, 0.064)),
    ],
    "jar": [
        Solid(UPRIGHT_CYLINDER, (0.036, 0.036, 0.021), (0, 0, 0.021)),
        Solid(UPRIGHT_CYLINDER, (0.029, 0.029, 0.008), (0, 0, 0.05)),
    ],
    "mushroom": [
        Solid(UPRIGHT_CYLINDER, (0.017, 0.017, 0.028), (0, 0, 0.028)),
        Solid(ELLIPSOID, (0.043, 0.043, 0.019), (0, 0, 0.062)),
    ],
}
STRETCH = 0.03  # the most that an object departs from its category's size, along each axis
HUE_DRIFT = 0.02  # of the colour circle, between look-alikes
LONG_WAVE = 0.15  # longer than an object, so that its sides differ
# Multiples of these fill the colour cube evenly (the R3 sequence), so no two colours come close.
EVEN_STEPS = 1.2207440846 ** -np.arange(1.0, 4.0)


@dataclass(frozen=True)
class Pattern:
    """Plane waves through the object; their sum picks one of three colours."""

    palette: Floats
    """A colour per column"""
    waves: Floats
    """A wave vector per row, in radians per metre"""
    phases: Floats

    def __call__(self, points: Floats) -> Floats:
        height = np.sin(self.waves @ points + self.phases).sum(axis=0)
        return self.palette.take((height > -0.6).astype(np.intp) + (height > 0.9), axis=1)


def textured_thing(number: int, seed: int) -> Thing:
    trio, member = divmod(number, 3)
    lap, kind = divmod(trio, len(SHAPES))
    category = list(SHAPES)[kind]
    own = np.random.default_rng([seed, 0, number])
    shared = own if member == 2 else np.random.default_rng([seed, 1, trio])

    hues = (shared.random() + shared.normal(0, 0.12, 3) + own.normal(0, HUE_DRIFT)) % 1
    shades = zip(hues, shared.uniform(0.3, 0.8, 3), shared.uniform(0.55, 0.95, 3), strict=True)
    palette = np.array([colorsys.hsv_to_rgb(*shade) for shade in shades], np.float32).T
    # Look-alikes have patterns of nearly one coarseness.
    wavelength = (0.036, 0.043, 0.028)[member] * own.uniform(0.97, 1.03)
    wavelengths = np.array([wavelength] * 3 + [LONG_WAVE] * 2)
    directions = own.normal(size=(5, 3))
    waves = 2 * np.pi * directions / (wavelengths * np.linalg.norm(directions, axis=1))[:, None]
    phases = own.uniform(0, 2 * np.pi, (5, 1))

    stretch = 1 + own.uniform(-STRETCH, STRETCH, 3)
    solids = tuple(
        Solid(solid.round_axes, tuple(stretch * solid.half_size), tuple(stretch * solid.centre))
        for solid in SHAPES[category]
    )
    pattern = Pattern(palette, waves.astype(np.float32), phases.astype(np.float32))
    return Thing(f"{category}_{3 * lap + member + 1}", category, solids, pattern)


def plain_thing(number: int, seed: int) -> Thing:
    """One of a set of cans that differ in their plain colour alone."""
    start = np.random.default_rng([seed, 2]).random(3)
    hue, saturation, value = (start + number * EVEN_STEPS[[1, 0, 2]]) % 1
    color = colorsys.hsv_to_rgb(hue, 0.35 + 0.55 * saturation, 0.6 + 0.3 * value)
    paint = np.array(color, np.float32)[:, None]
    return Thing(f"can_{number + 1}", "can", tuple(SHAPES["can"]), lambda points: paint)


def table() -> Thing:
    """Its top is z = 0, and its grain runs along x."""
    browns = np.array([[0.66, 0.55, 0.42], [0.69, 0.58, 0.45], [0.72, 0.61, 0.47]], np.float32)
    grain = np.array([[4, 230, 0], [-9, 370, 0], [14, 90, 0]], np.float32)
    top = Solid(BOX, (0.45, 0.36, 0.01), (0, 0, -0.01))
    return Thing("table", "table", (top,), Pattern(browns.T, grain, np.zeros((3, 1), np.float32)))
