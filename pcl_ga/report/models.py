"""An object's mesh from six sides, and the views that it was made of."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.cloud import Cloud, Colors
from pcl_ga.core.mesh import looking_at
from pcl_ga.core.transforms import transform_points
from pcl_ga.io.source import PathLike
from pcl_ga.pose.meshing import SIDES, Reconstruction
from pcl_ga.report.clouds import picture_axes
from pcl_ga.report.poses import draw_axes
from pcl_ga.report.rendering import Rendering
from pcl_ga.simulation.camera import Canvas

SIDE, TILE, LABEL = 300, 90, 18  # pixels of a side's picture, of a view's, and of a line of text
COLUMNS, MAX_VIEWS = 3 * SIDE // TILE, 60
UNSEEN = (255, 0, 255)


def plot_model(
    model: Reconstruction, used: Mapping[int, bool], view: Callable[[int], Cloud], path: PathLike
) -> None:
    """Write a PNG. `used` has each of its views by number, and `view` loads one."""
    numbers = list(used)[:: 1 + (len(used) - 1) // MAX_VIEWS]
    top = 2 * (SIDE + LABEL)
    height = top + (TILE + LABEL) * -(-len(numbers) // COLUMNS)
    sheet, texts = np.full((height, 3 * SIDE, 3), 255, np.uint8), []
    for place, side in enumerate(SIDES):
        y, x = place // 3 * (SIDE + LABEL), place % 3 * SIDE
        sheet[y : y + SIDE, x : x + SIDE] = _from_side(model, place)
        texts.append(
            (x + SIDE / 2, y + SIDE, f"from {side}", "missing" * (side in model.missing_sides))
        )
    for place, number in enumerate(numbers):
        y, x = top + place // COLUMNS * (TILE + LABEL), place % COLUMNS * TILE
        tile = Rendering(view(number), TILE - 6).image()
        sheet[y : y + len(tile), x : x + tile.shape[1]] = tile
        texts.append((x + TILE / 2, y + TILE - 6, str(number), "not used" * (not used[number])))
    caption = (
        f"{sum(used.values())} of {len(used)} views used. Magenta was never seen: "
        f"{1 - model.seen_share:.0%}. Axes: x red, y green, z blue"
    )
    with picture_axes(sheet, caption, path) as axes:
        for column, row, text, fault in texts:
            label, color = (f"{text}: {fault}", "red") if fault else (text, "black")
            axes.text(column, row, label, ha="center", va="top", color=color, size=8)


def _from_side(model: Reconstruction, side: int) -> Colors:
    mesh = model.mesh.with_vertex_colors()
    colors = np.full_like(mesh.vertices, 200) if mesh.colors is None else mesh.colors
    mesh = replace(mesh, colors=np.where(model.is_seen[:, None], colors, UNSEEN))
    direction = np.vstack([np.eye(3), -np.eye(3)])[side]
    pose = looking_at(mesh.centre, direction, 8 * mesh.radius)
    lens = Intrinsics(3.9 * SIDE, 3.9 * SIDE, SIDE / 2, SIDE / 2)
    canvas = Canvas(lens, (SIDE, SIDE), 255)
    canvas.draw(mesh, pose)
    light = np.where(canvas.depth > 0, 0.4 + 0.6 * np.abs(canvas.normals[..., 2]), 1)
    image = (canvas.albedo * light[..., None]).astype(np.uint8)
    ends = transform_points(pose, np.vstack([np.zeros(3), 0.5 * mesh.radius * np.eye(3)]))
    draw_axes(image, np.rint(lens.project(ends)).clip(-1e4, 1e4))
    return image
