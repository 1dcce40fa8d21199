"""A first, coarse look at a scene: its tables, floors, walls and bins, and the sensor's noise."""

from dataclasses import dataclass, replace

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats, Indices
from pcl_ga.core.planes import BACKGROUND_AREA, Plane, find_planes
from pcl_ga.core.transforms import norms
from pcl_ga.core.voxels import Voxels, labels_of_voxels, voxelise
from pcl_ga.scene.segmentation.convex_parts import MAX_CURVATURE
from pcl_ga.scene.workspace import Workspace

LEAF = 0.015  # metres: coarse enough to be quick, and to average out a stereo camera's ripples
MAX_VOXELS = 60_000
POINTS_A_VOXEL = 1.5  # that the fine voxels must hold, or else they grow: with fewer, holes appear
BIN_AREA = 0.035  # m² of outline from which a walled floor is a bin's or a shelf's, and no pan's
BARE_SHARE = 0.2  # of its outline, that such a plane must show; less is a chance alignment
WALL_HEIGHT = 0.04  # metres; a lower rim is a tray's or a plate's
WALLED_SHARE = 0.55  # of the directions: a shelf has three walls
CLEAR_LEVEL = 0.9  # under this, a coarse voxel holds nothing but the plane
FARTHEST_TABLE = 2.5  # metres; beyond, depth cameras can't resolve what a hand lifts


@dataclass(frozen=True, eq=False)
class Survey:
    voxels: Voxels
    voxel_of_point: Indices
    planes: list[Plane]
    """The background's, each bent to its points and with its own roughness"""
    roughness: float
    """Of the frame: its depth noise over that of a Kinect"""

    @classmethod
    def of(cls, cloud: Cloud) -> Survey:
        voxels, voxel_of_point = voxelise(replace(cloud, colors=None), LEAF, MAX_VOXELS)
        # Voxels average noise away, so it is measured on single points.
        rows = labels_of_voxels(np.arange(len(cloud), dtype=np.int32), voxel_of_point, len(voxels))
        planes = [
            plane.fitted(voxels, cloud.points.take(rows, axis=0))
            for plane in find_planes(voxels, cloud.viewpoint, BIN_AREA / 2)
            if _is_background(plane, voxels, cloud.viewpoint)
        ]
        roughness = float(np.median([plane.roughness for plane in planes] or 1))
        return cls(voxels, voxel_of_point, planes, roughness)

    def close_look(self, cloud: Cloud, leaf: float, max_voxels: int) -> tuple[Voxels, Indices]:
        """Voxels of the scene or a part of it, as near to `leaf` as its density allows."""
        typical = np.median(np.bincount(self.voxel_of_point)[self.voxel_of_point[::16]])
        filled = self.voxels.leaf * np.sqrt(POINTS_A_VOXEL / typical)
        return voxelise(cloud, max(leaf, float(filled)), max_voxels, self.roughness, grows=False)

    def clear_numbers(self, workspace: Workspace, viewpoint: Floats) -> Indices:
        """For each point: 0 if it needs a closer look, or else its plane's number, or −1 for none.

        No look is needed at a bare plane, outside the workspace, or far behind the scene.
        """
        voxels = self.voxels
        ranges = norms(voxels.points - viewpoint)
        farthest = max(FARTHEST_TABLE, 2 * np.median(ranges[self.voxel_of_point[::64]]))
        wanted = workspace.holds(voxels.points, viewpoint)
        if workspace.is_everywhere:
            wanted &= ranges < farthest
        labels = np.where(wanted, 0, -1).astype(np.int32)
        for label, plane in enumerate(self.planes, 1):
            is_clear = plane.is_near(voxels, CLEAR_LEVEL) & (plane.faces_like(voxels) | ~wanted)
            labels[is_clear & (labels <= 0)] = label
        edges = voxels.within(1.5)
        first, second = edges.T
        labels[edges[(labels[first] != labels[second]) & (wanted[first] | wanted[second])]] = 0
        return labels.take(self.voxel_of_point)


def _is_background(plane: Plane, voxels: Voxels, viewpoint: Floats) -> bool:
    if plane.area < BACKGROUND_AREA and not _is_covered_or_walled(plane, voxels, viewpoint):
        return False
    # A slice through dust or foliage has as many points, but is nowhere flat.
    return bool(np.median(voxels.curvatures[plane.is_near(voxels, 1)]) < MAX_CURVATURE)


def _is_covered_or_walled(plane: Plane, voxels: Voxels, viewpoint: Floats) -> bool:
    """Whether a plane with little in sight is a crowded table, or the floor of a bin or shelf."""
    outline = plane.outline
    if outline is None or not BIN_AREA < outline.area < plane.area / BARE_SHARE:
        return False
    heights = plane.heights(voxels.points)
    behind = voxels.points[heights < -2 * voxels.noise]
    seen_through = outline.margins(plane.crossings(behind, viewpoint)) > voxels.leaf
    if seen_through.sum() * voxels.leaf**2 > 0.1 * plane.area:  # tops of boxes, with gaps between
        return False
    risen = plane.footprints(voxels.points[heights > WALL_HEIGHT])
    margins = outline.margins(risen)
    if outline.area >= BACKGROUND_AREA and (margins > 0).any():
        return True
    around = risen[(margins < voxels.leaf) & (margins > -4 * voxels.leaf)]
    return len(around) > 0 and outline.surrounded_share(around) >= WALLED_SHARE
