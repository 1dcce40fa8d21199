"""One object's model from recordings of it.

Successive views are chained, and each chain's loops are closed. The chains join the model one by
one, the longest first, and then all views are adjusted together.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise

import numpy as np

from pcl_ga.core.cloud import Cloud, Mask
from pcl_ga.core.transforms import (
    Poses,
    Vectors,
    dot,
    inverse,
    pose_from,
    rigid_transforms,
    rotation_degrees,
    rotations_from_vectors,
    transform_points,
    unit,
)
from pcl_ga.datasets.placement import Placement
from pcl_ga.errors import InputError
from pcl_ga.pose.alignment import FINE, WIDE, Overlap, Schedule, align, best_aligned
from pcl_ga.pose.frame import DepthImage, Frame
from pcl_ga.pose.fusion import base_of, emptiness, fuse, upright_frame, upside_down
from pcl_ga.pose.meshing import Reconstruction, Table, reconstruct
from pcl_ga.pose.model import MIN_SURFELS, ObjectModel, diameter_of, spacing_for
from pcl_ga.pose.pose_graph import Link, prior, relax
from pcl_ga.pose.surfels import (
    COLOR,
    NORMAL,
    POINT,
    Surfels,
    distinct,
    shuffled,
    transform_surfels,
    voters,
)
from pcl_ga.pose.symmetry import round_axes
from pcl_ga.pose.voting import SAMPLES_PER_REFERENCE, vote

LEAST_QUALITY = 0.3  # under which a view is not placed; see `_qualities`
GOOD_QUALITY = 0.6  # from which the expected motion is taken without a search
SURPRISE = 200  # degrees off the expected motion that cost a quality of 1, so that boxes don't flip
ROLLS = (-45, -30, -20, -10, 10, 20, 30, 45)  # degrees that a round shape may have turned
LEAST_COSINE = 0.35  # surface that slants more to its camera is too noisy to keep
OVERLAP_COSINE, LINKS = 0.6, 6  # each view is aligned with so many that look from this near
JUDGES = 8  # views that decide how a chain joins the model
FUSED_VIEWS = 48  # more would only take longer
SPACING = 0.004  # metres between a finished model's points, unless it is small
VOXELS, FINEST_VOXEL = 110, 0.0012  # across a mesh, and metres
LEAST_ARC = 10  # degrees that a camera must go round, to show that a round object did not turn
LINK, MEASURE = Schedule(250, 7, 0.08, 0.015, 0.3), Schedule(600, 0, 0.01, 0.01, 0.3)


@dataclass(frozen=True, eq=False)
class _View:
    number: int
    image: DepthImage
    patch: ObjectModel
    """Its surface, in its camera's frame"""
    placement: Placement | None = None

    @property
    def from_cloud(self) -> Poses:
        return inverse(self.image.camera.pose)

    @property
    def is_turned_over(self) -> bool:
        return bool(self.placement and self.placement.is_turned_over)

    def motion_from(self, before: _View) -> Poses | None:
        """From its camera to this one's, if the recording tells."""
        if not (self.placement and before.placement and self.placement.run == before.placement.run):
            return None
        motion = self.placement.pose @ inverse(before.placement.pose)
        return self.from_cloud @ motion @ before.image.camera.pose

    def best_poses(self, model: ObjectModel) -> Poses:
        return searched_poses(model, self.image, self.image.has_reading)


Placed = dict[_View, Poses]
"""Each view's pose, from a common frame to its camera's"""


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
    views = _with_placements(_prepared(clouds, recordings, name), clouds, placements)
    fixed = {
        view: view.from_cloud @ old[view.number]
        for view in views
        if view.number < len(old) and np.isfinite(old[view.number]).all()
    }
    fresh = [view for view in views if view not in fixed]
    runs = groupby(fresh, lambda view: recordings[view.number])
    chains = sorted((one for _, run in runs for one in _chains(list(run))), key=len, reverse=True)
    chains.sort(key=lambda chain: next(iter(chain)).is_turned_over)
    placed = dict(fixed) or chains.pop(0)
    placed = _adjusted(_joined(placed, chains, name), set(fixed))
    poses = np.full((len(clouds), 4, 4), np.nan)
    for view, pose in placed.items():
        poses[view.number] = old[view.number] if view in fixed else view.image.camera.pose @ pose
    model = _fused(placed, name, SPACING)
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


def reconstruction_of(
    model: ObjectModel, clouds: Sequence[Cloud], recordings: Sequence[str], base: Vectors | None
) -> Reconstruction:
    """The mesh of a registered model's views. The `base` closes it, unless a view is from below."""
    poses = model.view_poses
    views = _prepared(clouds, recordings, model.name, fineness=4)
    views = [view for view in views if np.isfinite(poses[view.number, 0, 0])]
    to_cameras = np.array([view.from_cloud @ poses[view.number] for view in views])
    if base is not None and (inverse(to_cameras)[:, :, 3] @ base).min() < 0:
        base = None
    pixel = float(np.median([view.image.pixel_size for view in views]))
    voxel = max(model.diameter / VOXELS, FINEST_VOXEL, pixel)
    parts, images = [view.patch.surfels for view in views], [view.image for view in views]
    surfels, weights = fuse(parts, images, to_cameras, voxel)
    sight = partial(emptiness, images=images, poses=to_cameras, size=model.diameter)
    table = None if base is None else Table(base, sight)
    return reconstruct(surfels, weights, voxel, table, model.has_color)


def place(model: ObjectModel, clouds: Sequence[Cloud]) -> Poses:
    """The pose of a finished model in each of these views; NaN where it does not fit."""
    poses = np.full((len(clouds), 4, 4), np.nan)
    with suppress(InputError):
        for view in _prepared(clouds, [""] * len(clouds), model.name):
            for pose in _attached({view: np.eye(4)}, model).values():
                poses[view.number] = view.image.camera.pose @ pose
    return poses


def searched_poses(model: ObjectModel, image: DepthImage, pixels: Mask) -> Poses:
    """The few best that those pixels vote for."""
    if not pixels.any():
        return np.empty((0, 4, 4))
    samples = voters(image.surfels[pixels], model.voting_step)
    references = samples[:: min(SAMPLES_PER_REFERENCE, 1 + len(samples) // 6)]
    return best_aligned(model, image, vote(model, image, samples, references), 3)


def _prepared(
    clouds: Sequence[Cloud], recordings: Sequence[str], name: str, fineness: float = 2
) -> list[_View]:
    diameter = max(diameter_of(cloud.points) for cloud in clouds[:: 1 + len(clouds) // 8])
    # Finer than for a search.
    images = [Frame.of(cloud).image(diameter / fineness) for cloud in clouds]
    for recording in set(recordings):
        _remove_shading([one for one, r in zip(images, recordings, strict=True) if r == recording])
    views = []
    for number, image in enumerate(images):
        surfels = image.surfels[image.has_reading]
        slants = -dot(surfels[NORMAL], unit(surfels[POINT]))
        surfels = shuffled(surfels[slants > LEAST_COSINE])
        if len(surfels) >= MIN_SURFELS:
            patch = ObjectModel(surfels, image.pixel_size, clouds[number].colors is not None, name)
            views.append(_View(number, image, patch))
    if not views:
        raise InputError(f"{name} has too little surface to be located; add a fuller view")
    return views


def _with_placements(
    views: list[_View], clouds: Sequence[Cloud], placements: Sequence[Placement | None]
) -> list[_View]:
    """A run counts only if the camera went round the object in it."""
    directions = defaultdict(list)
    for cloud, one in zip(clouds, placements, strict=True):
        if one:
            directions[one.run].append(unit(cloud.viewpoint - cloud.centroid) @ one.pose[:3, :3])
    least = np.cos(np.radians(LEAST_ARC))
    runs = {run for run, some in directions.items() if (some @ some[0]).min() < least}
    kept = [
        one._replace(run=f"view {row}") if one and one.run not in runs else one
        for row, one in enumerate(placements)
    ]
    return [replace(view, placement=kept[view.number]) for view in views]


def _remove_shading(images: list[DepthImage]) -> None:
    """The lamp stays where it is as the object turns, so its shading would hold ICP back. It is
    what the normals explain of the brightness, over a whole recording."""

    def terms(surfels: Surfels) -> Vectors:
        x, y, z = surfels[NORMAL].T
        return np.column_stack([np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x, y * y])

    if len(images) >= JUDGES:
        sample = np.concatenate([image.surfels[image.has_reading][::7] for image in images])
        brightness = np.log(sample[COLOR].sum(axis=1) + 30)
        lamp = np.linalg.lstsq(terms(sample), brightness - brightness.mean(), rcond=0.01)[0]
        for image in images:
            seen = image.surfels[image.has_reading]
            gains = np.exp(-terms(seen) @ lamp).clip(0.5, 2)[:, None]
            image.surfels[image.has_reading, 6:] = np.minimum(seen[COLOR] * gains, 255)


def _qualities(model: ObjectModel, view: _View, poses: Poses) -> tuple[Vectors, Overlap]:
    """The share of the surface that agrees, and up to twice that by pattern. A view is cut out,
    so where it has no reading, it mostly has no object either."""
    seen = align(model, view.image, poses, MEASURE).overlap
    share = seen.inliers * (1 - seen.misfit) - seen.clashing / 2 - seen.violating - seen.missing / 4
    return share + np.maximum(share, 0) * seen.pattern, seen


def _chains(views: list[_View]) -> Iterator[Placed]:
    """Runs of views that each fit the one before."""
    unknown = [
        (before, view) for before, view in pairwise(views) if view.motion_from(before) is None
    ]
    chain, usual = {views[0]: np.eye(4)}, _usual_motion(unknown) if unknown else np.eye(4)
    for before, view in pairwise(views):
        if (known := view.motion_from(before)) is not None:
            chain[view] = known @ chain[before]
            continue
        poses, qualities = _motions(before, view, usual, search=False)
        if qualities[0] <= GOOD_QUALITY:
            poses, qualities = _motions(before, view, usual, search=True)
        if qualities[0] > LEAST_QUALITY:
            chain[view] = poses[0] @ chain[before]
        else:
            yield _adjusted(chain, set())
            chain = {view: np.eye(4)}
    yield _adjusted(chain, set())


def _usual_motion(pairs: list[tuple[_View, _View]]) -> Poses:
    """The motion in the clouds' frame that suits most successive views, as a turntable's does.
    It carries a mug on while its handle is hidden."""
    pairs = pairs[:: 1 + len(pairs) // (2 * JUDGES)]
    motions = np.array(
        [
            view.image.camera.pose @ pose @ before.from_cloud
            for before, view in pairs[::2]
            for pose in _motions(before, view, np.eye(4), search=True)[0][:3]
        ]
    )
    qualities = np.zeros(len(motions))
    for before, view in pairs[::2] + pairs[1::2]:
        poses = view.from_cloud @ motions @ before.image.camera.pose
        qualities += _qualities(before.patch, view, poses)[0]
        qualities -= rotation_degrees(motions) / SURPRISE / 10
        kept = np.argsort(-qualities, kind="stable")[: max(len(motions) * 2 // 3, 4)]
        motions, qualities = motions[kept], qualities[kept]
    return motions[0]


def _motions(before: _View, view: _View, expected: Poses, search: bool) -> tuple[Poses, Vectors]:
    """Of one view onto the next, best first, and their qualities. Of those that fit alike, the
    expected one wins."""
    patch, image = before.patch, view.image
    guess = view.from_cloud @ expected @ before.image.camera.pose
    found = [align(patch, image, guess[None], LINK).poses]
    if search:
        centred = rigid_transforms(patch.centre, view.patch.centre, guess[:3, :3])
        found.append(best_aligned(patch, image, align(patch, image, centred[None], WIDE).poses, 1))
        centre, axes = round_axes(patch.surfels, one_sided=True)
        for axis in axes[:1]:  # votes can't tell a roll
            rolls = rotations_from_vectors(np.radians(ROLLS)[:, None] * axis)
            rolled = found[-1] @ rigid_transforms(centre, centre, rolls)
            found.append(align(patch, image, rolled, LINK).poses)
        found.append(view.best_poses(patch))
    poses = np.concatenate(found)
    qualities, _ = _qualities(patch, view, poses)
    order = np.argsort(rotation_degrees(poses @ inverse(guess)) / SURPRISE - qualities)
    return poses[order], qualities[order]


def _adjusted(placed: Placed, fixed: set[_View]) -> Placed:
    """Aligns each view with those that look from near it, which closes the loops."""
    views, poses = list(placed), np.array(list(placed.values()))
    is_free = np.array([view not in fixed for view in views])
    is_free[0] &= bool(fixed)
    priors = [
        prior(row, row + 1, motion, view.patch.centre)
        for row, (before, view) in enumerate(pairwise(views))
        if (motion := view.motion_from(before)) is not None
    ]
    for _ in range(2 * bool(is_free.any())):  # the second time with the loops closed
        links = priors.copy()
        for source, target in _neighbours(views, poses, is_free):
            patch, image = views[source].patch, views[target].image
            motion, information = poses[target] @ inverse(poses[source]), np.empty((1, 6, 6))
            aligned = align(patch, image, motion[None], LINK, information)
            if aligned.overlap.inliers[0] > aligned.overlap.violating[0]:
                links.append(Link(source, target, aligned.poses[0], information[0]))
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
        near = np.flatnonzero(directions @ direction > OVERLAP_COSINE)
        near = rng.permutation(near[near != row])[:LINKS]
        pairs |= {(other, row) for other in near.tolist()}
    return sorted(pair for pair in pairs if is_free[pair[0]] or is_free[pair[1]])


def _joined(placed: Placed, chains: list[Placed], name: str) -> Placed:
    """A chain that won't fit is tried once more, when the model has grown."""
    model, fused_from = None, 0
    base = _base_of({view: pose for view, pose in placed.items() if not view.is_turned_over})
    for _ in range(2):
        left, before = [], len(placed)
        for chain in chains:
            if model is None or len(placed) > 1.2 * fused_from:
                model, fused_from = _fused(placed, name), len(placed)
            placed = placed | (attached := _attached(chain, model, base))
            left += [] if attached else [chain]
        chains = left if len(placed) > before else []
    return placed


def _base_of(placed: Placed) -> Vectors | None:
    poses = np.array([view.image.camera.pose @ pose for view, pose in placed.items()])
    return base_of([view.placement for view in placed], poses)


def _attached(chain: Placed, model: ObjectModel, base: Vectors | None = None) -> Placed:
    """The chain in the model's frame, or nothing. A few of its views propose, and more judge."""
    views = list(chain)
    judges = views[:: 1 + len(views) // JUDGES]
    changes = [
        inverse(chain[view]) @ pose
        for view in judges[:: 1 + len(judges) // 3]
        for pose in view.best_poses(model)
    ]
    options, least = np.reshape(changes, (-1, 4, 4)), LEAST_QUALITY
    options = options[distinct(options, model.surfels, model.diameter, 6)]
    options = (options[:, None] @ model.symmetry.near).reshape(-1, 4, 4)
    if base is not None and views[0].is_turned_over and (top := _base_of(chain)) is not None:
        # Only the sides overlap, and a can would fit better the way that it stood before.
        options = options[options[:, :3, :3] @ base[:3] @ top[:3] < -0.5]
        flips = upside_down(model.points, base, _fused(chain, model.name).points, top)
        options, least = np.concatenate([flips, options]), LEAST_QUALITY / 4
    if len(options := options[distinct(options, model.surfels, model.diameter, 60)]) == 0:
        return {}
    qualities = np.zeros(len(options))
    for view in judges:
        aligned = align(model, view.image, chain[view] @ options, FINE).poses
        options = inverse(chain[view]) @ aligned
        own, seen = _qualities(model, view, aligned)
        shown = view.image.has_reading.sum() * view.image.pixel_size**2
        qualities += own * np.sqrt(np.minimum(seen.inliers * seen.area * model.area / shown, 1))
        kept = np.argsort(-qualities, kind="stable")[: max(len(options) * 2 // 3, 3)]
        options, qualities = options[kept], qualities[kept]
    if qualities[0] < least * (len(judges) + 1):  # few judges must be surer
        return {}
    return {view: pose @ options[0] for view, pose in chain.items()}


def _fused(placed: Placed, name: str, least_spacing: float = 0) -> ObjectModel:
    views = list(placed)[:: 1 + len(placed) // FUSED_VIEWS]
    poses, parts = np.array([placed[view] for view in views]), [v.patch.surfels for v in views]
    some = map(transform_points, inverse(poses), (part[:200][POINT] for part in parts), strict=True)
    diameter = diameter_of(np.concatenate(list(some)))
    spacing = max(spacing_for(2 * diameter**2, diameter), 1.3 * min(v.patch.spacing for v in views))
    spacing = max(spacing, min(diameter / 30, least_spacing))
    surfels, _ = fuse(parts, [view.image for view in views], poses, spacing)
    has_color = all(view.patch.has_color for view in views)
    return ObjectModel(shuffled(surfels), spacing, has_color, name)
