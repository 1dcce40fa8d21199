"""A GIF of tracked objects, with their outlines, axes and ids."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Vectors, transform_points
from pcl_ga.detection.tracks import Tracked
from pcl_ga.io.atomic import written_whole
from pcl_ga.io.source import PathLike
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.surfels import COLOR
from pcl_ga.report.silhouettes import outline

WIDTH, MAX_FRAMES, MILLISECONDS = 640, 400, 50
FINE = 0.03  # metres; an image for objects this small has all the pixels of a frame


class Animation:
    """A long recording keeps every second frame, then every fourth, so its memory is bounded."""

    def __init__(self) -> None:
        self._pictures: list[Image.Image] = []
        self._offered, self._stride = 0, 1

    def add(self, frame: Cloud, objects: Sequence[tuple[Tracked, ObjectModel]]) -> None:
        self._offered += 1
        if (self._offered - 1) % self._stride:
            return
        picture = _drawn(DepthImage.of(frame, FINE), objects)
        size = self._pictures[0].size if self._pictures else picture.size
        self._pictures.append(picture.resize(size).quantize(method=Image.Quantize.FASTOCTREE))
        if len(self._pictures) == MAX_FRAMES:
            self._pictures, self._stride = self._pictures[::2], 2 * self._stride

    def save(self, path: PathLike) -> None:
        if self._pictures:
            first, *others = self._pictures
            with written_whole(Path(path)) as temporary:
                first.save(
                    temporary,
                    "GIF",
                    save_all=True,
                    append_images=others,
                    duration=MILLISECONDS,
                    loop=0,
                )


def _drawn(image: DepthImage, objects: Sequence[tuple[Tracked, ObjectModel]]) -> Image.Image:
    height, width = image.camera.shape
    colors, scale = image.pixels[COLOR], WIDTH / max(width, height)
    if image.cloud.colors is None:
        colors = np.abs(image.pixels[..., [5, 5, 5]]) * 230
    size = round(scale * width), round(scale * height)
    picture = Image.fromarray(colors.astype(np.uint8)).resize(size)
    pen, (fx, fy, cx, cy), tags = ImageDraw.Draw(picture), image.lens, list[Vectors]()

    def pixels_of(seen: Tracked, points: Vectors) -> Vectors:
        places = transform_points(image.from_cloud @ seen.transform, points)
        return scale * (places[:, :2] / places[:, 2:].clip(0.01) * (fx, fy) + (cx + 0.5, cy + 0.5))

    for seen, model in objects:
        tint = tuple(round(255 * c) for c in colorsys.hsv_to_rgb(0.382 * seen.id % 1, 0.7, 1))
        places = pixels_of(seen, model.points)
        picture.paste(tint, mask=Image.fromarray(outline(places, size[::-1], 2)))
        ends = model.centre + 0.3 * model.diameter * np.vstack([np.zeros(3), np.eye(3)])
        origin, *tips = pixels_of(seen, ends).clip(-WIDTH, 2 * WIDTH).tolist()
        for tip, color in zip(tips, ("red", "lime", "dodgerblue"), strict=True):
            pen.line([*origin, *tip], color, 2)
        text = f"{seen.id} {seen.object[:24]}".encode("ascii", "replace").decode()
        extent = np.array([pen.textlength(text) + 4, 13])
        corner = np.clip(places.min(axis=0) - (0, 16), 0, np.subtract(size, extent).clip(0))
        while any((corner < tag[2:]).all() and (corner + extent > tag[:2]).all() for tag in tags):
            corner[1] += 14
        tags.append(np.concatenate([corner, corner + extent]))
        pen.rectangle(tags[-1].tolist(), tint)
        pen.text((corner[0] + 2, corner[1]), text, "black")
    return picture
