import numpy as np
import pytest
from scene.tabletop import TABLE, ball, box, can, frame, iou

import pcl_ga
from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.scene.extraction import SegmentedFrame
from pcl_ga.scene.pointing import Pointer
from pcl_ga.scene.workspace import Workspace

TURNTABLE = can(0, 0, radius=0.13, height=0.03)


def extracted(cloud, box=None, depth_range=None, pixel=None, pixel_box=None):
    frame = SegmentedFrame.of(cloud, Workspace.of(box, depth_range))
    return cloud.select(frame.chosen(Pointer.of(pixel, pixel_box))[0])


def cut(cloud, **bounds):
    return np.isin(cloud.source_index, extracted(cloud, **bounds).source_index)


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
        ({"pixel": (320, 240)}, "no object at column 320"),
        ({"pixel": (240, 600)}, "outside"),
        ({"pixel": (1, 2, 3)}, "a column and a row"),
        ({"pixel_box": (0, 0, 99, 99)}, "only background"),
        ({"pixel_box": (0, 0, np.nan, 99)}, "four numbers"),
    ],
)
def test_says_why_there_is_no_object(bounds, cause):
    with pytest.raises(InputError, match=cause):
        extracted(frame(TABLE)[0], **bounds)


def pixels_of(cloud, chosen):
    return np.column_stack(np.divmod(cloud.source_index[chosen], 640)[::-1])


@pytest.mark.parametrize("number", [2, 3, 4])
def test_a_pixel_or_a_pixel_box_picks_one_of_several_that_touch(number):
    cloud, truth = frame(TABLE, box(-0.085, 0), can(0, 0), ball(0.075, 0))
    pixels = pixels_of(cloud, truth == number)
    roughly = [*pixels.min(axis=0) - 12, *pixels.max(axis=0) + 12]
    assert iou(cut(cloud, pixel=np.median(pixels, axis=0)), truth == number) > 0.9
    assert iou(cut(cloud, pixel_box=roughly), truth == number) > 0.9


def test_several_pixels_or_a_box_join_the_parts_of_an_object():
    cloud, truth = frame(TABLE, box(0, 0, (0.06, 0.05, 0.03)), can(0, 0, on=0.06), ball(0.2, 0))
    whole = (truth == 2) | (truth == 3)
    base, top = (pixels_of(cloud, truth == number)[-300] for number in (2, 3))
    assert iou(cut(cloud, pixel=[base, top]), whole) > 0.9
    pixels = pixels_of(cloud, whole)
    assert iou(cut(cloud, pixel_box=[pixels.min(axis=0), pixels.max(axis=0)]), whole) > 0.9


def test_an_unorganized_cloud_has_no_pixels_to_point_at():
    cloud = Cloud.from_arrays(frame(TABLE, ball(0, 0))[0].points)
    with pytest.raises(InputError, match="not organized"):
        extracted(cloud, pixel=(320, 240))


def test_extract_skips_empty_frames_and_takes_every_nth(tmp_path):
    cloud, truth = frame(TABLE, ball(-0.06, 0), ball(0.06, 0))
    pixel = np.median(pixels_of(cloud, truth == 3), axis=0)
    frames = [cloud, cloud, np.zeros((4, 4, 3)), cloud, cloud]
    with pytest.warns(UserWarning, match="skipped 1 frames"):
        files = pcl_ga.extract(frames, "ball", tmp_path, pixel=pixel, every=2)
    assert [file.name for file in files] == ["0000.pcd", "0002.pcd"]
    assert pcl_ga.read(files[0]).centroid[0] > 0.04
