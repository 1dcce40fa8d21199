"""Cut one object out of a camera frame, to make a view for a data set."""

import numpy as np

from pcl_ga.core.cloud import Cloud, Floats
from pcl_ga.core.transforms import norms, unit
from pcl_ga.core.voxels import connected_components, voxelise
from pcl_ga.errors import InputError
from pcl_ga.scene.pointing import Pointer
from pcl_ga.scene.segmentation.pipeline import segment
from pcl_ga.scene.settings import EXTRACTION, PARTS
from pcl_ga.scene.turntable import on_turntable
from pcl_ga.scene.workspace import EVERYWHERE, Workspace


def cut_out_object(
    cloud: Cloud, workspace: Workspace = EVERYWHERE, pointer: Pointer | None = None
) -> Cloud:
    """The object that is pointed at, or else stands out in the middle of the view.

    It comes without its table or turntable, and only with its points in the workspace.
    """
    workspace.require_points(cloud)
    wanted = workspace.holds(cloud.points, cloud.viewpoint)
    # Here the workspace may cut through a segment, to take an object off its base.
    objects = segment(cloud).object_labels
    on_objects = objects > 0 if pointer is None else pointer.pick(cloud, objects * wanted)
    if on_objects.any():
        on_objects[on_objects] = ~on_turntable(cloud.select(on_objects))
    on_objects &= wanted
    if not on_objects.any():
        raise InputError(
            f"{cloud.name} shows only background there; "
            "the object must be 3 to 60 cm long, and stand 1 cm or more above the table"
        )
    if pointer is not None:
        return cloud.select(on_objects)
    line_of_sight = np.median(unit(cloud.points[wanted] - cloud.viewpoint), axis=0)
    return _most_prominent(cloud.select(on_objects), line_of_sight.astype(np.float32))


def _most_prominent(things: Cloud, line_of_sight: Floats) -> Cloud:
    voxels, voxel_of_point = voxelise(things, PARTS.leaf, PARTS.max_voxels)
    piece = connected_components(voxels.within(EXTRACTION.gap), len(voxels))
    off_centre = norms(unit(voxels.points - things.viewpoint) - unit(line_of_sight[None]))
    prominence = np.bincount(piece, np.exp(-((off_centre / np.radians(EXTRACTION.attention)) ** 2)))
    prominence[np.bincount(piece) < voxels.least_part] = 0
    if not prominence.any():
        raise InputError(f"{things.name} has only crumbs there; widen `depth_range=` or `box=`")
    rivals = np.count_nonzero(prominence > EXTRACTION.rival_share * prominence.max())
    if rivals > 1:
        raise InputError(
            f"{things.name} shows {rivals} objects alike in prominence; "
            "point at one with `pixel=` or `pixel_box=`, or narrow `depth_range=` or `box=`"
        )
    return things.select(piece[voxel_of_point] == prominence.argmax())
