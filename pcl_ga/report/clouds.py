"""Pictures of clouds: keypoints, segments, and models laid over a scene."""

import colorsys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import ndimage

from pcl_ga.core.cloud import Cloud, Colors, Doubles
from pcl_ga.errors import InputError
from pcl_ga.io.source import PathLike
from pcl_ga.report.labels import tag_boxes
from pcl_ga.report.rendering import EMPTY, Rendering
from pcl_ga.report.style import INK, save_png, shortened, styled_figure

OBJECT_SIZE, SCENE_SIZE, DPI = 720, 1280, 144
CAPTION_HEIGHT = 44  # pixels
MAX_DOTS = 6000  # an overlay of more would hide the scene
TINT = 0.5


def plot_keypoints(cloud: Cloud, keypoints: ArrayLike, path: PathLike) -> None:
    """Write a PNG of the cloud with its (K, 3) keypoints marked."""
    places = _points(keypoints, "keypoints")
    rendering = Rendering(cloud, OBJECT_SIZE)
    caption = f"{title_of(cloud)}: {len(places):,} keypoints"
    with picture_axes(rendering.image(), caption, path) as axes:
        area = min(36, 8000 / max(len(places), 1))
        columns, rows = rendering.pixels_of(places).T
        axes.scatter(columns, rows, area, "white", edgecolors=INK, lw=area / 36)


def plot_scene(cloud: Cloud, labels: ArrayLike, path: PathLike) -> None:
    """Write a PNG of the cloud with each segment tinted.

    `labels` holds an integer for each of the cloud's points; 0 is no segment.
    """
    given = np.asarray(labels)
    if given.shape != (len(cloud),) or given.dtype.kind not in "iu":
        raise InputError(
            f"{cloud.name} needs {len(cloud):,} integer labels, one a point, "
            f"not {given.dtype} of shape {given.shape}"
        )
    values, segments = np.unique(given, return_inverse=True)
    tints = distinct_colors(len(values))
    rendering = Rendering(cloud, SCENE_SIZE)
    shown = np.where(rendering.shown == EMPTY, EMPTY, segments[rendering.shown])

    image = rendering.image()
    tinted = (shown != EMPTY) & (values[shown] != 0)
    outline = ndimage.maximum_filter(shown, 3) != ndimage.minimum_filter(
        np.where(shown == EMPTY, len(values), shown), 3
    )
    strength = np.where(outline[tinted], 1, TINT)[:, None]
    image[tinted] = (1 - strength) * image[tinted] + strength * 255 * tints[shown[tinted]]

    caption = f"{title_of(cloud)}: {np.count_nonzero(values):,} segments"
    with picture_axes(image, caption, path):
        pass


def plot_overlay(scene: Cloud, overlays: Mapping[str, Cloud | ArrayLike], path: PathLike) -> None:
    """Write a PNG of the scene with named sets of points, in the scene's frame, laid over it."""
    rendering = Rendering(scene, SCENE_SIZE)
    paled = (0.7 * rendering.image() + 0.3 * 255).round().astype(np.uint8)
    with picture_axes(paled, title_of(scene), path) as axes:
        tags, tints = [], distinct_colors(len(overlays))
        for (name, overlay), tint in zip(overlays.items(), tints, strict=True):
            points = _points(overlay, f"the overlay {name!r}")
            pixels = rendering.pixels_of(np.random.default_rng(0).permutation(points)[:MAX_DOTS])
            pixels = pixels[((pixels >= 0) & (pixels < paled.shape[1::-1])).all(axis=1)]
            if len(pixels):
                # Dots cover about a third of the overlay's box, whatever its size and density.
                area = np.ptp(pixels, axis=0).prod() / len(pixels) / 3 * (72 / DPI) ** 2
                columns, rows = pixels.T
                axes.scatter(columns, rows, np.clip(area, 1, 12), color=0.85 * tint, lw=0)
                tags.append(((*pixels.min(axis=0), *pixels.max(axis=0)), name, tint))
        tag_boxes(axes, tags)


@contextmanager
def picture_axes(image: Colors, caption: str, path: PathLike) -> Iterator[Axes]:
    """Axes in the image's pixels, to draw on before it is saved."""
    rows, columns = image.shape[:2]
    width, height = max(columns, OBJECT_SIZE), rows + CAPTION_HEIGHT
    with styled_figure(width / DPI, height / DPI) as figure:
        left = (width - columns) // 2
        figure.figimage(image, left, CAPTION_HEIGHT, zorder=-1)
        figure.text(0.5, CAPTION_HEIGHT / height / 2, caption, ha="center", va="center")
        axes = figure.add_axes(
            (left / width, CAPTION_HEIGHT / height, columns / width, rows / height)
        )
        axes.set(xlim=(0, columns), ylim=(rows, 0))
        axes.set_axis_off()
        yield axes
        save_png(figure, path, DPI)


def title_of(cloud: Cloud) -> str:
    return shortened(Path(cloud.name).name, 40)


def distinct_colors(count: int) -> Doubles:
    """Hues a golden angle apart, so that labels near in number are far in colour."""
    hues = (0.58 + 0.381966 * np.arange(count)) % 1
    return np.array([colorsys.hsv_to_rgb(hue, 0.8, 0.95) for hue in hues]).reshape(-1, 3)


def _points(points: Cloud | ArrayLike, what: str) -> Doubles:
    array = np.asarray(points.points if isinstance(points, Cloud) else points, np.float64)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"{what} must be an (N, 3) array, not {array.shape}")
    return array
