"""Finds one view of a rigid object in a scene: descriptors propose, RANSAC and ICP decide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.geometry import KdTree, estimate_normals, voxel_down_sample
from pcl_ga.core.planes import BACKGROUND_AREA, find_planes
from pcl_ga.core.transforms import (
    Poses,
    bulge,
    distinct,
    dot,
    rigid_transforms,
    rotation_degrees,
    transform_points,
)
from pcl_ga.core.voxels import Voxels, depth_noise
from pcl_ga.descriptors import LocalFeatures, Recipe, local_features
from pcl_ga.descriptors.recipe import BaselineBlock, Histogram, Sampling
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.errors import InputError, suggestion
from pcl_ga.pose.alignment import Target, check, refine, without_roll
from pcl_ga.scene.correspondences import Matches, match, pool, ransac, vote

# The model's size sets the voxel leaf, and the other lengths are in leaves.
LEAVES_ACROSS, MIN_LEAF, MAX_LEAF = 45, 0.004, 0.1
NORMAL_RADIUS, KEYPOINT_SPACING, RINGS, MATCH_TOLERANCE = 2.5, 2.5, (3, 6, 9), 4
MIN_VOXELS = 30
MAX_MODEL_KEYPOINTS, MAX_SCENE_KEYPOINTS = 300, 20_000
CANDIDATES = 3  # that each descriptor puts to the vote for a keypoint
ROUGH_POSES, FINE_POSES = 30, 5
# Two thirds of a carton fit on any large box, so shape alone must show more than that.
SHARE_BY_SHAPE = 0.75
SHARE_WITH_PATTERN, VISIBLE_SHARE_WITH_PATTERN, MIN_COLOR_CORRELATION = 0.4, 0.6, 0.5
UPRIGHT_BONUS = 0.1  # things mostly stand the same way up before the camera, so ties go that way
ROLL_TOLERANCE = 0.15

SHAPE_DESCRIPTORS = {
    "angles": ("pfh_alpha", "pfh_phi", "pfh_theta"),
    "relief": ("height", "convexity", "skew"),
    "shot": (),  # PCL's
}
COLOR_DESCRIPTORS = {"texture": ("lightness_step", "redness", "blueness", "lightness")}
DESCRIPTORS = SHAPE_DESCRIPTORS | COLOR_DESCRIPTORS
METHODS = ("voting", "pooled", *DESCRIPTORS)


@dataclass(frozen=True, eq=False)
class Location:
    found: bool = False
    transform: Poses = field(default_factory=lambda: np.eye(4))
    """4 × 4, from model to scene: the best pose tried, even if the model was not found"""
    residual: float | None = None
    """The median distance from the model's points to the scene's; None if no pose was tried"""
    share: float = 0.0
    """Of the model's surface, what lies on the scene's"""
    visible_share: float = 0.0
    """The same, leaving out what is hidden from the scene's sensor or turned away from it"""
    score: float = 0.0
    """What ranks poses; higher is better"""


def locate(
    model: Cloud, scene: Cloud, *, shape_only: bool = False, method: str = "pooled"
) -> Location:
    """Where the model lies in the scene, and whether it is there at all.

    Colour adds matches and tells apart poses of one shape. It never counts against a pose.
    """
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}{suggestion(method, METHODS)}")
    if shape_only or model.colors is None or scene.colors is None:
        if method in COLOR_DESCRIPTORS:
            raise InputError(f"{method} needs colour in both clouds; use another method")
        model, scene = replace(model, colors=None), replace(scene, colors=None)
    known = SHAPE_DESCRIPTORS if model.colors is None else DESCRIPTORS
    names = [method] if method in known else list(known)

    model = object_view(model)
    size = _diameter(model.points)
    leaf = float(np.clip(max(size / LEAVES_ACROSS, _spacing(model.points)), MIN_LEAF, MAX_LEAF))
    ours = _voxels(model, leaf)
    if len(ours) < MIN_VOXELS:
        raise InputError(f"{model.name} has too little surface to be located; use a fuller view")
    theirs = _without_background(_voxels(scene, leaf), scene.viewpoint, size)
    if len(theirs) < MIN_VOXELS:
        return Location()

    target = Target(theirs, scene.viewpoint)
    seen = _describe(_cloud(theirs, scene), names, leaf, MAX_SCENE_KEYPOINTS)
    best = Location()
    for viewpoint in _likely_viewpoints(ours, model.viewpoint):
        view = replace(model, viewpoint=viewpoint)
        wanted = _describe(_cloud(ours, view), names, leaf, MAX_MODEL_KEYPOINTS)
        poses = ransac(_matches(wanted, seen, method, leaf), MATCH_TOLERANCE * leaf)
        if len(poses):
            location = _best_of(poses, _facing(ours, viewpoint), target, model.colors is not None)
            best = max(best, location, key=lambda tried: tried.score)
    return replace(best, residual=_residual(model, scene, best.transform)) if best.score else best


def _best_of(poses: Poses, model: Voxels, target: Target, use_color: bool) -> Location:
    few, many = (_some(model, count) for count in (100, 800))
    poses = poses[distinct(poses, model.points, 4 * model.leaf, ROUGH_POSES)]
    centre = model.points.mean(axis=0)
    places = transform_points(poses[:3], centre[None])[:, 0]
    unturned = rigid_transforms(centre, places, np.tile(np.eye(3), (len(places), 1, 1)))
    poses = np.concatenate([refine(unturned, few, target, np.full(6, 8.0)), poses])

    poses = refine(poses, few, target, np.geomspace(4, 1.5, 6))
    poses = poses[np.argsort([-at.score for at in _judged(poses, few, target)], kind="stable")]
    poses = poses[distinct(poses, model.points, model.leaf, FINE_POSES)]
    poses = refine(poses, _some(model, 400), target, np.geomspace(2, 1, 8), use_color)
    best = max(_judged(poses, many, target), key=lambda location: location.score)
    (best,) = _judged(
        refine(best.transform[None], many, target, np.ones(8), use_color), many, target
    )

    # ICP rolls a round shape until the two views overlap most, which says nothing of its pose.
    if (unrolled := without_roll(best.transform, many)) is not None:
        _, visible_share, color_correlation = check(
            np.stack([best.transform, unrolled]), many, target
        )
        if (
            max(visible_share[0] - visible_share[1], color_correlation[0] - color_correlation[1])
            < ROLL_TOLERANCE
        ):
            return _judged(unrolled[None], many, target)[0]
    return best


def _judged(poses: Poses, model: Voxels, target: Target) -> list[Location]:
    fits = check(poses, model, target)
    scores = fits.visible_share * np.sqrt(fits.share) * (1 + np.maximum(fits.color_correlation, 0))
    scores *= 1 + UPRIGHT_BONUS * np.exp(-rotation_degrees(poses) / 60)
    found = (fits.share >= SHARE_BY_SHAPE) | (
        (fits.color_correlation >= MIN_COLOR_CORRELATION)
        & (fits.share >= SHARE_WITH_PATTERN)
        & (fits.visible_share >= VISIBLE_SHARE_WITH_PATTERN)
    )
    return [
        Location(bool(is_found), pose, None, *map(float, measures))
        for is_found, pose, *measures in zip(
            found, poses, fits.share, fits.visible_share, scores, strict=True
        )
    ]


def _matches(
    model: list[LocalFeatures], scene: list[LocalFeatures], method: str, leaf: float
) -> Matches:
    candidates = 1 if method == "pooled" else CANDIDATES
    proposals = [match(ours, theirs, candidates) for ours, theirs in zip(model, scene, strict=True)]
    return vote(proposals, MATCH_TOLERANCE * leaf) if method == "voting" else pool(proposals)


def _describe(cloud: Cloud, names: Sequence[str], leaf: float, limit: int) -> list[LocalFeatures]:
    """Each descriptor's rows, all at the same keypoints."""
    sampling = Sampling(
        keypoint_spacing=KEYPOINT_SPACING * leaf,
        max_keypoints=limit,
        normal_radius=min(NORMAL_RADIUS * leaf, 0.2),
    )
    rings = tuple(ring * leaf for ring in RINGS)
    groups = [
        [Histogram(measure=m, rings=rings, bins=7, soft=True, sampling=sampling) for m in measures]
        for name in names
        if (measures := DESCRIPTORS[name])
    ]
    shot = BaselineBlock(name="shot", radius=rings[-1], sampling=sampling)
    recipe = Recipe(histogram=tuple(chain(*groups)), baseline=(shot,) if "shot" in names else ())
    features = local_features(cloud, recipe)
    ends = np.cumsum([sum(block.length for block in group) for group in groups], dtype=int)
    # Between square roots, Euclidean distance is Hellinger's, which suits histograms.
    parts = np.split(np.sqrt(np.maximum(features.rows, 0)), ends[: len(names) - 1], axis=1)
    return [features._replace(rows=rows) for rows in parts]


def _voxels(cloud: Cloud, leaf: float) -> Voxels:
    thinned = voxel_down_sample(cloud, leaf)
    normals = estimate_normals(thinned.points, NORMAL_RADIUS * leaf, viewpoint=cloud.viewpoint)
    colors = np.zeros_like(thinned.points) if thinned.colors is None else thinned.colors
    noise = depth_noise(thinned.points, cloud.viewpoint)
    voxels = Voxels(leaf, thinned.points, colors.astype(np.float32), *normals, noise)
    return voxels.select(np.flatnonzero(np.isfinite(normals.directions[:, 0])))


def _cloud(voxels: Voxels, source: Cloud) -> Cloud:
    colors = None if source.colors is None else voxels.colors.astype(np.uint8)
    return Cloud(voxels.points, colors, source.viewpoint, name=source.name)


def _without_background(scene: Voxels, viewpoint: Floats, model_size: float) -> Voxels:
    """Planes too large to be part of the model would cost most of the time, and fit any face."""
    for plane in list(find_planes(scene, viewpoint, max(BACKGROUND_AREA, model_size**2))):
        scene = scene.select(np.flatnonzero(~plane.holds(scene)))
    return scene


def _likely_viewpoints(model: Voxels, stated: Floats) -> list[Floats]:
    """A model that was moved and saved has often lost its viewpoint, which orients its normals.

    So if the side that it bulges to is another one, that is tried too.
    """
    distance = 4 * LEAVES_ACROSS * model.leaf
    guessed = model.points.mean(axis=0) + distance * bulge(model.points, model.normals)
    unchanged = dot(model.normals, guessed - model.points) > 0
    return [stated] if unchanged.mean() > 0.9 else [stated, guessed.astype(np.float32)]


def _facing(voxels: Voxels, viewpoint: Floats) -> Voxels:
    away = dot(voxels.normals, viewpoint - voxels.points) < 0
    return replace(voxels, normals=np.where(away[:, None], -voxels.normals, voxels.normals))


def _some(voxels: Voxels, count: int) -> Voxels:
    return voxels.select(np.sort(np.random.default_rng(0).permutation(len(voxels))[:count]))


def _diameter(points: Floats) -> float:
    return 2 * float(np.quantile(np.linalg.norm(points - points.mean(axis=0), axis=1), 0.98))


def _spacing(points: Floats) -> float:
    """The typical distance to a point's fourth neighbour: the side of a grid's cells."""
    _, squared = KdTree(points).nearest(points[:: 1 + len(points) // 200], min(5, len(points)))
    return float(np.median(squared[:, -1])) ** 0.5


def _residual(model: Cloud, scene: Cloud, pose: Poses) -> float:
    places = transform_points(pose, model.points[:: 1 + len(model) // 2000])
    margin = np.ptp(places, axis=0).max() / 2
    near = ((scene.points > places.min(0) - margin) & (scene.points < places.max(0) + margin)).all(
        1
    )
    _, squared = KdTree(scene.points[near] if near.any() else scene.points).nearest(places)
    return float(np.median(squared)) ** 0.5
