import numpy as np
import pytest
from hypothesis import given, strategies as st
from scene.tabletop import awkward_clouds, cluttered, iou
from scipy import sparse

from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.scene.distances import FILTERS, graph_distances, surface_distances
from pcl_ga.scene.segmentation.voxel_graph import VoxelGraph, laplacian, lowest_modes, weight_matrix
from pcl_ga.scene.walker import random_walker, segment_from_seeds


@pytest.fixture(scope="module")
def scene():
    cloud, truth = cluttered()
    rows = [np.random.default_rng(0).choice(np.flatnonzero(truth == k)) for k in (1, 2, 3, 4)]
    return VoxelGraph.of(cloud), truth, rows


def chain(weights):
    edges = np.column_stack([np.arange(len(weights)), np.arange(len(weights)) + 1])
    return weight_matrix(edges, np.asarray(weights, float), len(weights) + 1)


def test_a_chain_divides_like_resistors():
    winners, probabilities = random_walker(chain([1, 0.25, 0.5]), np.array([0, 3]), np.arange(2))
    assert probabilities[:, 1] == pytest.approx([0, 1 / 7, 5 / 7, 1])
    assert winners.tolist() == [0, 0, 1, 1]


@given(st.integers(0, 10_000), st.integers(2, 40), st.sampled_from([0, 1e-12, 1, 1e9]))
def test_probabilities_sum_to_one_with_zero_weights_and_islands(seed, size, scale):
    random = np.random.default_rng(seed)
    first, second = random.integers(size, size=(2, size))
    values = np.tile(scale * random.choice([0, 1e-30, 0.5, 1], size), 2)
    weights = sparse.csr_matrix(
        (values, (np.r_[first, second], np.r_[second, first])), (size, size)
    )
    seeds = random.integers(size, size=3)
    winners, probabilities = random_walker(weights, seeds, np.arange(3))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    _, island = sparse.csgraph.connected_components(weights)
    for unseeded in set(island) - set(island[seeds]):
        assert np.array_equal(winners == winners[island == unseeded][0], island == unseeded)


def test_one_seed_each_recovers_the_scene(scene):
    graph, truth, rows = scene
    found = segment_from_seeds(graph, graph.cloud.points[rows], [7, 3, 9, 5])
    for number, label in enumerate([7, 3, 9, 5], 1):
        assert iou(found.labels == label, truth == number) > 0.9
    assert found.support == 7
    assert list(found.objects()) == [3, 5, 9]
    assert np.allclose(found.probabilities.sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(found.probabilities.argmax(axis=1) == 0, found.labels == 3)


def test_pixels_name_the_same_seeds_as_points(scene):
    graph, _, rows = scene
    lines, columns = np.divmod(graph.cloud.source_index[rows], 640)
    by_pixel = segment_from_seeds(graph, np.column_stack([columns, lines]))
    by_point = segment_from_seeds(graph, graph.cloud.points[rows])
    assert np.array_equal(by_pixel.labels, by_point.labels)


def test_seeds_in_one_voxel_keep_their_labels():
    points = [[0.001, 0.001, 1], [0.002, 0.001, 1]]
    assert segment_from_seeds(Cloud.from_arrays(points), points).labels.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("seeds", "labels", "cause"),
    [
        ([], None, "one or more"),
        ([[1, 2], [3]], None, "one length"),
        ([[np.nan, 0, 1]], None, "finite"),
        ([[0, 0, 850]], None, "from the nearest point"),
        ([[640, 0]], None, "outside"),
        ([[0, 0]], None, "no reading"),
        ([[320, 240]], [0], "between 1"),
        ([[320, 240]], [1, 2], "for each"),
        ([[320, 240]] * 2000, None, "too large"),
    ],
)
def test_refuses_bad_seeds(scene, seeds, labels, cause):
    with pytest.raises(InputError, match=cause):
        segment_from_seeds(scene[0], seeds, labels)


def test_an_unorganized_cloud_has_no_pixels():
    with pytest.raises(InputError, match="not organized"):
        segment_from_seeds(Cloud.from_arrays([[0, 0, 1]]), [[0, 0]])


@pytest.mark.parametrize("cloud", awkward_clouds(), ids=lambda cloud: cloud.name)
def test_awkward_clouds(cloud, recwarn):
    graph = VoxelGraph.of(cloud)
    found = segment_from_seeds(graph, cloud.points[0])
    assert np.allclose(found.probabilities.sum(axis=1), 1)
    distances = surface_distances(graph, cloud.points[0])
    assert distances[0] == 0
    assert np.array_equal(np.isfinite(distances), found.labels == 1)
    assert not recwarn


def test_refuses_a_filled_volume():
    cloud = Cloud.from_arrays(np.random.default_rng(0).uniform(1, 1.2, (100_000, 3)))
    with pytest.raises(InputError, match="fills a volume"):
        VoxelGraph.of(cloud)


def test_the_graph_joins_26_neighbours():
    cells = np.indices((5, 5, 5)).reshape(3, -1).T
    graph = VoxelGraph.of(Cloud.from_arrays((cells + 0.5) * 0.006 + [0, 0, 0.6]))
    joined = graph.weights.toarray() > 0
    assert np.array_equal(joined, np.abs(cells[:, None] - cells).max(axis=2) == 1)


@pytest.mark.parametrize("kind", FILTERS)
def test_distances_match_matrix_functions(kind):
    from scipy.linalg import expm

    weights = chain(np.random.default_rng(0).uniform(0.1, 1, 20))
    matrix = laplacian(weights).toarray()
    matrix /= np.linalg.eigvalsh(matrix)[1]
    inverse = np.linalg.pinv(matrix, 1e-10)
    kernel = {"diffusion": expm(-0.2 * matrix), "commute-time": inverse}.get(
        kind, inverse @ inverse
    )
    expected = kernel[4, 4] + kernel.diagonal() - 2 * kernel[4]
    assert graph_distances(weights, 4, kind, 0.1) ** 2 == pytest.approx(expected, abs=1e-9)


def test_sparse_modes_of_a_long_chain():
    values, _ = lowest_modes(chain(np.ones(499)), 5)
    assert values == pytest.approx(2 - 2 * np.cos(np.pi * np.arange(1, 6) / 500))


def test_an_object_is_nearer_to_itself_than_to_the_table(scene):
    graph, truth, rows = scene
    distances = surface_distances(graph, graph.cloud.points[rows[1]])
    assert np.percentile(distances[truth == 2], 90) < np.percentile(distances[truth == 1], 5)
