"""A frame with the outlines, axes and names of what was found in it, and why."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from pcl_ga.core.cloud import Colors, Indices, Mask
from pcl_ga.core.transforms import Vectors, transform_points
from pcl_ga.detection.explanation import Place
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.results import Detection
from pcl_ga.io.source import PathLike
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import diameter_of

AXIS_COLORS = ((255, 42, 42), (25, 210, 25), (42, 106, 255))  # x, y and z
UNKNOWN_COLOR = (200, 200, 200)
STATE_COLORS = np.array(
    [[255] * 3, [90, 190, 90], [250, 200, 60], [220, 50, 50], [90, 130, 230], [170] * 3, [230] * 3],
    np.uint8,
)
LEGEND = (
    "Depth: green agrees, yellow is off, red is seen through, blue is hidden, grey has no reading"
)
TILE, ROW = 96, 124  # pixels of each small picture, and of a place's row
MAX_PLACES = 40

Box = tuple[int, int, int, int]


def plot_poses(
    frame: Frame, detections: Sequence[Detection], path: PathLike, places: Sequence[Place] = ()
) -> None:
    """Write a PNG. Under the frame, each place shows its candidates beside it."""
    from pcl_ga.report.clouds import SCENE_SIZE, distinct_colors, picture_axes, title_of
    from pcl_ga.report.labels import tag_boxes
    from pcl_ga.report.style import shortened

    tints = distinct_colors(len(detections))
    image, boxes = outlined(frame, detections, 255 * tints, SCENE_SIZE)
    names = {one.object for one in detections if one.object}
    is_pile = len(names) == 1 and sum(one.found for one in detections) > 1
    tags = [
        (box, f"{one.pick_order}" if is_pile and one.pick_order else _name_of(one), tint)
        for one, box, tint in zip(detections, boxes, tints, strict=True)
        if box and one.object
    ]
    unknown = sum(one.object is None and one.answer is not None for one in detections)
    caption = f"{title_of(frame.cloud)}: {len(tags) or 'nothing'} named"
    caption += f", {unknown} unknown in grey" if unknown else ""
    caption += f". Numbers give the order to pick {_name_of(detections[0])}" if is_pile else ""
    caption += f". {LEGEND}" if places else ""
    top, places = len(image) + 8, places[:MAX_PLACES]
    if places:
        sheet = np.full((top + ROW * len(places), max(image.shape[1], 8 * TILE), 3), 255, np.uint8)
        sheet[: len(image), : image.shape[1]] = image
        for row, place in enumerate(places):
            strip = _strip(frame, place)
            sheet[top + ROW * row :][:TILE, : strip.shape[1]] = strip
        image = sheet
    with picture_axes(image, caption, path) as axes:
        tag_boxes(axes, tags)
        for row, place in enumerate(places):
            texts = ["{},{}".format(*place.pixel)] + [
                f"{shortened(one.object, 24)} {one.chance:.0%}\n{one.dropped_by or 'accepted'}"
                for one in place.candidates
            ]
            for column, text in enumerate(texts):
                left = TILE * max(2.25 * column - 1, 0)
                axes.text(
                    left, top + ROW * row + TILE, text, va="top", fontsize=7, parse_math=False
                )


def outlined(
    frame: Frame, detections: Sequence[Detection], tints: NDArray[Any], size: int
) -> tuple[Colors, list[Box | None]]:
    """The frame, `size` pixels along its longer side, and the box of each detection in it."""
    scale = size / max(frame.camera.shape)
    image, boxes = _resized(_picture(frame), scale, cv2.INTER_LINEAR), list[Box | None]()
    for one, tint in zip(detections, tints.tolist(), strict=True):
        is_shown = one.object is not None or one.answer is not None
        mask = _resized(_mask(frame, one).view(np.uint8) * 255, scale, cv2.INTER_LINEAR) > 127
        contours, _ = cv2.findContours(
            mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        if is_shown:
            color, width = (tint, 2) if one.object else (UNKNOWN_COLOR, 1)
            # Without the pixels' steps, in sixteenths of a pixel.
            lines = [gaussian_filter1d(16 * line, 2.5 * scale, 0, mode="wrap") for line in contours]
            cv2.polylines(image, lines, True, color, width, cv2.LINE_AA, shift=4)
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        boxes.append((left, top, left + width, top + height) if is_shown and width else None)
        if one.found and one.model is not None and one.transform is not None:
            # From its middle: a frame's origin may lie far from its surface.
            arms = 0.35 * diameter_of(one.model.points) * np.vstack([np.zeros(3), np.eye(3)])
            ends = _pixels(frame, transform_points(one.transform, one.model.centroid + arms))
            draw_axes(image, (scale * (ends + 0.5)).clip(-size, 2 * size))
    return image, boxes


def draw_axes(image: Colors, ends: Vectors) -> None:
    """From the pixels of a frame's origin, and of the tips of its x, y and z."""
    origin, *tips = ends.astype(int).tolist()
    for tip, color in zip(tips, AXIS_COLORS, strict=True):
        cv2.line(image, origin, tip, color, 2, cv2.LINE_AA)


def _name_of(one: Detection) -> str:
    return str(one.object).rpartition("/")[2] + "?" * (not one.found)


def _pixels(frame: Frame, points: Vectors) -> Vectors:
    return frame.camera.intrinsics.project(transform_points(frame.from_cloud, points))


def _mask(frame: Frame, one: Detection) -> Mask:
    if frame.camera is frame.cloud.camera and (mask := one.mask) is not None:
        return np.ascontiguousarray(mask)
    marks = np.zeros(frame.camera.shape, np.uint8)
    points = np.empty((0, 3)) if one.cloud is None else one.cloud.points
    if one.cloud is None and one.model is not None and one.transform is not None:
        points = transform_points(one.transform, one.model.points)
    columns, rows = (
        (_pixels(frame, points) + 0.5).clip(0, np.array(marks.shape[::-1]) - 1).astype(int).T
    )
    marks[rows, columns] = 1
    return cv2.morphologyEx(marks, cv2.MORPH_CLOSE, np.ones((5, 5))).view(bool)


def _picture(frame: Frame) -> Colors:
    """A cloud without colour is shaded grey, on white."""
    if (picture := frame.picture) is None:
        shades = (150 + frame.image().pixels[..., 3:6] @ [-45, -65, -45]).astype(np.uint8)
        shades = shades[..., None].repeat(3, axis=2)
        picture = cv2.resize(shades, frame.camera.shape[::-1]).astype(np.uint8)
    elif frame.cloud.picture is not None:
        return picture
    return np.where(frame.depth[..., None] > 0, picture, np.uint8(255))


def _resized(image: NDArray[Any], scale: float, method: int = cv2.INTER_NEAREST) -> Colors:
    size = [max(round(scale * side), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=method if scale > 1 else cv2.INTER_AREA)


def _strip(frame: Frame, place: Place) -> Colors:
    """The place, and for each candidate its drawing and what the depth says of that."""
    tiles = [_tile(_crop(frame, place.pixels))]
    for one in place.candidates:
        tiles.append(np.full((TILE, TILE // 4, 3), 255, np.uint8))
        if isinstance(one.hypothesis, PoseHypothesis) and (seen := one.hypothesis.comparison):
            shades = seen.drawing.albedo * (0.5 + 0.5 * np.abs(seen.drawing.normals[..., 2:]))
            drawing = np.where(seen.states[..., None] > 0, shades, 235).astype(np.uint8)
            tiles += [_tile(drawing), _tile(STATE_COLORS[seen.states])]
        else:
            tiles += [_tile(_crop(frame, one.hypothesis.pixels)), np.full_like(tiles[0], 255)]
    return np.hstack(tiles)


def _crop(frame: Frame, pixels: Indices) -> Colors:
    rows, columns = np.divmod(pixels, frame.camera.shape[1])
    return _picture(frame)[
        max(rows.min() - 8, 0) : rows.max() + 9, max(columns.min() - 8, 0) : columns.max() + 9
    ]


def _tile(image: Colors) -> Colors:
    tile = np.full((TILE, TILE, 3), 255, np.uint8)
    small = _resized(image, TILE / max(image.shape[:2]))
    tile[: small.shape[0], : small.shape[1]] = small
    return tile
