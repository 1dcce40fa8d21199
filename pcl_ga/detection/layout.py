"""Where in a frame objects may be: off its large planes, and perhaps in its segments."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices, Mask
from pcl_ga.core.planes import Plane, find_planes
from pcl_ga.core.transforms import unit
from pcl_ga.core.voxels import connected_components, depth_noise
from pcl_ga.detection.targets import Targets
from pcl_ga.pose.frame import DepthImage, Frame
from pcl_ga.pose.surfels import POINT, Surfels, voters
from pcl_ga.recognition.classifier import Matches
from pcl_ga.runtime.workers import Workers
from pcl_ga.scene.segmentation.pipeline import segment
from pcl_ga.scene.segmentation.result import Labels
from pcl_ga.scene.segmentation.survey import Survey
from pcl_ga.scene.workspace import Workspace

GRID = 0.0035  # metres between the points that are segmented
LEAST_PIXELS = 60  # of a segment, or of a pose that can be judged
MAX_GROUPS = 120  # that are described in a frame
LEAST_SUPPORT = 0.008  # m² in sight, of a floor on which flat things are sought
STEPS_ACROSS = 18  # a model of that many voting steps


class Group(NamedTuple):
    """A segment or some that touch, and what the descriptor makes of them."""

    labels: tuple[int, ...]
    pixels: Indices
    cloud: Cloud
    matches: Matches


@dataclass(frozen=True, eq=False)
class Layout:
    frame: Frame
    plane_areas: Floats
    """For each pixel, the m² of the plane that it lies on; infinite outside the workspace"""
    survey: Survey
    segments: Labels
    """For each pixel, its segment or 0"""
    groups: list[Group]
    first_flat: int = 1
    """The labels from here on are of what only the picture shows"""
    least_labels: int = 1
    """That `sizes` counts, so that labels keep their rows when segments are explained away"""
    # Its copies share these two caches.
    _images: dict[object, DepthImage] = field(default_factory=dict)
    _samples: dict[float, Surfels] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: Frame, targets: Targets, workspace: Workspace, workers: Workers) -> Layout:
        """A lone model needs no segments, which only tell what to try where."""
        layout = cls.bare(frame, workspace, with_segments=bool(targets.gallery))
        if not targets.gallery:
            return layout
        sizes = layout.sizes
        singles = [
            (label,) for label in np.argsort(-sizes).tolist() if sizes[label] >= LEAST_PIXELS
        ]
        groups = [*singles, *layout._unions(len(sizes), len(singles))]
        return replace(layout, groups=layout._described(groups, targets, workers))

    @classmethod
    def bare(cls, frame: Frame, workspace: Workspace, *, with_segments: bool = True) -> Layout:
        """Before anything is described."""
        grid = _Grid(frame, frame.pixels_for(GRID))
        cloud, areas = grid.cloud, np.zeros(len(grid.cloud), np.float32)
        survey = Survey.of(cloud if with_segments else _Grid(frame, 2 * grid.stride).cloud)
        noise = depth_noise(cloud.points, cloud.viewpoint)
        for plane in survey.planes:
            areas[plane.within(cloud.points, noise, 1.1)] = _area_of(plane)
        areas[~workspace.holds(cloud.points, cloud.viewpoint)] = np.inf
        layout = cls(frame, grid.image(areas), survey, np.zeros(frame.camera.shape, np.int32), [])
        if not with_segments:
            return layout

        parts = segment(cloud, workspace=workspace, survey=survey)
        segments = grid.image(parts.object_labels)
        if frame.picture is not None:
            from pcl_ga.scene.cutouts import cut_out

            support = grid.image(parts.labels == parts.support)
            segments = cut_out(frame.picture, segments, support, frame.depth > 0)
            segments[np.isinf(layout.plane_areas)] = 0
        return replace(layout, segments=segments, first_flat=int(parts.object_labels.max()) + 1)

    @cached_property
    def sizes(self) -> Indices:
        """Each segment's pixels."""
        return np.bincount(self.segments[self.segments > 0], minlength=self.least_labels)

    @cached_property
    def supports(self) -> list[Plane]:
        """The fullest planes that face the camera, however crowded they are."""
        eye = self.frame.cloud.viewpoint
        planes = islice(find_planes(self.survey.voxels, eye, LEAST_SUPPORT), 4)
        facing = [one for one in planes if one.normal @ unit(eye - one.origin) > 0.4]
        others = [one for one in facing if abs(facing[0].heights(one.origin)) > 0.05]
        return facing[:1] + others[:1]

    def image(self, diameter: float) -> DepthImage:
        """The frame's, with its bare planes lowered: those too large for an object of that size."""
        image = self.frame.image(diameter)
        large = (area for area in map(_area_of, self.survey.planes) if area > diameter**2 / 2)
        least = min(large, default=np.inf)
        if (image, least) not in self._images:
            size = round(self.frame.camera.intrinsics.fx / image.camera.intrinsics.fx)
            rows, columns = (
                np.arange(size // 2, side + size // 2, size) for side in self.segments.shape
            )
            areas, segments = (
                layer.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
                for layer in (self.plane_areas, self.segments)
            )
            self._images[image, least] = image.lowered((areas >= least) & (segments == 0))
        return self._images[image, least]

    def samples(self, step: float) -> Surfels:
        """For voting: about `step` apart, off the planes, and with the outlines."""
        if step not in self._samples:
            image = self.image(STEPS_ACROSS * step)
            every = max(int(step / image.pixel_size / 2.2), 1)
            pixels = image.pixels[::every, ::every]
            pixels = pixels[pixels[..., 5] != 0]
            self._samples[step] = voters(np.concatenate([pixels, image.outline]), step)
        return self._samples[step]

    def unexplained(self, step: float, explained: Mask) -> Surfels:
        samples = self.samples(step)
        return samples[~self.frame.at(explained, samples[POINT])]

    def as_described(self, cloud: Cloud) -> Cloud:
        """A monochrome frame's greys would mislead the descriptor."""
        return cloud if self.frame.has_color else replace(cloud, colors=None)

    def without(self, explained: Mask, targets: Targets, workers: Workers) -> Layout:
        """With what is left of its segments. An object that was merged with one that is now
        explained can be described by itself."""
        if not self.groups or not explained.any():
            return self
        from pcl_ga.core.masks import grown

        segments = np.where(grown(explained, 3), 0, self.segments)
        left = replace(self, segments=segments, least_labels=len(self.sizes))
        sizes = left.sizes
        is_whole = sizes > 0.85 * self.sizes
        kept = [group for group in self.groups if is_whole[list(group.labels)].all()]
        labels = np.flatnonzero(~is_whole & (sizes > 0.1 * self.sizes) & (sizes > 3 * LEAST_PIXELS))
        groups = left._described([(label,) for label in labels.tolist()], targets, workers)
        return replace(left, groups=kept + groups)

    def _described(
        self, groups: list[tuple[int, ...]], targets: Targets, workers: Workers
    ) -> list[Group]:
        pixels = np.flatnonzero(self.segments)
        order = np.argsort(self.segments.take(pixels).astype(np.uint16), kind="stable")
        own = np.split(pixels[order], self.sizes.cumsum())

        def described(labels: tuple[int, ...]) -> Group | None:
            pixels = np.concatenate([own[label] for label in labels])
            cloud = self.as_described(self.frame.cut(pixels))
            matches = targets.match(cloud, hidden=False)
            return matches and Group(labels, pixels, cloud, matches)

        return [group for group in workers.each(described, groups[:MAX_GROUPS]) if group]

    def _unions(self, count: int, most: int) -> list[tuple[int, ...]]:
        """Touching pairs, and larger groups that touch nothing else. Shape alone can't tell a
        duck's head from a ball that lies against it."""
        grid, depth, found = self.segments[::2, ::2], self.frame.depth[::2, ::2], []
        for here, there in ((np.s_[2:], np.s_[:-2]), (np.s_[:, 2:], np.s_[:, :-2])):
            meet = (grid[here] != grid[there]) & (grid[here] > 0) & (grid[there] > 0)
            a, b, near, far = (
                layer[side][meet] for layer in (grid, depth) for side in (here, there)
            )
            touch = (np.abs(near - far) < 0.025) | (near * far == 0)
            found.append((np.minimum(a, b) * count + np.maximum(a, b))[touch])
        codes, lengths = np.unique(np.concatenate(found), return_counts=True)
        if not len(codes):
            return []
        longest: Indices = codes[np.argsort(-lengths, kind="stable")]
        pairs = np.column_stack([longest // count, longest % count])
        parts = connected_components(pairs, count)
        larger = [np.flatnonzero(parts == part) for part in np.flatnonzero(np.bincount(parts) > 2)]
        return [tuple(group.tolist()) for group in [*larger, *pairs[:most]] if len(group) < 9]


def _area_of(plane: Plane) -> float:
    return float(np.float32(plane.outline.area if plane.outline else plane.area))


class _Grid:
    """The points in every so many rows and columns of a frame."""

    def __init__(self, frame: Frame, stride: int) -> None:
        height, width = self._shape = frame.camera.shape
        self.stride = stride = stride if len(frame.cloud) > 2000 * stride**2 else 1
        rows, columns = (np.arange(stride // 2, side, stride) for side in (height, width))
        pixels = (width * rows[:, None] + columns).ravel()
        points = frame.point_of_pixel[pixels]
        self._cells, self._size = np.flatnonzero(points >= 0), (len(rows), len(columns))
        self.cloud = frame.cloud.select(points[self._cells])

    def image(self, values: np.ndarray) -> np.ndarray:
        """At the frame's resolution, from a value for each point."""
        cells = np.zeros(self._size, values.dtype)
        cells.put(self._cells, values)
        rows, columns = (
            np.minimum(np.arange(side) // self.stride, size - 1)
            for side, size in zip(self._shape, self._size, strict=True)
        )
        return cells.take(columns, axis=1).take(rows, axis=0)
