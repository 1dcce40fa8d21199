"""One object's model from recordings of it.

Successive views are chained, and each chain's loops are closed. The chains join the model one by
one, the longest first, and then all views are adjusted together.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from pcl_ga._native import pose as native
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    distinct,
    dot,
    inverse,
    rigid_transforms,
    rotation_degrees,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.errors import InputError
from pcl_ga.pose.alignment import align
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.model import MIN_SURFELS, ObjectModel, diameter_of, spacing_for
from pcl_ga.pose.pose_graph import Link, relax
from pcl_ga.pose.refinement import refine
from pcl_ga.pose.settings import FINE, LINK, REGISTRATION, WIDE
from pcl_ga.pose.surfels import COLOR, NORMAL, POINT, Surfels, shuffled, transform_surfels
from pcl_ga.pose.symmetry import APART, round_axes
from pcl_ga.pose.verification import Fit, verify
from pcl_ga.pose.voting import Region, vote

ROLLS = (-45, -30, -20, -10, 10, 20, 30, 45)  # degrees that a round shape may have turned


@dataclass(frozen=True, eq=False)
class _View:
    number: int
    image: DepthImage
    patch: ObjectModel
    """Its surface, in its camera's frame"""

    def guesses(self, model: ObjectModel) -> Poses:
        return vote(model, Region(self.image, np.flatnonzero(self.image.has_reading)))


Placed = dict[_View, Poses]
"""Each view's pose, from a common frame to its camera's"""


def register(
    clouds: Sequence[Cloud], recordings: Sequence[str], name: str, old: Poses
) -> ObjectModel:
    """The model of views that come in the order in which they were recorded.

    `old` has the poses of the first of them, or NaN, and those stay as they are. Without any, the
    frame is at the middle of the object, with the axes of the first view that registers.
    """
    views = _prepared(clouds, recordings, name)
    fixed = {
        view: view.image.from_cloud @ old[view.number]
        for view in views
        if view.number < len(old) and np.isfinite(old[view.number]).all()
    }
    fresh = [view for view in views if view not in fixed]
    runs = groupby(fresh, lambda view: recordings[view.number])
    chains = sorted((one for _, run in runs for one in _chains(list(run))), key=len, reverse=True)
    placed = dict(fixed) or chains.pop(0)
    placed = _adjusted(_joined(placed, chains, name), set(fixed))
    if not fixed:
        first = min(placed, key=lambda view: view.number)
        middle = transform_points(placed[first], _fused(placed, name).centre[None])[0]
        axes = first.image.from_cloud[:3, :3]
        change = inverse(placed[first]) @ rigid_transforms(np.zeros(3), middle, axes)
        placed = {view: pose @ change for view, pose in placed.items()}
    poses = np.full((len(clouds), 4, 4), np.nan)
    for view, pose in placed.items():
        poses[view.number] = old[view.number] if view in fixed else view.image.camera.pose @ pose
    return replace(_fused(placed, name), view_poses=poses)


def place(model: ObjectModel, clouds: Sequence[Cloud]) -> Poses:
    """The pose of a finished model in each of these views; NaN where it does not fit."""
    poses = np.full((len(clouds), 4, 4), np.nan)
    with suppress(InputError):
        for view in _prepared(clouds, [""] * len(clouds), model.name):
            for pose in _attached({view: np.eye(4)}, model).values():
                poses[view.number] = view.image.camera.pose @ pose
    return poses


def _prepared(clouds: Sequence[Cloud], recordings: Sequence[str], name: str) -> list[_View]:
    diameter = max(diameter_of(cloud.points) for cloud in clouds[:: 1 + len(clouds) // 8])
    images = [DepthImage.of(cloud, diameter / 2) for cloud in clouds]  # finer than for a search
    for recording in set(recordings):
        _remove_shading([one for one, r in zip(images, recordings, strict=True) if r == recording])
    views = []
    for number, image in enumerate(images):
        surfels = image.surfels[image.has_reading]
        slants = -dot(surfels[NORMAL], unit(surfels[POINT]))
        surfels = shuffled(surfels[slants > REGISTRATION.least_cosine])
        if len(surfels) >= MIN_SURFELS:
            patch = ObjectModel(surfels, image.pixel_size, image.cloud.colors is not None, name)
            views.append(_View(number, image, patch))
    if not views:
        raise InputError(f"{name} has too little surface to be located; add a fuller view")
    return views


def _remove_shading(images: list[DepthImage]) -> None:
    """The lamp stays where it is as the object turns, so its shading would hold ICP back. It is
    what the normals explain of the brightness, over a whole recording."""

    def terms(surfels: Surfels) -> Vectors:
        x, y, z = surfels[NORMAL].T
        return np.column_stack([np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x, y * y])

    if len(images) >= REGISTRATION.judges:
        sample = np.concatenate([image.surfels[image.has_reading][::7] for image in images])
        brightness = np.log(sample[COLOR].sum(axis=1) + 30)
        lamp = np.linalg.lstsq(terms(sample), brightness - brightness.mean(), rcond=0.01)[0]
        for image in images:
            seen = image.surfels[image.has_reading]
            gains = np.exp(-terms(seen) @ lamp).clip(0.5, 2)[:, None]
            image.surfels[image.has_reading, 6:] = np.minimum(seen[COLOR] * gains, 255)


def _quality(fit: Fit) -> float:
    """Up to 2. A view is cut out, so where it has no reading, it mostly has no object either."""
    seen = fit.evidence
    against = seen.clashing + 2 * seen.pierced + (seen.blank + seen.outside) / 3
    share = (seen.agreeing * (1 - seen.misfit) - against) / seen.drawn
    return share + max(share, 0) * seen.pattern


def _chains(views: list[_View]) -> Iterator[Placed]:
    """Runs of views that each fit the one before."""
    pairs = list(pairwise(views))
    chain, usual = {views[0]: np.eye(4)}, _usual_motion(pairs) if pairs else np.eye(4)
    for before, view in pairs:
        fit = _step(before, view, usual)
        if _quality(fit) > REGISTRATION.least:
            chain[view] = fit.pose @ chain[before]
        else:
            yield _adjusted(chain, set())
            chain = {view: np.eye(4)}
    yield _adjusted(chain, set())


def _usual_motion(pairs: list[tuple[_View, _View]]) -> Poses:
    """The motion in the clouds' frame that suits most successive views, as a turntable's does.
    It carries a mug on while its handle is hidden."""
    pairs = pairs[:: 1 + len(pairs) // (2 * REGISTRATION.judges)]
    motions = np.array(
        [
            view.image.camera.pose @ fit.pose @ before.image.from_cloud
            for before, view in pairs[::2]
            for fit in _fits(before, view, np.eye(4), search=True)[:3]
        ]
    )
    qualities = np.zeros(len(motions))
    for before, view in pairs[::2] + pairs[1::2]:
        poses = view.image.from_cloud @ motions @ before.image.camera.pose
        qualities += [_quality(fit) for fit in verify(before.patch, view.image, poses)]
        qualities -= rotation_degrees(motions) / REGISTRATION.surprise / 10
        kept = np.argsort(-qualities, kind="stable")[: max(len(motions) * 2 // 3, 4)]
        motions, qualities = motions[kept], qualities[kept]
    return motions[0]


def _step(before: _View, view: _View, usual: Poses) -> Fit:
    fit = _fits(before, view, usual, search=False)[0]
    return fit if _quality(fit) > REGISTRATION.good else _fits(before, view, usual, search=True)[0]


def _fits(before: _View, view: _View, expected: Poses, search: bool) -> list[Fit]:
    """Of one view on the next, best first. Of those that fit alike, the expected one wins."""
    patch, image = before.patch, view.image
    guess = image.from_cloud @ expected @ before.image.camera.pose
    fits = verify(patch, image, align(patch, image, guess[None], LINK).poses)
    if search:
        centred = rigid_transforms(patch.centre, view.patch.centre, guess[:3, :3])
        fits += refine(patch, image, align(patch, image, centred[None], WIDE).poses, 1)
        centre, axes = round_axes(patch.surfels, one_sided=True)
        for axis in axes[:1]:  # votes can't tell a roll
            rolls = rotations_from_vectors(np.radians(ROLLS)[:, None] * axis)
            rolled = fits[-1].pose @ rigid_transforms(centre, centre, rolls)
            fits += verify(patch, image, align(patch, image, rolled, LINK).poses)
        fits += refine(patch, image, view.guesses(patch), 3)

    def merit(fit: Fit) -> float:
        return (
            _quality(fit)
            - float(rotation_degrees(fit.pose @ inverse(guess))) / REGISTRATION.surprise
        )

    return sorted(fits, key=merit, reverse=True)


def _adjusted(placed: Placed, fixed: set[_View]) -> Placed:
    """Aligns each view with those that look from near it, which closes the loops."""
    views, poses = list(placed), np.array(list(placed.values()))
    is_free = np.array([view not in fixed for view in views])
    is_free[0] &= bool(fixed)
    for _ in range(REGISTRATION.rounds * bool(is_free.any())):
        links = []
        for source, target in _neighbours(views, poses, is_free):
            patch, image = views[source].patch, views[target].image
            aligned = align(patch, image, (poses[target] @ inverse(poses[source]))[None], LINK)
            if aligned.scores[0] > 0:
                links.append(Link(source, target, aligned.poses[0], aligned.information[0]))
        if links:
            centres = np.array([view.patch.centre for view in views])
            poses = relax(poses, links, is_free, centres, views[0].image.pixel_size)
    return dict(zip(views, poses, strict=True))


def _neighbours(views: list[_View], poses: Poses, is_free: Vectors) -> list[tuple[int, int]]:
    """Each view with the next, and with an even choice of the others that overlap it."""
    centre = transform_points(inverse(poses[0]), views[0].patch.centre[None])
    directions = unit(inverse(poses)[:, :3, 3] - centre)
    pairs, rng = {(row, row + 1) for row in range(len(views) - 1)}, np.random.default_rng(0)
    for row, direction in enumerate(directions):
        near = np.flatnonzero(directions @ direction > REGISTRATION.overlap_cosine)
        near = rng.permutation(near[near != row])[: REGISTRATION.links]
        pairs |= {(other, row) for other in near.tolist()}
    return sorted(pair for pair in pairs if is_free[pair[0]] or is_free[pair[1]])


def _joined(placed: Placed, chains: list[Placed], name: str) -> Placed:
    """A chain that won't fit is tried once more, when the model has grown."""
    model, fused_from = None, 0
    for _ in range(2):
        left, before = [], len(placed)
        for chain in chains:
            if model is None or len(placed) > 1.2 * fused_from:
                model, fused_from = _fused(placed, name), len(placed)
            placed = placed | (attached := _attached(chain, model))
            left += [] if attached else [chain]
        chains = left if len(placed) > before else []
    return placed


def _attached(chain: Placed, model: ObjectModel) -> Placed:
    """The chain in the model's frame, or nothing. A few of its views propose, and more judge."""
    views = list(chain)
    judges = views[:: 1 + len(views) // REGISTRATION.judges]
    changes = [
        inverse(chain[view]) @ fit.pose
        for view in judges[:: 1 + len(judges) // 3]
        for fit in refine(model, view.image, view.guesses(model), 3)
    ]
    if not changes:
        return {}
    options = np.array(changes)
    options = options[distinct(options, model.points, APART * model.diameter, 6)]
    options = (options[:, None] @ model.symmetry.near).reshape(-1, 4, 4)
    options = options[distinct(options, model.points, APART * model.diameter, 60)]
    qualities = np.zeros(len(options))
    for view in judges:
        aligned = align(model, view.image, chain[view] @ options, FINE).poses
        options = inverse(chain[view]) @ aligned
        fits = verify(model, view.image, aligned)
        qualities += [
            _quality(fit) * (len(fit.pixels) / view.image.readings) ** 0.5 for fit in fits
        ]
        kept = np.argsort(-qualities, kind="stable")[: max(len(options) * 2 // 3, 3)]
        options, qualities = options[kept], qualities[kept]
    if qualities[0] < REGISTRATION.least * (len(judges) + 1):  # few judges must be surer
        return {}
    return {view: pose @ options[0] for view, pose in chain.items()}


def _fused(placed: Placed, name: str) -> ObjectModel:
    """The views' mean surface, without what few of them show."""
    views = list(placed)[:: 1 + len(placed) // REGISTRATION.fused_views]
    parts = [transform_surfels(inverse(placed[view]), view.patch.surfels) for view in views]
    surfels = shuffled(np.concatenate(parts))
    diameter = diameter_of(surfels[POINT])
    spacing = max(spacing_for(2 * diameter**2, diameter), 1.3 * min(v.patch.spacing for v in views))
    merged, members = native.thin(surfels, spacing)
    is_common = members >= REGISTRATION.rare * np.quantile(members, 0.75)
    merged = merged[is_common] if is_common.sum() >= MIN_SURFELS else merged
    has_color = all(view.patch.has_color for view in views)
    return ObjectModel(shuffled(merged), spacing, has_color, name)
