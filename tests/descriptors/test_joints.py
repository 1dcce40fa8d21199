import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga import Cloud, InputError, Recipe
from pcl_ga.descriptors.joints import JOINT_MEASURES, Joint, native_joints, sampled_pairs

AXES, RANGE, BINS = np.array([0.06, 0.04, 0.03]), 0.7, 5


def dome(across):
    """The front of a shaded ellipsoid, evenly over its outline, with its true normals."""
    x, y = np.meshgrid(*[np.linspace(-0.85, 0.85, across)] * 2)
    x, y = (values[x**2 + y**2 < 0.85**2] for values in (x, y))
    on_sphere = np.c_[x, y, -np.sqrt(1 - x**2 - y**2)]
    normals = on_sphere / AXES
    colors = np.c_[130 + 100 * x, 110 + 70 * y, 90 + 80 * x * y].round().astype(np.uint8)
    cloud = Cloud.from_arrays(on_sphere * AXES + [0, 0, RANGE], colors)
    return cloud, normals / np.linalg.norm(normals, axis=1, keepdims=True)


def expected_values(cloud, normals):
    """Measures of all pairs (keypoint, neighbour), from their definitions in docs/recipes.md."""

    def size(value, typical):
        return abs(value) / (abs(value) + typical)

    def signed(value, typical):
        return 0.5 + 0.5 * np.sign(value) * size(value, typical)

    points = np.float64(cloud.points)
    lines = points[None] - points[:, None]
    distance = np.linalg.norm(lines, axis=2) + 1e-12
    own, other = ((lines * n).sum(axis=2) / distance for n in (normals[:, None], normals[None]))
    offsets = points - points.mean(axis=0)
    radii, heights = np.linalg.norm(offsets, axis=1), (offsets * normals).sum(axis=1)
    rays = points / np.linalg.norm(points, axis=1, keepdims=True)
    red, green, blue = np.float64(cloud.colors.T)
    tints = np.array([red - green, blue - (red + green) / 2]) / (red + green + blue + 24)
    lightness = np.log1p(cloud.colors / 48).mean(axis=1)
    return distance, {
        "distance": size(distance, 0.08),
        "normal_angle": np.arccos((normals @ normals.T).clip(-1, 1)) / np.pi,
        "height": signed(own * distance, 0.01),
        "convexity": signed(other - own, 0.7),
        "lightness_step": size(lightness[None] - lightness[:, None], 0.08),
        "centred_lightness": signed(lightness - lightness.mean(), 0.2),
        "centroid_distance": size(radii, 0.04),
        "depth": signed(offsets[:, 2], 0.015),
        "length": size(offsets[:, 0], 0.03),
        "width": size(offsets[:, 1], 0.015),
        "thickness": size(offsets[:, 2], 0.006),
        "centroid_slope": 0.5 + 0.5 * heights / radii,
        "centroid_height": signed(heights, 0.02),
        "slant": np.arccos(-(normals * rays).sum(axis=1)) / (np.pi / 2),
        "red_tint": signed(tints[0], 0.15),
        "blue_tint": signed(tints[1], 0.15),
        "chroma": size(np.hypot(*tints), 0.15),
    }


@pytest.fixture(scope="module")
def truth():
    return dome(250)[0], *expected_values(*dome(50))


def joint(*measures, **settings):
    settings = {"bins": (BINS,) * len(measures), "voxel": 0.002, "pairs": 32768} | settings
    return Recipe(joint=[Joint(measures=measures, **settings)])


def tents(values):
    return np.maximum(1 - abs(values[..., None] * (BINS - 1) - np.arange(BINS)), 0)


def test_every_pairing_agrees_with_numpy_on_a_known_surface(truth):
    cloud, distance, values = truth
    for pair in zip(values, np.roll(list(values), 5).tolist(), strict=True):
        first, second = (
            tents(np.broadcast_to(values[name], distance.shape).ravel()[::31]) for name in pair
        )
        expected = first.T @ second / len(first)
        assert_allclose(
            pcl_ga.describe(cloud, joint(*pair)), expected.ravel(), atol=0.015, err_msg=str(pair)
        )


@pytest.mark.parametrize("ring", [(0, 0.015), (0.02, 0.045)])
@pytest.mark.parametrize("pooling", ["pairs", "keypoints"])
def test_rings_and_pooling_agree_with_numpy(truth, ring, pooling):
    cloud, distance, values = truth
    inside = (ring[0] + 1e-9 <= distance) & (distance < ring[1])
    random = np.random.default_rng(0)
    drawn = np.array(
        [random.choice(row[near], 8) for row, near in zip(values["height"], inside, strict=True)]
    )
    expected = tents(drawn.ravel() if pooling == "pairs" else drawn.mean(axis=1)).mean(axis=0)
    found = pcl_ga.describe(cloud, joint("height", ring=ring, pooling=pooling))
    assert_allclose(found, expected, atol=0.015)


@pytest.mark.parametrize(("measure", "zero"), [("length", 0), ("red_tint", 0.5)])
def test_a_scale_multiplies_the_typical_value(truth, measure, zero):
    cloud, _, values = truth
    sizes = (values[measure] - zero) / (1 - zero)
    in_typicals = sizes / (1 - abs(sizes))
    expected = zero + (1 - zero) * in_typicals / (abs(in_typicals) + 3)
    found = pcl_ga.describe(cloud, joint(measure, scales=(3,)))
    assert_allclose(found, tents(expected).mean(axis=0), atol=0.015)


def test_roughness_grows_with_noise(truth):
    cloud = dome(60)[0]
    noisy = cloud.points + np.random.default_rng(0).normal(0, 0.002, cloud.points.shape)
    smooth, rough = (
        pcl_ga.describe(one, joint("roughness", voxel=0.004)) @ np.arange(BINS)
        for one in (cloud, noisy)
    )
    assert rough > smooth + 1


def every_measure(**settings):
    return [
        Joint(measures=(name, "distance"), bins=(4, 3), **settings)
        for name in JOINT_MEASURES["pairs"]
    ]


def test_order_changes_nothing_and_turning_the_sensor_only_the_sample(dataset):
    recipe, random = Recipe(joint=every_measure()), np.random.default_rng(0)
    cloud, turn = dataset[0].load(), np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
    expected = pcl_ga.describe(cloud, recipe)
    shuffled = cloud.select(random.permutation(len(cloud)))
    assert_allclose(pcl_ga.describe(shuffled, recipe), expected, atol=0.002)
    assert abs(pcl_ga.describe(cloud.transformed(turn), recipe) - expected).mean() < 0.004


def test_a_block_is_the_same_alone_among_others_and_from_kept_measures(dataset):
    cloud = dataset[0].load()
    blocks = every_measure(pairs=500, ring=(0, 0.02)) + every_measure(pairs=2048, ring=(0, 0.02))
    together = pcl_ga.describe(cloud, Recipe(joint=blocks)).reshape(len(blocks), -1)
    kept = sampled_pairs(cloud)
    for block, expected in zip(blocks, together, strict=True):
        assert_array_equal(pcl_ga.describe(cloud, Recipe(joint=[block])), expected)
        assert_array_equal(kept.count(native_joints([block])), expected)


@pytest.mark.parametrize(
    "points",
    [
        np.c_[np.zeros((500, 2)), np.linspace(0.5, 3, 500)],  # along the line of sight
        np.random.default_rng(0).normal(0, 0.05, (2000, 3)),  # around the sensor
        np.random.default_rng(0).uniform(1, 3, (150_000, 3)),  # more voxels than are kept
        [[0, 0, 1], [0.1, 0, 1], [0, 0.1, 1]],
    ],
)
def test_odd_clouds_give_finite_histograms(points):
    cloud = Cloud.from_arrays(points, np.zeros(np.shape(points), np.uint8))
    blocks = every_measure(voxel=0.001) + every_measure(ring=(0, 0.01), pooling="keypoints")
    sums = pcl_ga.describe(cloud, Recipe(joint=blocks)).reshape(len(blocks), -1).sum(axis=1)
    assert set(sums.round(4)) <= {0, 1}


def test_one_spot_has_nothing_to_describe():
    with pytest.raises(InputError, match="nothing to describe"):
        pcl_ga.describe(np.ones((5, 3)), joint("distance"))


def test_local_rows_follow_their_keypoints(truth):
    keypoints, _, rows = pcl_ga.local_features(truth[0], joint("red_tint", ring=(0, 0.01)))
    redder = keypoints[:, 0] / AXES[0] * 100 - keypoints[:, 1] / AXES[1] * 70
    assert np.corrcoef(rows @ np.arange(BINS), redder)[0, 1] > 0.95


def test_only_recipes_with_joints_take_the_new_format(tmp_path):
    mixed = Recipe(histogram=pcl_ga.load_recipe("v4a").histogram, joint=every_measure()[:2])
    for number, recipe in enumerate([pcl_ga.load_recipe("v4a"), mixed], start=1):
        pcl_ga.save_recipe(recipe, tmp_path / "saved.toml")
        assert (tmp_path / "saved.toml").read_text().startswith(f"format = {number}")
        assert pcl_ga.load_recipe(tmp_path / "saved.toml") == recipe
