from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from ray_caster import cast_rays
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga.core.camera import Intrinsics
from pcl_ga.core.cloud import Cloud
from pcl_ga.core.mesh import Mesh, merged, sphere_directions
from pcl_ga.core.transforms import inverse, transform_points
from pcl_ga.datasets.rendered import render_dataset, render_views
from pcl_ga.errors import InputError
from pcl_ga.simulation import solids
from pcl_ga.simulation.camera import KINECT, Canvas, random_view, render_view, turned
from pcl_ga.simulation.conditions import Conditions, DepthSensor, Light
from pcl_ga.simulation.random_objects import KINDS, random_object

LENS, SHAPE = Intrinsics(70, 60, 21.3, 17.8), (37, 45)


def random_pose(rng, distance):
    pose = turned(0, z=distance)
    pose[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return pose


def assert_agrees_with_rays(mesh, pose):
    drawn, cast = mesh.depth_image(pose, LENS, SHAPE), cast_rays(mesh, pose, LENS, SHAPE)
    assert np.count_nonzero(np.abs(drawn - cast) > 2e-4) <= 1  # a ray may graze an edge
    return drawn


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.3, 1.5]))
def test_depth_agrees_with_a_ray_caster_also_for_faces_behind_the_camera(seed, distance):
    rng = np.random.default_rng(seed)
    soup = Mesh(rng.normal(0, 0.3, (30, 3)), np.arange(30).reshape(10, 3))
    assert_agrees_with_rays(soup, random_pose(rng, distance))


@pytest.mark.parametrize("number", range(6))
def test_depth_of_objects_agrees_with_a_ray_caster(number):
    pose = random_pose(np.random.default_rng(number), 0.35)
    assert assert_agrees_with_rays(random_object(number), pose).any()


def test_no_pixel_falls_between_faces():
    x, y = np.mgrid[-64:65:2, -64:65:2] / 64  # so that edges run through the pixels' centres
    wall = solids.sheet(np.dstack([x, y, np.ones_like(x)]))
    assert (wall.depth_image(np.eye(4), Intrinsics(64, 64, 30, 30), (61, 61)) > 0).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, -1e30])
def test_a_wild_pose_draws_without_a_crash(value):
    for place in np.ndindex(3, 4):
        pose = turned(0, z=0.4)
        pose[place] = value
        canvas = Canvas(LENS, SHAPE)
        canvas.draw(random_object(0), pose)
        assert canvas.shoot(Light(), DepthSensor(), np.random.default_rng(0)).depth.shape == SHAPE


def test_a_texture_is_drawn_in_perspective():
    ramp = np.broadcast_to(np.arange(256, dtype=np.uint8)[:, None], (2, 256, 3))
    slope = solids.sheet(np.array([[[-0.2, y, 0.4], [0.2, y, 1.0]] for y in (-1, 1)]))
    canvas = Canvas(LENS, SHAPE)
    canvas.draw(replace(slope, texture=ramp), np.eye(4))
    seen = canvas.depth > 0
    expected = 256 * (canvas.depth[seen] - 0.4) / 0.6
    np.testing.assert_allclose(canvas.albedo[seen][:, 0], expected, atol=2.5)


def wall_shot(distance, light=None, sensor=None):
    canvas = Canvas(KINECT, (200, 200))
    canvas.draw(
        solids.tinted(solids.box((9, 9, 0.1)), (0.4, 0.5, 0.6)), turned(0, z=distance + 0.1)
    )
    return canvas.shoot(light or Light(), sensor or DepthSensor(), np.random.default_rng(0))


@pytest.mark.parametrize("distance", [1, 2])
def test_depth_noise_is_as_stated_and_grows_as_the_range_squared(distance):
    depth = wall_shot(distance, sensor=DepthSensor(noise=0.003, ripple=0.004, step=0)).depth
    assert depth.std() == pytest.approx(0.005 * distance**2, rel=0.15)
    assert depth.mean() == pytest.approx(distance, abs=0.002 * distance**2)


def test_colour_follows_the_lamp_the_gains_and_the_gamma():
    light = Light((0, 0.6, -0.8), gains=(1.2, 1, 0.8), ambient=0.5, gamma=0.8, grain=2)
    color = wall_shot(1, light).color.reshape(-1, 3)
    expected = 255 * (np.array([0.4, 0.5, 0.6]) * (0.5 + 0.5 * 0.8) * light.gains) ** 0.8
    np.testing.assert_allclose(color.mean(axis=0), expected, atol=1)
    np.testing.assert_allclose(color.std(axis=0), 2, rtol=0.1)


def test_a_near_object_casts_the_projectors_shadow():
    canvas = Canvas(KINECT, (480, 640))
    canvas.draw(solids.box((9, 9, 0.1)), turned(0, z=1.1))
    canvas.draw(solids.box((0.05, 0.05, 0.001)), turned(0, z=0.5))
    depth = canvas.shoot(Light(), DepthSensor(baseline=0.075), np.random.default_rng(0)).depth
    assert np.count_nonzero(depth[240] == 0) == pytest.approx(570.3 * 0.075 * (2 - 1), abs=2)


def test_surface_samples_are_even_outward_and_only_outside():
    ball = solids.superquadric((0.05,) * 3, rings=40)
    inside_out = replace(ball, faces=ball.faces[:, ::-1])
    points, normals, colors = merged([inside_out, solids.box((0.02,) * 3)]).surface(0.004)
    np.testing.assert_allclose(points, 0.05 * normals, atol=0.003)
    assert KDTree(points).query(0.05 * sphere_directions(3000))[0].max() < 0.0045
    assert len(points) < 1.6 * 4 * np.pi * 0.05**2 / 0.004**2
    assert colors is None


def test_merged_parts_keep_their_colours():
    red, cube = np.full((4, 8, 3), (200, 0, 0), np.uint8), solids.box((0.02,) * 3)
    parts = replace(cube, texture=red), solids.tinted(cube, (0, 0, 1)), cube
    whole = merged([solids.moved(part, (0.1 * n, 0, 0)) for n, part in enumerate(parts)])
    points, _, colors = whole.surface(0.005)
    expected = np.array([(200, 0, 0), (0, 0, 255), (255, 255, 255)])
    np.testing.assert_array_equal(colors, expected[np.rint(points[:, 0] / 0.1).astype(int)])


def test_a_whole_cloud_is_drawn_as_its_mesh_is():
    mesh = random_object(2)
    points, _, colors = mesh.surface(0.002)
    pose = random_pose(np.random.default_rng(0), 0.5)
    own, tiled = (
        one.depth_image(pose, KINECT, (480, 640))
        for one in (mesh, Mesh.from_cloud(Cloud(points, colors)))
    )
    assert (np.abs(own - tiled)[own > 0] < 0.002).mean() > 0.95


def test_random_objects_are_repeatable_varied_and_of_a_size_to_lift():
    meshes = [random_object(number, 3) for number in range(4 * len(KINDS))]
    np.testing.assert_array_equal(random_object(7, 3).texture, meshes[7].texture)
    assert len({round(mesh.diameter, 6) for mesh in meshes}) == len(meshes)
    for mesh in meshes:
        assert 0.035 < mesh.diameter < 0.36
        assert mesh.diameter == pytest.approx(pdist(mesh.vertices).max(), rel=0.01)
        assert mesh.bounds[0, 2] == pytest.approx(0, abs=1e-6)


def test_views_lie_on_their_model_and_show_it_from_all_round():
    mesh = random_object(7)
    views, surface = render_views(mesh), KDTree(mesh.surface(0.001).points)
    for view in views:
        points = transform_points(inverse(view.pose), view.source.points[::10])
        assert np.median(surface.query(points)[0]) < 0.004
    for recording in "123":
        sensors = np.array([inverse(v.pose)[:3, 3] for v in views if v.recording == recording])
        sides = sensors / np.linalg.norm(sensors, axis=1, keepdims=True)
        assert (sphere_directions(200) @ sides.T).max(axis=1).min() > np.cos(np.radians(55))
    np.testing.assert_array_equal(render_views(mesh)[5].source.colors, views[5].source.colors)


def test_a_gallery_of_meshes_names_fresh_views():
    meshes = [random_object(number) for number in range(8)]
    gallery = pcl_ga.Gallery.build(render_dataset(meshes, views=36), cache=False)
    fresh = render_dataset(meshes, views=9, seed=1)
    right = [gallery.recognize(v.source).candidates[0].object == v.object for v in fresh]
    assert np.mean(right) >= 0.95


def test_what_no_camera_could_see_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="ahead of the camera"):
        render_view(random_object(0), np.eye(4), Conditions(), rng)
    with pytest.raises(InputError, match="too small"):
        random_view(solids.box((1e-4,) * 3), rng)
