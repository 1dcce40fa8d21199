"""Labelled frames: what a user says that a frame shows, and where."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pcl_ga.core.cloud import Cloud, Mask
from pcl_ga.errors import InputError

STRANGER_NAMES = ("stranger", "unknown")
"""Labels that say: nothing of the user's"""
CLICK_RADIUS = 4  # pixels by which a click may miss

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Label:
    object: str
    """Empty for a stranger"""
    kind: Literal["mask", "box", "click"]
    draw: Callable[[Shape], Mask]
    """Its pixels, in an image of that height and width"""
    alias: str = ""
    """Another name under which a gallery may know the object"""


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    name: str
    read: Callable[[], Cloud]
    labels: tuple[Label, ...]
    recording: str = ""
    is_complete: bool = False
    """Whether its format promises a label on every known object"""

    def load(self) -> Cloud:
        if (cloud := self.read()).camera is None:
            raise InputError(
                f"{self.name} has no rows and columns for its labels to refer to; label a colour "
                "and depth frame, or an organized cloud"
            )
        return cloud


def object_named(text: object) -> str:
    """Empty for a stranger."""
    if text is None or not (name := " ".join(str(text).replace("\0", " ").split())):
        raise ValueError("a name is empty")
    name.encode()  # JSON can spell half a character, which no gallery could store
    return "" if name.lower() in STRANGER_NAMES else name


def resized[Image: np.ndarray](mask: Image, shape: Shape) -> Image:
    """Tools label the colour image or a scaled copy, whose size may not be the frame's."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(mask.shape, shape, strict=True)
    )
    return mask if mask.shape == shape else mask[np.ix_(rows, columns)]


def box_mask(box: tuple[float, ...], size: Shape, shape: Shape) -> Mask:
    """From its left, top, width and height in an image of that `size`."""
    left, top, width, height = np.multiply(box, np.tile(np.divide(shape, size)[::-1], 2))
    rows, columns = (np.arange(side) + 0.5 for side in shape)
    return np.outer(
        (top <= rows) & (rows <= top + height), (left <= columns) & (columns <= left + width)
    )


def click_mask(column: float, row: float, size: Shape, shape: Shape) -> Mask:
    """A disc about that pixel of an image of that `size`."""
    row, column = (np.array([row, column]) + 0.5) * shape / size - 0.5
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - row, columns - column) <= CLICK_RADIUS
