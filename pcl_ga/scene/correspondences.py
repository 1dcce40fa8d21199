"""Matches between two clouds' keypoints: proposing them, voting on them and rejecting them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pcl_ga.core.cloud import Floats, Indices, Mask
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    dot,
    rigid_transforms,
    rotate_vectors,
    transform_points,
    unit,
)
from pcl_ga.descriptors import LocalFeatures
from pcl_ga.errors import InputError, require_between

MAX_COMPARISONS = 2_000_000_000  # of a model row with a scene row
BLOCK_VALUES = 2_000_000  # distances held at a time
RANSAC_DRAWS, RANSAC_POSES = 100_000, 600
NORMAL_TOLERANCE = 0.25  # between the cosines that two matches show in the model and the scene


@dataclass(frozen=True, eq=False)
class Matches:
    """Model keypoint `model_rows[i]` looks like scene keypoint `scene_rows[i]`."""

    model: LocalFeatures
    scene: LocalFeatures
    model_rows: Indices
    scene_rows: Indices
    distances: Vectors
    """Between the two descriptors"""
    ratios: Vectors
    """That distance over the next candidate's"""

    def __len__(self) -> int:
        return len(self.model_rows)

    @property
    def points(self) -> tuple[Floats, Floats]:
        """In the model, and in the scene."""
        return self.model.keypoints[self.model_rows], self.scene.keypoints[self.scene_rows]

    @property
    def normals(self) -> tuple[Floats, Floats]:
        if self.model.normals is None or self.scene.normals is None:
            raise InputError("these matches have no normals; give the recipe a normal_radius")
        return self.model.normals[self.model_rows], self.scene.normals[self.scene_rows]

    def select(self, which: Indices | Mask) -> Matches:
        return replace(self, **{name: getattr(self, name)[which] for name in _COLUMNS})

    def filtered(self, *rejectors: Rejector) -> Matches:
        """What is left after each rejector in turn."""
        matches = self
        for keeps in rejectors:
            matches = matches.select(keeps(matches)) if len(matches) else matches
        return matches


Rejector = Callable[[Matches], Mask]
"""Tells which matches to keep"""

_COLUMNS = ("model_rows", "scene_rows", "distances", "ratios")


def match(model: LocalFeatures, scene: LocalFeatures, candidates: int = 1) -> Matches:
    """Each model keypoint's nearest scene keypoints, by Euclidean distance between their rows."""
    require_between("candidates", candidates, 1, 100)
    if model.rows.shape[1] != scene.rows.shape[1]:
        raise InputError("the model and the scene must be described by the same recipe")
    if len(model.rows) * len(scene.rows) > MAX_COMPARISONS:
        raise InputError("too many keypoints to match; raise the recipe's keypoint_spacing")
    count = min(candidates, len(scene.rows))
    nearest = np.zeros((len(model.rows), count), int)
    squared = np.full((len(model.rows), count + 1), np.inf, np.float32)
    step, scene_lengths = 1 + BLOCK_VALUES // (1 + len(scene.rows)), dot(scene.rows, scene.rows)
    for start in range(0, len(model.rows) if count else 0, step):
        block = slice(start, start + step)
        rows = model.rows[block]
        gaps = dot(rows, rows)[:, None] - 2 * rows @ scene.rows.T + scene_lengths
        for rank in range(count):
            nearest[block, rank] = gaps.argmin(axis=1)
            best = np.arange(len(rows)), nearest[block, rank]
            squared[block, rank], gaps[best] = gaps[best], np.inf
        squared[block, count] = gaps.min(axis=1)
    distances = np.sqrt(np.maximum(squared, 1e-20))
    model_rows = np.repeat(np.arange(len(model.rows)), count)
    ratios = distances[:, :-1] / distances[:, 1:]
    return Matches(
        model, scene, model_rows, nearest.ravel(), distances[:, :-1].ravel(), ratios.ravel()
    )


def pool(proposals: Sequence[Matches]) -> Matches:
    """All that several descriptors propose for the same keypoints."""
    columns = (np.concatenate([getattr(p, name) for p in proposals]) for name in _COLUMNS)
    return Matches(proposals[0].model, proposals[0].scene, *columns)


def vote(proposals: Sequence[Matches], tolerance: float) -> Matches:
    """The matches that a second descriptor proposes too, to within `tolerance` in the scene."""
    pooled = pool(proposals)
    voters = np.repeat(np.arange(len(proposals)), [len(proposal) for proposal in proposals])
    order = np.argsort(pooled.model_rows, kind="stable")
    pooled, voters = pooled.select(order), voters[order]
    places, seconded = pooled.points[1], np.zeros(len(pooled), bool)
    for shift in range(1, np.bincount(pooled.model_rows, minlength=1).max()):
        agree = pooled.model_rows[shift:] == pooled.model_rows[:-shift]
        agree &= voters[shift:] != voters[:-shift]
        agree &= np.linalg.norm(places[shift:] - places[:-shift], axis=1) < tolerance
        seconded[shift:] |= agree
        seconded[:-shift] |= agree
    return pooled.select(seconded)


def by_distance(limit: float) -> Rejector:
    return lambda matches: matches.distances <= limit


def by_median_distance(factor: float = 1.0) -> Rejector:
    return lambda matches: matches.distances <= factor * np.median(matches.distances)


def by_ratio(limit: float = 0.8) -> Rejector:
    """Lowe's test: the match must be clearly better than the next."""
    return lambda matches: matches.ratios <= limit


def one_to_one() -> Rejector:
    """Each keypoint stays in its nearest match only."""

    def keeps(matches: Matches) -> Mask:
        kept = np.argsort(matches.distances, kind="stable")
        for rows in (matches.scene_rows, matches.model_rows):
            kept = kept[np.sort(np.unique(rows[kept], return_index=True)[1])]
        return np.isin(np.arange(len(matches)), kept)

    return keeps


def by_normals(degrees: float = 30, transform: ArrayLike | None = None) -> Rejector:
    """The two normals must agree, once a rough 4 × 4 `transform`, if any, has turned the model."""
    pose = np.eye(4) if transform is None else np.asarray(transform, float)

    def keeps(matches: Matches) -> Mask:
        in_model, in_scene = matches.normals
        return dot(rotate_vectors(pose, in_model), in_scene) >= np.cos(np.radians(degrees))

    return keeps


def by_ransac(tolerance: float = 0.02) -> Rejector:
    """Keeps the most matches that one rigid motion explains to within `tolerance` metres."""
    return lambda matches: _explained(matches, ransac(matches, tolerance)[:1], tolerance).sum(0) > 0


def ransac(matches: Matches, tolerance: float) -> Poses:
    """Poses from random pairs of matches, those that explain the most matches first.

    Two matches with normals fix a pose, so few draws are needed even when most are wrong.
    """
    if len(matches) < 2:
        return np.empty((0, 4, 4))
    points, normals = np.array(matches.points), np.array(matches.normals)  # model, then scene
    pairs = np.random.default_rng(0).integers(len(matches), size=(2, RANSAC_DRAWS))
    pairs = pairs[:, : len(matches) ** 2]
    lines = points.take(pairs[1], axis=1) - points.take(pairs[0], axis=1)
    lengths = np.sqrt(dot(lines, lines))
    rigid = (np.abs(lengths[0] - lengths[1]) < tolerance / 2) & (lengths[0] > 2 * tolerance)
    pairs, lines = pairs[:, rigid], unit(lines[:, rigid])

    first, second = normals[:, pairs[0]], normals[:, pairs[1]]
    cosines = np.array([dot(first, lines), dot(second, lines), dot(first, second)])
    alike = np.all(abs(cosines[:, 0] - cosines[:, 1]) < NORMAL_TOLERANCE, axis=0)
    across = np.cross(lines, first + second)
    chosen = np.flatnonzero(alike & (dot(across, across).min(axis=0) > 0.1))[:RANSAC_POSES]

    frames = _frames(lines[:, chosen], unit(across[:, chosen]))
    middles = points[:, pairs[:, chosen]].mean(axis=1)
    poses = rigid_transforms(middles[0], middles[1], frames[1] @ frames[0].swapaxes(-1, -2))
    sample = matches.select(np.arange(0, len(matches), 1 + len(matches) // 1000))
    return poses[np.argsort(-_explained(sample, poses, tolerance).sum(axis=1), kind="stable")]


def _frames(first: Vectors, second: Vectors) -> Vectors:
    first, second = unit(first.astype(float)), second.astype(float)
    third = unit(np.cross(first, second))
    return np.stack([first, np.cross(third, first), third], axis=-1)


def _explained(matches: Matches, poses: Poses, tolerance: float) -> Mask:
    in_model, in_scene = matches.points
    misses = transform_points(poses.astype(np.float32), in_model) - in_scene
    return dot(misses, misses) < tolerance**2
