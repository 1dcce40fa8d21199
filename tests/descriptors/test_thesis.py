from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import PRESETS, Thesis, chi_squared, signature

import pcl_ga
from pcl_ga.recognition.classifier import Classifier


@cache
def awkward_cloud(seed):
    """A wavy patch; lone points without normals; and a voxel whose centroid has an empty disc."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(-0.04, 0.04, (2, 1200))
    patch = np.column_stack([x, y, 0.7 + 0.008 * np.sin(90 * x + seed) * np.cos(70 * y)])
    lone = [[0.01, 0.01, 0.73], [-0.03, 0.01, 0.67], [-0.03, 0.011, 0.67]]
    turn = np.arange(4) * np.pi / 2 + 0.3
    hollow = np.column_stack([0.07 + 0.009 * np.cos(turn), 0.01 + 0.009 * np.sin(turn), [0.71] * 4])
    points = np.vstack([patch, lone, hollow])
    colors = random.choice([0, 1, 60, 120, 128, 180, 254, 255], points.shape).astype(np.uint8)
    return pcl_ga.Cloud.from_arrays(points, colors)


@cache
def weighted_histograms(name, seed):
    return PRESETS[name](Thesis(awkward_cloud(seed), uses_shape=not name.startswith("v2")))


@pytest.mark.parametrize("name", PRESETS)
def test_signature_agrees_with_numpy(name):
    expected = signature([one for _, part in weighted_histograms(name, 0) for one in part])
    # One pair on the edge of an angle's bin is worth about this much. Colour bins are exact.
    tolerance = 1e-6 if name.startswith("v2") else 3e-3
    assert_allclose(pcl_ga.describe(awkward_cloud(0), name), expected, atol=tolerance)


@pytest.mark.parametrize("name", PRESETS)
def test_distance_agrees_with_numpy(name):
    parts = zip(weighted_histograms(name, 0), weighted_histograms(name, 1), strict=True)
    expected = sum(w * chi_squared(signature(a), signature(b)) for (w, a), (_, b) in parts)
    signatures = pcl_ga.describe([awkward_cloud(0), awkward_cloud(1)], name)
    known = Classifier.fit(pcl_ga.load_recipe(name), [signatures[:1]], np.array([0]))
    assert known.nearest(signatures[1:]).distances[0, 0] == pytest.approx(expected, rel=0.02)


def test_the_awkward_cloud_has_missing_normals_and_an_empty_disc():
    thesis = Thesis(awkward_cloud(0), uses_shape=True)
    assert np.isnan(thesis.angles).any()
    assert len(thesis.squared) < len(pcl_ga.voxel_grid(awkward_cloud(0).points, 0.02))
    assert not thesis.shape(49, 0.006)[0].any(axis=1).all()


def test_v4a_gives_the_signatures_of_a_plain_cpp_program(real_data):
    files = sorted((real_data / "expected").glob("v4a-*.txt"))
    assert files
    for expected in files:
        (cloud,) = real_data.glob(f"objects20/*/*/{expected.stem.removeprefix('v4a-')}.pcd")
        assert_allclose(pcl_ga.describe(cloud, "v4a"), np.loadtxt(expected).ravel(), atol=0.002)


def test_v4a_makes_the_errors_of_a_plain_cpp_program(real_data):
    result = pcl_ga.evaluate(real_data / "objects20", "v4a", test="each").to_dict()
    assert_allclose([fold["object_error"] for fold in result["folds"]], [20.6, 31.5, 19.6], atol=1)
    assert result["category_error"] == pytest.approx(16.8, abs=1)
