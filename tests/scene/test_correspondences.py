import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from pcl_ga.core.transforms import rotate_vectors, rotations_from_vectors, transform_points, unit
from pcl_ga.datasets.simulated import simulate_dataset
from pcl_ga.descriptors import LocalFeatures, load_recipe, local_features
from pcl_ga.errors import InputError
from pcl_ga.scene import correspondences as matching
from pcl_ga.scene.correspondences import match, pool, ransac, vote

MOTION = np.eye(4)
MOTION[:3] = np.c_[Rotation.from_rotvec([1, -2, 0.5]).as_matrix(), [0.3, 0.1, -0.2]]


def features(count, seed):
    random = np.random.default_rng(seed)
    points, normals = random.uniform(-0.2, 0.2, (count, 3)), unit(random.normal(size=(count, 3)))
    arrays = points, normals, random.random((count, 8))
    return LocalFeatures(*(array.astype(np.float32) for array in arrays))


def partly_right(count=100, right=15):
    """Keypoint i matches keypoint i, but only the first few lie where the motion puts them."""
    model, scene = features(count, 0), features(count, 1)
    scene.keypoints[:right] = transform_points(MOTION, model.keypoints[:right])
    scene.normals[:right] = rotate_vectors(MOTION, model.normals[:right])
    return match(model, scene._replace(rows=model.rows))


def test_matches_are_the_nearest_rows(monkeypatch):
    monkeypatch.setattr(matching, "BLOCK_VALUES", 500)
    model, scene = features(30, 0), features(50, 1)
    distances = cdist(model.rows, scene.rows)
    matches, nearest = match(model, scene, candidates=2), np.sort(distances)
    assert np.array_equal(matches.scene_rows, np.argsort(distances)[:, :2].ravel())
    assert matches.distances == pytest.approx(nearest[:, :2].ravel(), abs=1e-5)
    assert matches.ratios == pytest.approx((nearest[:, :2] / nearest[:, 1:3]).ravel(), abs=1e-4)


@pytest.mark.parametrize("descriptor", ["v4a", "shot", "fpfh"])
def test_a_cloud_matches_itself_by_any_local_descriptor(descriptor):
    cloud = simulate_dataset(objects=1, frames=1, recordings=1).views[0].load()
    described = local_features(cloud, load_recipe(descriptor))
    matches = match(described, described).filtered(matching.by_ratio(), matching.by_ransac())
    assert len(matches) > len(described.rows) / 2
    assert np.array_equal(matches.model_rows, matches.scene_rows)


def test_rejectors_keep_what_their_rule_says():
    matches = match(features(40, 0), features(25, 1))
    near = matches.filtered(matching.by_distance(0.6))
    assert 0 < len(near) == (matches.distances <= 0.6).sum()
    assert len(matches.filtered(matching.by_median_distance())) == 20
    assert 0 < len(matches.filtered(matching.by_ratio(0.8))) == (matches.ratios <= 0.8).sum()

    unique = matches.filtered(matching.one_to_one())
    assert sorted(unique.scene_rows) == sorted(set(matches.scene_rows))
    for row, distance in zip(unique.scene_rows, unique.distances, strict=True):
        assert distance == matches.distances[matches.scene_rows == row].min()


def test_normals_and_ransac_find_the_few_right_matches():
    matches = partly_right()
    for rejector in (matching.by_normals(1, MOTION), matching.by_ransac(0.01)):
        assert matches.filtered(rejector).model_rows.tolist() == list(range(15))
    assert ransac(matches, 0.01)[0] == pytest.approx(MOTION, abs=1e-4)


def test_only_matches_that_two_descriptors_propose_win_the_vote():
    model, scene = features(20, 0), features(20, 1)
    straight = match(model, scene._replace(rows=model.rows))
    crossed = match(model, scene._replace(rows=model.rows[np.r_[:5, 6:20, 5]]))
    assert set(vote([straight, crossed], tolerance=0.001).model_rows) == set(range(5))
    assert len(vote([pool([straight, straight])], tolerance=0.001)) == 0


@pytest.mark.parametrize("counts", [(0, 5), (5, 0), (1, 1)])
def test_too_few_keypoints_give_no_pose(counts):
    matches = match(features(counts[0], 0), features(counts[1], 1))
    assert len(vote([matches], 0.01)) == 0
    assert len(matches.filtered(matching.by_ransac(), matching.by_median_distance())) == 0


def test_rows_of_different_recipes_are_refused():
    model = features(5, 0)
    with pytest.raises(InputError, match="same recipe"):
        match(model, model._replace(rows=model.rows[:, :4]))


def test_rotation_vectors_agree_with_scipy():
    turns = np.array([[0, 0, 0], [1e-9, 0, 0], [1, -2, 0.5]])
    assert rotations_from_vectors(turns) == pytest.approx(Rotation.from_rotvec(turns).as_matrix())
