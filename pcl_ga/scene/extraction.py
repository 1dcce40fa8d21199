"""Cut one object out of a camera frame, to make a view for a data set."""

from dataclasses import dataclass

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices, Mask
from pcl_ga.core.planes import Plane
from pcl_ga.core.transforms import Vectors, norms, unit
from pcl_ga.core.voxels import connected_components, depth_noise, voxelise
from pcl_ga.errors import InputError
from pcl_ga.scene.pointing import Pointer
from pcl_ga.scene.segmentation.convex_parts import MAX_PART_VOXELS, PART_LEAF, RIPPLE_LEVEL
from pcl_ga.scene.segmentation.pipeline import segment
from pcl_ga.scene.segmentation.survey import Survey
from pcl_ga.scene.turntable import OBJECT_GAP, Turntable, find_turntable
from pcl_ga.scene.workspace import Workspace

ATTENTION = 15  # degrees from the middle of the view at which an object counts 1/e as much
AMBIGUOUS_SHARE = 0.5  # of the first object's prominence, from which the choice would be a guess
MIN_FLOOR = 50  # pixels of a hole in an object, from which it may be its floor
MAX_CLEARANCE = 0.015  # metres over its support within which an object's lowest points are seen


@dataclass(frozen=True, eq=False)
class SegmentedFrame:
    """A segmented frame, to cut an object from. The arrays have a row for each point."""

    cloud: Cloud
    planes: list[Plane]
    segments: Indices
    objects: Indices
    """0 for background"""
    wanted: Mask
    """In the workspace, which here may cut through a segment, to take an object off its base"""
    is_raised: Mask
    """In the workspace, and on an object or off the planes. What a hand or a robot holds may be
    part of a segment that is too large for an object."""

    @classmethod
    def of(cls, cloud: Cloud, workspace: Workspace) -> SegmentedFrame:
        workspace.require_points(cloud)
        survey = Survey.of(cloud)
        found = segment(cloud, survey=survey)
        wanted = workspace.holds(cloud.points, cloud.viewpoint)
        rows = _with_floors(cloud, found.object_labels)
        objects = found.object_labels[rows]
        is_raised = wanted & ~_is_on(survey.planes, cloud, objects == 0)
        return cls(cloud, survey.planes, found.labels[rows], objects, wanted, is_raised)

    def chosen(self, pointer: Pointer | None) -> tuple[Mask, Turntable | None]:
        """The points of the object that is pointed at, or else stands out in the middle of the
        view, and its turntable. They lie in the workspace, and not on a table or turntable."""
        cloud, wanted = self.cloud, self.wanted
        own = self.objects > 0 if pointer is None else pointer.pick(cloud, self.objects * wanted)
        own, turntable = self.off_turntable(own)
        own &= wanted
        if not own.any():
            raise InputError(
                f"{cloud.name} shows only background there; "
                "the object must be 3 to 60 cm long, and stand 1 cm or more above the table"
            )
        if pointer is None:
            line_of_sight = np.median(unit(cloud.points[wanted] - cloud.viewpoint), axis=0)
            own[own] = _most_prominent(cloud.select(own), line_of_sight.astype(np.float32))
        return own, turntable

    def off_turntable(self, own: Mask) -> tuple[Mask, Turntable | None]:
        """Those points without a turntable that is among them, and that turntable."""
        own, turntable = own.copy(), find_turntable(self.cloud.select(own)) if own.any() else None
        if turntable:
            own[own] = ~turntable.holds
        return own, turntable

    def support(self, own: Mask, turntable: Turntable | None = None) -> Vectors | None:
        """The plane that those points stand on, as its normal and offset; None in the air."""
        points = self.cloud.points[own]
        noise = float(np.median(depth_noise(points, self.cloud.viewpoint)))
        planes = [turntable.plane] if turntable else []
        for plane in planes + self.planes:  # the fullest first, so a table before its wall
            lowest = np.quantile(plane.heights(points), 0.01)
            if -2 * noise < lowest < MAX_CLEARANCE + 2 * noise:
                # Depth cameras bend planes, so it is the tangent under the object.
                middle, along = points.mean(axis=0), 0.05 * plane.axes[:2]
                around = middle + np.vstack([along, -along])
                around -= plane.heights(around)[:, None] * plane.normal
                flat = Plane.through(around, self.cloud.viewpoint)
                return np.append(flat.normal, -flat.normal @ flat.origin).astype(float)
        return None


def _is_on(planes: list[Plane], cloud: Cloud, among: Mask) -> Mask:
    is_on, rows = np.zeros(len(cloud), bool), np.flatnonzero(among)
    points = cloud.points[rows]
    noise = depth_noise(points, cloud.viewpoint)
    for plane in planes:
        is_on[rows[plane.within(points, noise, RIPPLE_LEVEL)]] = True
    return is_on


def _with_floors(cloud: Cloud, objects: Indices) -> Indices:
    """For each point, the row whose labels it takes. By depth, the floor of a bowl is the table.
    But the bowl surrounds it in the picture, and its colour is more like the bowl's."""
    import cv2

    rows, colors = np.arange(len(cloud)), cloud.colors
    if colors is None or not cloud.is_organized:
        return rows
    row_at = cloud.scatter(rows, -1)
    is_object = (row_at >= 0) & (objects[row_at] > 0)
    closed = cv2.morphologyEx(is_object.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5)))
    _, holes, boxes, _ = cv2.connectedComponentsWithStats(1 - closed, connectivity=4)
    outside = row_at[(holes == boxes[1:, 4].argmax() + 1) & (row_at >= 0)] if len(boxes) > 1 else []
    for number, (left, top, width, height, area) in enumerate(boxes):
        if number == 0 or not MIN_FLOOR < area < boxes[1:, 4].max():
            continue
        window = np.s_[max(top - 4, 0) : top + height + 4, max(left - 4, 0) : left + width + 4]
        is_hole, near = holes[window] == number, row_at[window]
        rim = near[(cv2.dilate(is_hole.view(np.uint8), np.ones((9, 9))) > 0) & is_object[window]]
        floor = near[is_hole & (near >= 0)]
        if min(len(rim), len(floor), len(outside)) == 0:
            continue
        host = rim[objects[rim] == np.bincount(objects[rim]).argmax()]
        middle = cloud.points[floor].mean(axis=0)
        table = outside[:: 1 + len(outside) // 5000]
        table = table[np.argsort(norms(cloud.points[table] - middle))[:200]]
        own, its, tables = (np.median(colors[some], axis=0) for some in (floor, host, table))
        gap = norms(middle - cloud.points[host].mean(axis=0))
        is_within = (
            len(host) > 0.7 * len(rim) and gap < np.ptp(cloud.points[host], axis=0).max() / 2
        )
        if is_within and 2 * norms(own - its) < norms(own - tables):
            rows[floor] = host[0]
    return rows


def _most_prominent(things: Cloud, line_of_sight: Floats) -> Mask:
    voxels, voxel_of_point = voxelise(things, PART_LEAF, MAX_PART_VOXELS)
    component = connected_components(voxels.within(OBJECT_GAP), len(voxels))
    off_centre = norms(unit(voxels.points - things.viewpoint) - unit(line_of_sight[None]))
    prominence = np.bincount(component, np.exp(-((off_centre / np.radians(ATTENTION)) ** 2)))
    prominence[np.bincount(component) < voxels.least_part] = 0
    if not prominence.any():
        raise InputError(f"{things.name} has only specks there; widen `depth_range=` or `box=`")
    count = np.count_nonzero(prominence > AMBIGUOUS_SHARE * prominence.max())
    if count > 1:
        raise InputError(
            f"{things.name} shows {count} objects alike in prominence; "
            "point at one with `pixel=` or `pixel_box=`, or narrow `depth_range=` or `box=`"
        )
    return component[voxel_of_point] == prominence.argmax()
