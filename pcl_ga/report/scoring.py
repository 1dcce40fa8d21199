"""The report of `score`, with a picture of each miss."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from pcl_ga.core.cloud import Mask
from pcl_ga.datasets.bop import BopFrame
from pcl_ga.datasets.labels import Label, LabelledFrame
from pcl_ga.detection.results import Detection
from pcl_ga.errors import EmptyCloud
from pcl_ga.io.source import PathLike
from pcl_ga.report.pages import write_page
from pcl_ga.scoring.labels import LabelScores
from pcl_ga.scoring.scores import Estimate, SceneScores, Target

MAX_PICTURES, SIDE = 48, 224
TRUE, REPORTED = (60, 150, 255), (255, 130, 30)


def write_scoring_report(scores: SceneScores, name: str, folder: PathLike) -> Path:
    """Write report.html into the folder, and return its path."""
    photo = lru_cache(4)(_photo)

    def picture(frame: BopFrame, truth: Target | None, estimate: Estimate | None) -> Image.Image:
        drawn = [(truth.instance.model.mesh, truth.instance.pose, TRUE)] if truth else []
        if estimate and (model := scores.models.get(estimate.object)):
            drawn.append((model.mesh, estimate.pose, REPORTED))
        image = photo(frame)
        lens = frame.intrinsics, (image.height, image.width)
        return _outlined(image, [(mesh.depth_image(at, *lens) > 0, ink) for mesh, at, ink in drawn])

    misses = [one for one in scores.targets() if one.is_known and not one.is_right]
    misses.sort(key=lambda one: -one.visible)
    false = [(one.frame, estimate) for one in scores.frames for estimate in one.false_estimates]
    false.sort(key=lambda pair: -pair[1].confidence)
    return write_page(
        "scoring.html",
        folder,
        name=name,
        summary=scores.to_dict(),
        misses=misses,
        false_reports=false,
        limit=MAX_PICTURES,
        picture=picture,
    )


def write_naming_report(scores: LabelScores, name: str, folder: PathLike) -> Path:
    """The same for frames with masks, boxes or clicks."""
    photo = lru_cache(4)(_photo)

    def picture(frame: LabelledFrame, label: Label | None, found: Detection | None) -> Image.Image:
        image = photo(frame)
        drawn = [(label.draw((image.height, image.width)), TRUE)] if label else []
        mask = found.mask if found else None
        return _outlined(image, drawn if mask is None else [*drawn, (mask, REPORTED)])

    false = [(one.frame, found) for one in scores.frames for found in one.false]
    return write_page(
        "naming.html",
        folder,
        name=name,
        summary=scores.to_dict(),
        misses=[one for one in scores.outcomes if not one.is_right],
        false_reports=sorted(false, key=lambda pair: -pair[1].confidence),
        limit=MAX_PICTURES,
        picture=picture,
    )


def _photo(frame: BopFrame | LabelledFrame) -> Image.Image:
    """Its colours, or without any, its depths."""
    try:
        cloud = frame.load()
    except EmptyCloud:
        if isinstance(frame, LabelledFrame):
            raise
        return Image.new("RGB", (round(2 * frame.intrinsics.cx), round(2 * frame.intrinsics.cy)))
    if cloud.picture is not None:
        return Image.fromarray(cloud.picture)
    depths = cloud.points[:, 2:]
    greys = (255 * depths.min() / depths).astype(np.uint8).repeat(3, axis=1)
    return Image.fromarray(cloud.scatter(greys if cloud.colors is None else cloud.colors))


def _outlined(
    photo: Image.Image, drawn: Sequence[tuple[Mask, tuple[int, int, int]]]
) -> Image.Image:
    """The square around the masks."""
    shape, masks = (photo.height, photo.width), [mask for mask, _ in drawn]
    covered = np.argwhere(np.any([np.zeros(shape, bool), *masks], axis=0))[:, ::-1]
    low, high = (covered.min(0), covered.max(0)) if len(covered) else (0, np.array(photo.size))
    middle, half = (low + high) / 2, max(0.65 * np.max(high - low), 40)
    box = tuple(np.concatenate([middle - half, middle + half]).astype(int).tolist())
    square = photo.crop(box).resize((SIDE, SIDE))
    for mask, color in drawn:
        inside = Image.fromarray(np.uint8(255) * mask).crop(box).resize((SIDE, SIDE))
        edge = np.asarray(inside.filter(ImageFilter.MaxFilter(3))) - np.asarray(inside)
        square.paste(color, mask=Image.fromarray(edge > 50))
    return square
