"""One object's model from recordings of it.

Successive views are chained, and each chain's loops are closed. The chains join the model one by
one, the longest first, and then all views are adjusted together.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    inverse,
    pose_from,
    transform_points,
)
from pcl_ga.datasets.placement import Placement
from pcl_ga.errors import InputError
from pcl_ga.pose.alignment import FINE, align
from pcl_ga.pose.chains import adjusted, chain_views
from pcl_ga.pose.fusion import base_of, fuse, upright_frame, upside_down
from pcl_ga.pose.model import ObjectModel, diameter_of, spacing_for
from pcl_ga.pose.surfels import (
    POINT,
    distinct,
    shuffled,
    transform_surfels,
)
from pcl_ga.pose.views import LEAST_QUALITY, ViewPoses, prepare_views, qualities_of, with_placements

SAMPLED_VIEWS = 8  # of a chain, that decide how it joins the model
FUSED_VIEWS = 48  # more would only take longer
SPACING = 0.004  # metres between a finished model's points, unless it is small


def register(
    clouds: Sequence[Cloud],
    recordings: Sequence[str],
    name: str,
    old: Poses,
    placements: Sequence[Placement | None] = (),
) -> ObjectModel:
    """The model of views that come in the order in which they were recorded.

    `old` has the poses of the first of them, or NaN, and those stay as they are. Without any, the
    frame stands upright on the support that the `placements` give. Without that, it is at the
    middle of the object, with the axes of the first view that registers.
    """
    placements = placements or [None] * len(clouds)
    views = with_placements(prepare_views(clouds, recordings, name), clouds, placements)
    fixed = {
        view: view.from_cloud @ old[view.number]
        for view in views
        if view.number < len(old) and np.isfinite(old[view.number]).all()
    }
    fresh = [view for view in views if view not in fixed]
    runs = groupby(fresh, lambda view: recordings[view.number])
    chains = sorted(
        (one for _, run in runs for one in chain_views(list(run))), key=len, reverse=True
    )
    chains.sort(key=lambda chain: next(iter(chain)).is_turned_over)
    placed = dict(fixed) or chains.pop(0)
    placed = adjusted(_joined(placed, chains, name), set(fixed))
    poses = np.full((len(clouds), 4, 4), np.nan)
    for view, pose in placed.items():
        poses[view.number] = old[view.number] if view in fixed else view.image.camera.pose @ pose
    model = fused_model(placed, name, SPACING)
    if fixed:
        return replace(model, view_poses=poses)
    axes = poses[min(view.number for view in placed), :3, :3].T
    frame = pose_from(axes, model.centre)
    if (base := base_of(placements, poses)) is not None:
        frame = upright_frame(model.points, base, axes[:, 0])
    return reframed(replace(model, view_poses=poses), frame)


def reframed(model: ObjectModel, frame: Poses) -> ObjectModel:
    """In another `frame`, whose pose is given in its present one."""
    surfels = transform_surfels(inverse(frame), model.surfels)
    return replace(model, surfels=surfels, view_poses=model.view_poses @ frame)


def place(model: ObjectModel, clouds: Sequence[Cloud]) -> Poses:
    """The pose of a finished model in each of these views; NaN where it does not fit."""
    poses = np.full((len(clouds), 4, 4), np.nan)
    with suppress(InputError):
        for view in prepare_views(clouds, [""] * len(clouds), model.name):
            for pose in _attached({view: np.eye(4)}, model).values():
                poses[view.number] = view.image.camera.pose @ pose
    return poses


def _joined(placed: ViewPoses, chains: list[ViewPoses], name: str) -> ViewPoses:
    """A chain that won't fit is tried once more, when the model has grown."""
    model, fused_from = None, 0
    base = _base_of({view: pose for view, pose in placed.items() if not view.is_turned_over})
    for _ in range(2):
        left, before = [], len(placed)
        for chain in chains:
            if model is None or len(placed) > 1.2 * fused_from:
                model, fused_from = fused_model(placed, name), len(placed)
            placed = placed | (attached := _attached(chain, model, base))
            if not attached:
                left.append(chain)
        chains = left if len(placed) > before else []
    return placed


def _base_of(placed: ViewPoses) -> Vectors | None:
    poses = np.array([view.image.camera.pose @ pose for view, pose in placed.items()])
    return base_of([view.placement for view in placed], poses)


def _attached(chain: ViewPoses, model: ObjectModel, base: Vectors | None = None) -> ViewPoses:
    """The chain in the model's frame, or nothing. A few views propose, and more verify."""
    views = list(chain)
    sample = views[:: 1 + len(views) // SAMPLED_VIEWS]
    changes = [
        inverse(chain[view]) @ pose
        for view in sample[:: 1 + len(sample) // 3]
        for pose in view.best_poses(model)
    ]
    options, least = np.reshape(changes, (-1, 4, 4)), LEAST_QUALITY
    options = options[distinct(options, model.surfels, model.diameter, 6)]
    options = (options[:, None] @ model.symmetry.near).reshape(-1, 4, 4)
    if base is not None and views[0].is_turned_over and (top := _base_of(chain)) is not None:
        # Only the sides overlap, and a can would fit better the way that it stood before.
        options = options[options[:, :3, :3] @ base[:3] @ top[:3] < -0.5]
        flips = upside_down(model.points, base, fused_model(chain, model.name).points, top)
        options, least = np.concatenate([flips, options]), LEAST_QUALITY / 4
    if len(options := options[distinct(options, model.surfels, model.diameter, 60)]) == 0:
        return {}
    qualities = np.zeros(len(options))
    for view in sample:
        aligned = align(model, view.image, chain[view] @ options, FINE).poses
        options = inverse(chain[view]) @ aligned
        own, seen = qualities_of(model, view, aligned)
        shown = view.image.has_reading.sum() * view.image.pixel_size**2
        qualities += own * np.sqrt(np.minimum(seen.inliers * seen.area * model.area / shown, 1))
        kept = np.argsort(-qualities, kind="stable")[: max(len(options) * 2 // 3, 3)]
        options, qualities = options[kept], qualities[kept]
    if qualities[0] < least * (len(sample) + 1):  # few views must agree better
        return {}
    return {view: pose @ options[0] for view, pose in chain.items()}


def fused_model(placed: ViewPoses, name: str, least_spacing: float = 0) -> ObjectModel:
    views = list(placed)[:: 1 + len(placed) // FUSED_VIEWS]
    poses, parts = np.array([placed[view] for view in views]), [v.patch.surfels for v in views]
    some = map(transform_points, inverse(poses), (part[:200][POINT] for part in parts), strict=True)
    diameter = diameter_of(np.concatenate(list(some)))
    spacing = max(spacing_for(2 * diameter**2, diameter), 1.3 * min(v.patch.spacing for v in views))
    spacing = max(spacing, min(diameter / 30, least_spacing))
    surfels, _ = fuse(parts, [view.image for view in views], poses, spacing)
    has_color = all(view.patch.has_color for view in views)
    return ObjectModel(shuffled(surfels), spacing, has_color, name)
