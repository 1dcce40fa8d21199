"""An object's recorded views, ready to be aligned with each other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Poses, Vectors, dot, inverse, unit
from pcl_ga.datasets.placement import Placement
from pcl_ga.errors import InputError
from pcl_ga.pose.alignment import MEASURE, Overlap, align
from pcl_ga.pose.frame import DepthImage, Frame
from pcl_ga.pose.model import MIN_SURFELS, ObjectModel, diameter_of
from pcl_ga.pose.surfels import COLOR, NORMAL, POINT, Surfels, shuffled
from pcl_ga.pose.voting import searched_poses

LEAST_QUALITY = 0.3  # under which a view is not placed; see `qualities_of`
LEAST_COSINE = 0.35  # surface that slants more to its camera is too noisy to keep
LEAST_ARC = 10  # degrees that a camera must go round, to show that a round object did not turn
LEAST_SHADED = 8  # views, from which the lamp's shading can be told from the object's colours


@dataclass(frozen=True, eq=False)
class PreparedView:
    number: int
    image: DepthImage
    patch: ObjectModel
    """Its surface, in its camera's frame"""
    placement: Placement | None = None

    @cached_property
    def from_cloud(self) -> Poses:
        return inverse(self.image.camera.pose)

    @property
    def is_turned_over(self) -> bool:
        return bool(self.placement and self.placement.is_turned_over)

    def motion_from(self, before: PreparedView) -> Poses | None:
        """From its camera to this one's, if the recording tells."""
        if not (self.placement and before.placement and self.placement.run == before.placement.run):
            return None
        motion = self.placement.pose @ inverse(before.placement.pose)
        return self.from_cloud @ motion @ before.image.camera.pose

    def best_poses(self, model: ObjectModel) -> Poses:
        return searched_poses(model, self.image, self.image.has_reading)


ViewPoses = dict[PreparedView, Poses]
"""Each view's pose, from a common frame to its camera's"""


def prepare_views(
    clouds: Sequence[Cloud], recordings: Sequence[str], name: str, fineness: float = 2
) -> list[PreparedView]:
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
            views.append(PreparedView(number, image, patch))
    if not views:
        raise InputError(f"{name} has too little surface to be located; add a fuller view")
    return views


def with_placements(
    views: list[PreparedView], clouds: Sequence[Cloud], placements: Sequence[Placement | None]
) -> list[PreparedView]:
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

    if len(images) >= LEAST_SHADED:
        sample = np.concatenate([image.surfels[image.has_reading][::7] for image in images])
        brightness = np.log(sample[COLOR].sum(axis=1) + 30)
        lamp = np.linalg.lstsq(terms(sample), brightness - brightness.mean(), rcond=0.01)[0]
        for image in images:
            seen = image.surfels[image.has_reading]
            gains = np.exp(-terms(seen) @ lamp).clip(0.5, 2)[:, None]
            image.surfels[image.has_reading, 6:] = np.minimum(seen[COLOR] * gains, 255)


def qualities_of(model: ObjectModel, view: PreparedView, poses: Poses) -> tuple[Vectors, Overlap]:
    """The share of the surface that agrees, and up to twice that by pattern. A view is cut out,
    so where it has no reading, it mostly has no object either."""
    seen = align(model, view.image, poses, MEASURE).overlap
    share = seen.inliers * (1 - seen.misfit) - seen.clashing / 2 - seen.violating - seen.missing / 4
    return share + np.maximum(share, 0) * seen.pattern, seen
