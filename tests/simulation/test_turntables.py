import itertools

import numpy as np
import pytest
from scipy.spatial import KDTree

from pcl_ga.datasets.simulated import simulate_dataset, simulate_frame
from pcl_ga.errors import InputError
from pcl_ga.simulation import catalogue


def mean_colors(dataset):
    return np.array([view.source.colors.mean(axis=0) for view in dataset.views])


def test_views_are_labelled_and_look_like_a_kinects():
    dataset = simulate_dataset(objects=24, frames=3)
    assert "simulated" in dataset.name
    assert len(dataset.views) == 24 * 3 * 3
    assert {view.recording for view in dataset.views} == {"1", "2", "3"}
    assert {view.category for view in dataset.views} == set(catalogue.SHAPES)
    for view in dataset.views:
        assert view.object.startswith(view.category)
        assert 1500 <= len(view.source) <= 5000
        assert 0.64 < view.source.centroid[2] < 0.72
        millimetres = 1000 * view.source.points[:, 2]
        np.testing.assert_allclose(millimetres, np.rint(millimetres), atol=1e-3)


def test_a_view_depends_on_the_seed_and_not_on_the_number_of_objects():
    few, more, other = (
        simulate_dataset(objects, frames=2, seed=seed) for objects, seed in [(1, 5), (3, 5), (1, 6)]
    )
    same_object = [view for view in more.views if view.object == "can_1"]
    for one, two in zip(few.views, same_object, strict=True):
        np.testing.assert_array_equal(one.source.points, two.source.points)
        np.testing.assert_array_equal(one.source.colors, two.source.colors)
    assert np.abs(mean_colors(few) - mean_colors(other)).max() > 10


def test_hundreds_of_objects_are_all_distinct():
    things = [catalogue.textured_object(number) for number in range(200)]
    assert len({thing.name for thing in things}) == 200
    paints = [thing.colors[:3000:15] / 255 for thing in things]
    assert min(np.abs(a - b).mean() for a, b in itertools.combinations(paints, 2)) > 0.003


@pytest.mark.parametrize("plain", [False, True])
def test_white_balance_moves_between_recordings_unless_objects_are_plain(plain):
    colors = mean_colors(simulate_dataset(objects=6, frames=1, plain=plain))
    balance = np.log(colors[:, 0] / colors[:, 2]).reshape(6, 3)
    assert (np.ptp(balance, axis=1).mean() < 0.02) == plain


def test_plain_objects_differ_in_colour_alone():
    assert len({catalogue.plain_object(number).vertices.tobytes() for number in range(12)}) == 1
    colors = mean_colors(simulate_dataset(objects=12, frames=1, recordings=1, plain=True))
    shares = colors / colors.sum(axis=1, keepdims=True)
    assert min(np.abs(a - b).max() for a, b in itertools.combinations(shares, 2)) > 0.02


def test_a_frames_images_cloud_labels_and_poses_agree():
    numbers = [1, 3, 8, 9, 12, 16, 21]
    frame = simulate_frame(numbers, turn=20)
    assert frame.cloud.source_shape == frame.depth.shape == frame.labels.shape == (480, 640)
    rows, columns = np.nonzero(frame.depth)
    z = frame.depth[rows, columns] / 1000
    expected = np.c_[(columns - 320) * z / 570.3, (rows - 240) * z / 570.3, z]
    np.testing.assert_allclose(frame.cloud.points, expected, atol=1e-6)
    np.testing.assert_array_equal(frame.cloud.colors, frame.color[rows, columns])
    np.testing.assert_array_equal(frame.labels == 0, frame.depth == 0)
    assert frame.labels[450].all()  # a row of table, with the ray that runs along its sides

    labels = frame.labels[rows, columns]
    for number, placed in zip(numbers, frame.objects, strict=True):
        thing = catalogue.textured_object(number)
        points = frame.cloud.select(labels == placed.label).transformed(np.linalg.inv(placed.pose))
        assert placed.name == thing.name
        assert len(points) > 1000
        assert np.median(KDTree(thing.vertices).query(points.points)[0]) < 0.002


@pytest.mark.parametrize(
    "simulate",
    [
        lambda: simulate_dataset(objects=0),
        lambda: simulate_dataset(objects=1000, frames=1000),
        lambda: simulate_dataset(seed=-1),
        lambda: simulate_frame(range(8)),
        lambda: simulate_frame([-1]),
        lambda: simulate_frame(elevation=float("nan")),
    ],
)
def test_settings_out_of_range_are_refused(simulate):
    with pytest.raises(InputError, match="must be between"):
        simulate()
