"""Names a scene's objects, and joins the pieces that the gallery knows as one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pcl_ga._native import scene as native
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.geometry import voxel_grid
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.borders import Borders
from pcl_ga.scene.segmentation.result import Segmentation

if TYPE_CHECKING:
    from pcl_ga.recognition.gallery import Answer

LEAF, GAP = 0.008, 0.02  # metres; pieces nearer than the gap touch
TRIES_PER_PIECE = 5

Group = frozenset[int]


def name_objects(
    segments: Segmentation, recognize: Callable[[Cloud], Answer]
) -> tuple[Segmentation, dict[int, Answer]]:
    """The scene with such pieces joined, and each object's answer by its label.

    Shape alone can't tell a duck's head from a ball that lies against it.
    """
    answers = _try_groups(segments, recognize)
    object_of, taken, named = segments.object_of.copy(), set[int](), {}
    for group in sorted(answers, key=lambda group: answers[group].distance):
        if taken.isdisjoint(group) and (len(group) == 1 or answers[group].object is not None):
            taken |= group
            object_of[np.isin(segments.object_of, list(group))] = min(group)
            named[min(group)] = answers[group]
    return replace(segments, object_of=object_of), dict(sorted(named.items()))


def _try_groups(
    segments: Segmentation, recognize: Callable[[Cloud], Answer]
) -> dict[Group, Answer]:
    """Each piece grows by those that touch it, while that brings it nearer to some object."""
    rows = segments.object_rows()
    pieces = {label: segments.cloud.select(own) for label, own in rows.items()}
    answers: dict[Group, Answer] = {}
    for label, piece in pieces.items():
        with suppress(InputError):  # too sparse to describe, so no object
            answers[Group([label])] = recognize(piece)

    pairs = _touching({label: pieces[label] for (label,) in answers})
    growing = sorted(answers, key=lambda group: answers[group].distance)
    for group in growing:
        for grown in (group | pair for pair in pairs if pair & group):
            if grown not in answers and len(answers) < TRIES_PER_PIECE * len(pieces):
                together = np.sort(np.concatenate([rows[label] for label in grown]))
                with suppress(InputError):  # too large for one object
                    answers[grown] = recognize(segments.cloud.select(together))
                    if answers[grown].distance < answers[group].distance:
                        growing.append(grown)
    return answers


def _touching(pieces: Mapping[int, Cloud]) -> list[Group]:
    if len(pieces) < 2:
        return []
    thinned = [voxel_grid(piece.points, LEAF) for piece in pieces.values()]
    labels = np.repeat(list(pieces), [len(points) for points in thinned])
    borders = Borders(native.near_pairs(np.concatenate(thinned), GAP), labels, max(pieces) + 1)
    return [Group(pair) for pair in borders.pairs.tolist()]
