"""Random surfaces of household things: plain, mottled, patched, striped or printed."""

import colorsys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pcl_ga.core.cloud import Colors, Doubles
from pcl_ga.simulation.conditions import Rng

type Picture = NDArray[Any]
"""(SIDE, SIDE, 3) from 0 to 255"""
Finish = Callable[[Rng, float], Picture]
"""From randomness, and the metres that the picture spans"""

SIDE = 192


def random_color(rng: Rng) -> Doubles:
    """From 0 to 255. A third are white, grey or black, and warm hues are the commonest."""
    hue = rng.normal(0.05, 0.07) % 1 if rng.random() < 0.4 else rng.random()
    if rng.random() < 0.33:
        saturation, value = rng.uniform(0, 0.15), 0.08 + 0.87 * rng.beta(0.7, 0.6)
    else:
        saturation, value = rng.uniform(0.3, 0.95), rng.uniform(0.3, 0.95)
    return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value))


def plain(rng: Rng, span: float) -> Picture:
    return random_color(rng) * (1 + 0.02 * _waves(rng, span / 0.03))


def mottled(rng: Rng, span: float) -> Picture:
    """Like peel, wood or cloth: one colour that drifts into another, with a grain."""
    first = random_color(rng)
    second = first + rng.uniform(0.1, 0.7) * (random_color(rng) - first)
    blend = np.clip(0.5 + 0.4 * _waves(rng, span / rng.uniform(0.02, 0.08)), 0, 1)
    grain = _waves(rng, span / rng.uniform(0.002, 0.008), int(rng.choice([1, 1, 8])))
    return (first + blend * (second - first)) * (1 + rng.uniform(0.01, 0.12) * grain)


def patched(rng: Rng, span: float) -> Picture:
    """Up to six layers of patches, from 2 mm to 8 cm wide."""
    picture = plain(rng, span)
    for _ in range(rng.integers(1, 7)):
        field = _waves(rng, span / (0.002 * 40 ** rng.random()), np.exp(rng.normal(0, 0.6)))
        cover = np.clip((field - rng.uniform(0, 1.4)) * rng.uniform(2, 12), 0, 1)
        picture += rng.uniform(0.4, 1) * cover * (random_color(rng) - picture)
    return picture


def striped(rng: Rng, span: float) -> Picture:
    colors = np.array([random_color(rng) for _ in range(rng.integers(2, 4))])
    widths = rng.uniform(0.3, 1.7, SIDE) * SIDE * rng.uniform(0.006, 0.05) / span
    bands = np.searchsorted(np.cumsum(widths), np.arange(SIDE)) % len(colors)
    return np.broadcast_to(np.expand_dims(colors[bands], int(rng.random() < 0.7)), (SIDE, SIDE, 3))


def printed(rng: Rng, span: float) -> Picture:
    """Packaging: panels, logos, photographs and lines of text, in a few inks."""
    inks = [tuple(random_color(rng).astype(int)) for _ in range(rng.integers(2, 5))]
    image = Image.new("RGB", (SIDE, SIDE), inks[0])
    inks += [(235, 235, 230), (30, 30, 30)]
    pen = ImageDraw.Draw(image)
    for size in np.sort(rng.uniform(0.06, 0.4, rng.integers(8, 36)))[::-1]:
        width, height = (SIDE * size * rng.uniform(0.4, 1.3, 2)).astype(int)
        left, top = (rng.uniform(-0.1, 0.95, 2) * SIDE).astype(int)
        ink, kind = inks[rng.integers(len(inks))], rng.random()
        if kind < 0.06:
            pen.rectangle((0, top, SIDE, top + height // 2), ink)
        elif kind < 0.5:
            (pen.rectangle if kind < 0.33 else pen.ellipse)(
                (left, top, left + width, top + height), ink
            )
        elif kind < 0.6:
            photo = rng.normal(random_color(rng), 25, (7, 7, 3)) * rng.uniform(0.5, 1.3, (7, 7, 1))
            image.paste(Image.fromarray(as_texture(photo)).resize((width, height)), (left, top))
        else:
            letter = max(1, round(SIDE * 0.002 * 6 ** rng.random() / span))
            strokes = rng.random((2 * height // (3 * letter) + 3, 2 * width // letter + 1)) < 0.55
            strokes[2::3] = False
            image.paste(ink, (left, top), Image.fromarray(strokes).resize((width, height)))
    return np.asarray(image)


def as_texture(picture: Picture) -> Colors:
    return picture.clip(0, 255).astype(np.uint8)


def _waves(rng: Rng, count: float, stretch: float = 1) -> Picture:
    """Smooth noise of deviation about 1, with `count` swells across."""
    shape = np.clip([count / stretch, count], 2, SIDE).astype(int)
    knots = Image.fromarray(rng.standard_normal(tuple(shape), np.float32))
    return np.asarray(knots.resize((SIDE, SIDE), Image.Resampling.BICUBIC))[..., None]
