"""Segmentation beyond one flat table under a Kinect."""

from dataclasses import replace

import numpy as np
import pytest
from scene.tabletop import TABLE, WALL, assert_objects_are, ball, box, can, cluttered, frame

import pcl_ga
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.mesh import merged
from pcl_ga.core.transforms import inverse
from pcl_ga.errors import InputError
from pcl_ga.scene.segmentation.pipeline import segment
from pcl_ga.scene.segmentation.survey import Survey
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.conditions import DepthSensor
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame

THINGS = can(-0.08, 0.02), ball(0.07, -0.02)


def rippling(ripple):
    return DepthSensor(noise=0.0005, ripple=ripple, step=0.001, smear=2, grazing=0.05)


def test_the_measured_noise_follows_the_sensors():
    calm, rough = (Survey.of(cluttered(sensor=rippling(r))[0]).roughness for r in (0.004, 0.008))
    assert rough / calm == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("ripple", [0.003, 0.009])
def test_a_rippling_table_stays_background(ripple):
    cloud, truth = frame(TABLE, *THINGS, sensor=rippling(ripple))
    assert_objects_are(segment(cloud), truth, [2, 3], 0.75)


def test_a_precise_sensor_shows_a_thin_object():
    exact = DepthSensor(noise=0.0002, step=0)
    cloud, truth = frame(TABLE, box(0, 0, (0.05, 0.04, 0.003)), sensor=exact)
    assert_objects_are(segment(cloud), truth, [2], 0.8)


def test_a_table_that_the_camera_bends_stays_background():
    x, y = np.meshgrid(np.linspace(-0.35, 0.35, 40), np.linspace(-0.3, 0.3, 40))
    bent = solids.sheet(np.dstack([x, y, 0.14 * (x * x + y * y)]))  # 3 cm at the corners
    cloud, truth = frame(bent, *THINGS)
    assert_objects_are(segment(cloud), truth, [2, 3])


def test_objects_on_a_lower_table_count_too():
    lower = box(0.2, 0, (0.19, 0.25, 0.01), on=-0.17)
    upper = box(-0.2, 0, (0.19, 0.25, 0.01), on=-0.02)
    things = can(-0.25, 0), can(-0.1, 0.05), ball(0.22, 0, on=-0.15)
    cloud, truth = frame(upper, lower, *things, distance=1)
    assert_objects_are(segment(cloud), truth, [3, 4, 5])


@pytest.mark.parametrize("elevation", [20, 70], ids=["shelf", "bin"])
def test_a_small_bin_or_shelf_is_background(elevation):
    walls = [box(x, 0, (0.005, 0.13, 0.06)) for x in (-0.18, 0.18)]
    walls += [box(0, y, (0.18, 0.005, 0.06)) for y in (0.13, -0.13)[: 1 + (elevation > 45)]]
    container = merged([box(0, 0, (0.18, 0.13, 0.005), on=-0.01), *walls])
    cloud, truth = frame(container, *THINGS, elevation=elevation, distance=0.7)
    found = segment(cloud)
    assert (found.object_labels[truth == 1] > 0).mean() < 0.03
    assert_objects_are(found, truth * (truth > 1), [2, 3], 0.85, others=3)


@pytest.mark.parametrize("limits", [{"box": [(0, -1, 0), (1, 1, 2)]}, {"depth_range": (0.3, 0.82)}])
@pytest.mark.parametrize("method", ["auto", "spectral"])
def test_a_workspace_leaves_out_the_other_objects(limits, method):
    cloud, truth = frame(TABLE, can(-0.08, 0.12), ball(0.08, -0.1))
    found = pcl_ga.segment(cloud, method=method, **limits)
    assert_objects_are(found, truth, [3], 0.8)
    assert found.support is not None


def test_an_empty_workspace_is_refused():
    with pytest.raises(InputError, match="in metres"):
        pcl_ga.segment(cluttered()[0], depth_range=(300, 900))


@pytest.mark.parametrize("size", [0.3, 0.6, 3])
def test_noise_gives_next_to_no_objects(size):
    dust = np.random.default_rng(0).uniform(0.5, 0.5 + size, (60_000, 3))
    assert len(segment(Cloud.from_arrays(dust)).objects()) <= 3


def in_robots_frame(table_height):
    """Unorganized, with z up, and where its sensor was."""
    cloud, truth = cluttered()
    to_table = inverse(camera.looking_down(45, 0.85, 0.03) @ camera.turned(15))
    moved = cloud.transformed(camera.turned(0, 0.8, 0, table_height) @ to_table)
    return moved.points, moved.viewpoint, truth


@pytest.mark.parametrize(("height", "place"), [(0.75, "under the table"), (0, "in the plane")])
def test_a_lost_viewpoint_is_named(height, place):
    points, sensor, truth = in_robots_frame(height)
    with pytest.raises(InputError, match=f"{place}.*`viewpoint=`"):
        segment(Cloud.from_arrays(points))
    assert_objects_are(segment(Cloud.from_arrays(points, viewpoint=sensor)), truth, [2, 3, 4])


def test_honest_frames_raise_no_alarm():
    meshes = [random_object(number) for number in range(15)]
    clouds = [cluttered_frame(meshes, number).cloud for number in range(10)]
    clouds.append(frame(TABLE, WALL, *THINGS, elevation=12)[0])
    for cloud in clouds:
        assert segment(replace(cloud, camera=None)).objects()


def test_a_tabletop_metres_away_is_refused_unless_its_scale_is_stated():
    seen = pcl_ga.simulate_frame()
    images = seen.color, 5 * seen.depth
    with pytest.raises(InputError, match=r"`depth_scale=0\.0002`"):
        segment(pcl_ga.read_rgbd(*images, intrinsics="kinect"))
    assert (
        len(segment(pcl_ga.read_rgbd(*images, intrinsics="kinect", depth_scale=2e-4)).objects())
        == 4
    )
    assert segment(pcl_ga.read_rgbd(*images, intrinsics="kinect", depth_scale=1e-3)).support


def test_labels_never_replace_the_scene(tmp_path):
    pcl_ga.write(scene := tmp_path / "scene.pcd", cluttered()[0])
    with pytest.raises(InputError, match="one of the inputs"):
        pcl_ga.segment(scene, out=scene)
