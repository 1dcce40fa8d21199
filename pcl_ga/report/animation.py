"""A GIF of tracked objects, with their outlines, axes and ids."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from pcl_ga.core.cloud import Cloud
from pcl_ga.detection.results import Detection
from pcl_ga.io.atomic import written_whole
from pcl_ga.io.source import PathLike
from pcl_ga.pose.frame import Frame
from pcl_ga.report.poses import outlined

WIDTH, MAX_FRAMES, MILLISECONDS = 640, 400, 50


class Animation:
    """A long recording keeps every second frame, then every fourth, so its memory is bounded."""

    def __init__(self) -> None:
        self._pictures: list[Image.Image] = []
        self._offered, self._stride = 0, 1

    def add(self, frame: Cloud, objects: Sequence[Detection]) -> None:
        self._offered += 1
        if (self._offered - 1) % self._stride:
            return
        picture = _drawn(Frame.of(frame), objects)
        size = self._pictures[0].size if self._pictures else picture.size
        self._pictures.append(picture.resize(size).quantize(method=Image.Quantize.FASTOCTREE))
        if len(self._pictures) == MAX_FRAMES:
            self._pictures, self._stride = self._pictures[::2], 2 * self._stride

    def save(self, path: PathLike) -> None:
        if self._pictures:
            first, *others = self._pictures
            with written_whole(path) as temporary:
                first.save(temporary, "GIF", append_images=others, duration=MILLISECONDS, loop=0)


def _drawn(frame: Frame, objects: Sequence[Detection]) -> Image.Image:
    hues = [colorsys.hsv_to_rgb(0.382 * (one.id or 0) % 1, 0.7, 1) for one in objects]
    tints = (255 * np.array(hues)).astype(int)
    image, boxes = outlined(frame, objects, tints, WIDTH)
    picture = Image.fromarray(image)
    pen, size, tags = ImageDraw.Draw(picture), picture.size, list[np.ndarray]()
    for seen, box, tint in zip(objects, boxes, map(tuple, tints.tolist()), strict=True):
        if box is None:
            continue
        text = f"{seen.id} {seen.object}"[:28].encode("ascii", "replace").decode()
        extent = np.array([pen.textlength(text) + 4, 13])
        corner = np.clip(np.subtract(box[:2], (0, 16)), 0, np.subtract(size, extent).clip(0))
        while any((corner < tag[2:]).all() and (corner + extent > tag[:2]).all() for tag in tags):
            corner[1] += 14
        tags.append(np.concatenate([corner, corner + extent]))
        pen.rectangle(tags[-1].tolist(), tint)
        pen.text((corner[0] + 2, corner[1]), text, "black")
    return picture
