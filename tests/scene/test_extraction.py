import numpy as np
import pytest
from scene.tabletop import TABLE, ball, box, can, frame, iou

from pcl_ga.errors import InputError
from pcl_ga.scene.extraction import cut_out_object

TURNTABLE = can(0, 0, radius=0.13, height=0.03)


def cut(cloud, **bounds):
    return np.isin(cloud.source_index, cut_out_object(cloud, **bounds).source_index)


@pytest.mark.parametrize("elevation", [30, 60])
@pytest.mark.parametrize(
    "thing",
    [
        ball(0, 0, on=0.03),
        box(0, 0, (0.1, 0.03, 0.1), on=0.03),
        box(0.02, 0, (0.05, 0.03, 0.008), on=0.03),
    ],
    ids=["ball", "tall box", "flat box"],
)
def test_leaves_out_the_turntable(thing, elevation):
    cloud, truth = frame(TABLE, TURNTABLE, thing, elevation=elevation, distance=0.75)
    assert iou(cut(cloud), truth == 3) > 0.9


def test_a_square_base_is_part_of_the_object():
    cloud, truth = frame(TABLE, box(0, 0, (0.1, 0.1, 0.015)), can(0, 0, on=0.03))
    assert iou(cut(cloud), truth > 1) > 0.9


def test_prefers_the_middle_of_the_view():
    cloud, truth = frame(TABLE, ball(0, 0), can(0.26, 0.1))
    assert iou(cut(cloud), truth == 2) > 0.9


def test_a_range_or_box_chooses_between_rivals():
    cloud, truth = frame(TABLE, ball(-0.06, -0.08), ball(0.06, 0.08))
    with pytest.raises(InputError, match="2 objects"):
        cut(cloud)
    assert iou(cut(cloud, depth_range=(0.3, 0.83)), truth == 2) > 0.9
    assert iou(cut(cloud, box=[(1, 1, 2), (0, -1, 0)]), truth == 3) > 0.9


@pytest.mark.parametrize(
    ("bounds", "cause"),
    [
        ({}, "only background"),
        ({"depth_range": (300, 900)}, "no points"),
        ({"depth_range": (1, 2, 3)}, "two numbers"),
        ({"box": "wide"}, "six numbers"),
    ],
)
def test_says_why_there_is_no_object(bounds, cause):
    with pytest.raises(InputError, match=cause):
        cut_out_object(frame(TABLE)[0], **bounds)
