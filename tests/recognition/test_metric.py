import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from reference import chi_squared
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import pcl_ga
from pcl_ga.descriptors.recipe import Histogram, MetricSettings
from pcl_ga.recognition.classifier import Classifier


def recipe(length, distance, **metric):
    block = Histogram(measure="hue", rings=(0.1,), bins=length, pooling="pairs", weight=0.5)
    return pcl_ga.Recipe(histogram=[block], metric=MetricSettings(distance=distance, **metric))


def clusters(objects, views, length=40, seed=0):
    """Signatures whose noise is large along a few directions, and small along the rest."""
    random = np.random.default_rng(seed)
    centres, nuisance = (
        random.normal(0, 0.05, (objects, length)),
        random.normal(0, 0.1, (3, length)),
    )

    def draw(count):
        labels = np.repeat(np.arange(objects), count)
        noise = random.normal(size=(len(labels), 3)) @ nuisance
        roots = 2 + centres[labels] + noise + random.normal(0, 0.01, noise.shape)
        return np.float32(roots**2), labels

    return draw(views), draw(3)


@given(st.integers(0, 999), st.integers(2, 70), st.sampled_from(["chi2", "l1"]))
def test_fixed_distances_agree_with_numpy(seed, length, distance):
    random = np.random.default_rng(seed)
    gallery, queries = np.float32(
        random.random((2, 5, length)) * (random.random((2, 5, length)) < 0.3)
    )
    plain = chi_squared if distance == "chi2" else lambda a, b: abs(a - b).sum()
    matches = Classifier.fit(recipe(length, distance), [gallery], np.arange(5)).nearest(queries)
    expected = [[0.5 * plain(query, view) for view in gallery] for query in queries]
    assert_allclose(matches.distances, expected, rtol=1e-4, atol=1e-7)


def test_ties_go_to_the_first_view():
    gallery = np.ones((3, 4), np.float32)
    assert (
        Classifier.fit(recipe(4, "chi2"), [gallery], np.array([1, 0, 1])).nearest(gallery).best[0]
        == 1
    )


def test_the_learnt_directions_solve_fishers_eigenproblem():
    (gallery, labels), _ = clusters(5, 200)
    ours = Classifier.fit(recipe(40, "learnt", shrinkage=0.01), [gallery], labels).metric.projection
    lda = LinearDiscriminantAnalysis(store_covariance=True).fit(np.sqrt(gallery), labels)
    variances = lda.covariance_.diagonal()
    shrunk = lda.covariance_ + 0.01 * np.diag(variances + 0.1 * variances.mean())
    theirs = scipy.linalg.eigh(np.cov(lda.means_.T), shrunk)[1][:, -4:]
    assert ours.shape == theirs.shape
    assert scipy.linalg.subspace_angles(ours, theirs).max() < 0.01


@pytest.mark.parametrize(("objects", "views"), [(2, 20), (300, 3)])
def test_the_learnt_metric_ignores_what_varies_within_objects(objects, views):
    (gallery, labels), (queries, truth) = clusters(objects, views)
    found = Classifier.fit(recipe(40, "learnt"), [gallery], labels).nearest(queries)
    assert (found.best == truth).mean() > 0.99


@pytest.mark.parametrize("objects", [1, 2, 300])
def test_one_view_per_object_finds_itself(objects):
    (gallery, labels), _ = clusters(objects, 1)
    found = Classifier.fit(recipe(40, "learnt"), [gallery], labels).nearest(gallery)
    assert found.best.tolist() == labels.tolist()
    assert np.isfinite(found.distances).all()


def test_identical_objects_give_finite_distances():
    gallery = np.ones((4, 8), np.float32)
    found = Classifier.fit(recipe(8, "learnt"), [gallery], np.array([0, 0, 1, 1])).nearest(
        gallery * 2
    )
    assert np.isfinite(found.distances).all()


@pytest.mark.parametrize("name", ["shot", "pce"])
def test_baselines_can_use_the_learnt_metric(dataset, name, small_background):
    result = pcl_ga.evaluate(dataset, name, distance="learnt")
    assert result.recipe.metric.copies == 1
    assert result.category_error < 25  # chance is 50


@pytest.mark.parametrize(
    ("name", "objects", "categories"), [("default", 4.1, 1), ("fast", 5.5, 1.5)]
)
def test_presets_keep_their_accuracy_on_real_views(real_data, name, objects, categories):
    result = pcl_ga.evaluate(real_data / "objects20", name, test="each")
    assert result.object_error <= objects
    assert result.category_error <= categories
