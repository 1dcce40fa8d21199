"""A scene in its own colours, with the outlines, axes and names of what was found in it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import transform_points
from pcl_ga.io.source import PathLike
from pcl_ga.pose.location import Location
from pcl_ga.pose.model import ObjectModel
from pcl_ga.report.clouds import SCENE_SIZE, distinct_colors, picture_axes, title_of
from pcl_ga.report.labels import tag_boxes
from pcl_ga.report.rendering import Rendering
from pcl_ga.report.silhouettes import outline

AXIS_COLORS = ("#ff2a2a", "#19d219", "#2a6aff")  # x, y and z
UNKNOWN_COLOR = (200, 200, 200)


class Drawn(NamedTuple):
    name: str | None
    """None for an unknown piece"""
    cloud: Cloud | None = None
    """What is outlined if there is no pose"""
    model: ObjectModel | None = None
    location: Location | None = None


def plot_poses(scene: Cloud, things: Sequence[Drawn], path: PathLike) -> None:
    """Write a PNG. Only a pose that was found is drawn; unknown pieces get a thin grey line."""
    rendering = Rendering(scene, SCENE_SIZE)
    image, tags, posed = rendering.image(), [], []
    unknown = sum(thing.name is None for thing in things)
    for thing, tint in zip(things, distinct_colors(len(things)), strict=True):
        shape = thing.cloud
        if thing.model and thing.location and thing.location.found:
            shape = thing.model.transformed(thing.location.transform)
            posed.append((thing.model, thing.location))
        if shape is None:
            continue
        rim = outline(
            rendering.pixels_of(shape.points), image.shape, 1 if thing.name is None else 3
        )
        image[rim] = UNKNOWN_COLOR if thing.name is None else 255 * tint
        if thing.name is not None and rim.any():
            rows, columns = np.nonzero(rim)
            tags.append(((columns.min(), rows.min(), columns.max(), rows.max()), thing.name, tint))
    caption = f"{title_of(scene)}: {len(tags) or 'nothing'} found"
    with picture_axes(image, caption + f", {unknown} unknown" * bool(unknown), path) as axes:
        for model, location in posed:
            _draw_axes(axes, rendering, model, location)
        tag_boxes(axes, tags)


def _draw_axes(axes: Axes, rendering: Rendering, model: ObjectModel, location: Location) -> None:
    """The object's axes, from its middle: a frame's origin may lie far from its surface."""
    ends = model.centre + 0.35 * model.diameter * np.vstack([np.zeros(3), np.eye(3)])
    origin, *tips = rendering.pixels_of(transform_points(location.transform, ends))
    for tip, color in zip(tips, AXIS_COLORS, strict=True):
        axes.plot(*np.column_stack([origin, tip]), color=color, lw=1.4, solid_capstyle="round")
