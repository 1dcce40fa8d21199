from dataclasses import replace

import numpy as np
import pytest
from things import STEPS, is_near, on_table, standing

from pcl_ga.core.mesh import merged
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.outline import FAR, align_outline
from pcl_ga.simulation import camera, solids

# A frame with a window, 1 mm thick: less than the depth's noise.
BARS = [((0.05, 0.01), (0, y)) for y in (-0.03, 0.03)] + [
    ((0.01, 0.02), (x, 0)) for x in (-0.04, 0.04)
]
GASKET = standing(
    merged([solids.moved(solids.box((*half, 0.0005)), (*at, 0)) for half, at in BARS])
)


def aligned(mesh, error, **options):
    """A plain model, on a frame that shows it painted."""
    cloud, (pose,) = on_table((solids.tinted(mesh, (0.2, 0.3, 0.7)), 25, 0.05, 0))
    return *align_outline(
        ObjectModel.from_mesh(mesh), Frame.of(cloud), pose @ error, **options
    ), pose


def test_a_flat_part_is_placed_by_its_outline_alone():
    found, seen, pose = aligned(GASKET, camera.turned(6, 0.006, -0.005))
    assert is_near(found, pose, GASKET.centre, 1.5, 0.001)
    assert seen.contrast > 0.8 and seen.inliers > 0.8


def test_a_bare_table_shows_no_contrast():
    assert aligned(GASKET, camera.turned(0, -0.25))[1].contrast < 0.2


def test_the_wide_passes_reach_over_two_centimetres():
    found, _, pose = aligned(STEPS, camera.turned(10, 0.02, 0.012), passes=FAR)
    assert is_near(found, pose, STEPS.centre, 1.5, 0.0015)


@pytest.mark.parametrize("shift", [(3, 0, 0), (0, 0, -0.7), (0, 0, -2)])
def test_a_pose_out_of_sight_or_at_the_camera_finds_nothing(shift):
    cloud, (pose,) = on_table((STEPS, 0, 0, 0))
    start = camera.turned(0, *shift) @ pose
    found, seen = align_outline(ObjectModel.from_mesh(STEPS), Frame.of(cloud), start)
    assert np.isfinite(found).all() and seen.inliers == 0


def test_without_a_picture_the_depth_shows_the_outline():
    """Of a lone face, along which the points alone could slide."""
    tile = solids.moved(solids.box((0.05, 0.03, 0.0005)), (0, 0, 0.05))
    cloud, (pose,) = on_table((tile, 25, 0.05, 0))
    frame, start = Frame.of(replace(cloud, colors=None)), pose @ camera.turned(4, 0.006, -0.005)
    found, _ = align_outline(ObjectModel.from_mesh(tile), frame, start)
    assert is_near(found, pose, tile.centre, 1.5, 0.0015)
