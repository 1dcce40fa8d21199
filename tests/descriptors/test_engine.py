from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import squared_distances
from scipy.spatial.transform import Rotation

import pcl_ga
from pcl_ga import Cloud, InputError, Recipe
from pcl_ga.core.geometry import voxel_down_sample
from pcl_ga.descriptors.recipe import MEASURES, Histogram, Sampling

RINGS, BINS = (0.012, 0.03), 7


def expected_values(cloud, normals):
    """Each pair measure for all pairs of points, from its definition in docs/recipes.md."""
    lines = np.float64(cloud.points[None] - cloud.points[:, None])
    distance = np.linalg.norm(lines, axis=2)
    lines = lines / np.where(distance > 0, distance, np.nan)[..., None]
    own, other = np.broadcast_arrays(normals[:, None], normals[None])
    side = np.cross(lines, own)
    side /= np.linalg.norm(side, axis=2, keepdims=True)

    def dot(a, b):
        return (a * b).sum(axis=2)

    def signed(value, typical):
        return 0.5 + 0.5 * value / (abs(value) + typical)

    def size(value, typical):
        return abs(value) / (abs(value) + typical)

    angle = np.arccos(dot(own, other).clip(-1, 1)) / np.pi
    red, green, blue = np.log1p(cloud.colors.T / 48)
    light, redness, blueness = (red + green + blue) / 3, red - green, blue - (red + green) / 2
    lighter, redder, bluer = (value[None] - value[:, None] for value in (light, redness, blueness))
    return {
        "distance": size(distance, 0.08),
        "normal_angle": angle,
        "normal_angle_360": angle / 2,
        "slope": np.arccos(dot(own, lines)) / np.pi,
        "height": signed(dot(own, lines) * distance, 0.01),
        "convexity": signed(dot(other - own, lines), 0.7),
        "curvature": signed(dot(other - own, lines) / distance, 25),
        "skew": size(dot(other + own, lines), 0.25),
        "twist": size(dot(np.cross(own, other), lines), 0.2),
        "pfh_alpha": (1 + dot(side, other)) / 2,
        "pfh_phi": (1 + dot(own, lines)) / 2,
        "pfh_theta": 0.5 + np.arctan2(dot(np.cross(own, side), other), dot(own, other)) / 2 / np.pi,
        "lightness_step": size(lighter, 0.08),
        "redness_step": size(redder, 0.03),
        "blueness_step": size(bluer, 0.04),
        "redness_trend": signed(redder * np.copysign(1, lighter), 0.05),
        "blueness_trend": signed(bluer * np.copysign(1, lighter), 0.06),
        "centred_lightness": signed(light - light.mean(), 0.2),
        "centred_redness": signed(redness - redness.mean(), 0.07),
        "centred_blueness": signed(blueness - blueness.mean(), 0.1),
        "lightness": light / np.log1p(255 / 48),
        "redness": signed(redness, 0.4),
        "blueness": signed(blueness, 0.4),
    }


@pytest.fixture(scope="module")
def patch(dataset):
    cloud = voxel_down_sample(dataset[0].load(), 0.006)
    normals = pcl_ga.estimate_normals(cloud.points, 0.02).directions
    assert np.isfinite(normals).all()
    with np.errstate(invalid="ignore"):
        return cloud, expected_values(cloud, np.float64(normals))


def at_every_point(measure, **settings):
    sampling = Sampling(keypoint_spacing=0, normal_radius=0.02)
    settings = {"rings": RINGS, "bins": BINS, "pooling": "pairs", "sampling": sampling} | settings
    return Recipe(histogram=[Histogram(measure=measure, **settings)])


@pytest.mark.parametrize("measure", [name for name, one in MEASURES.items() if not one.exact])
def test_soft_histograms_agree_with_numpy(patch, measure):
    cloud, values = patch
    squared = squared_distances(cloud.points, cloud.points)
    expected = []
    for inner, outer in zip((0, *RINGS), RINGS, strict=False):
        inside = (np.float32(inner**2) <= squared) & (squared < np.float32(outer**2))
        found = np.broadcast_to(values[measure], squared.shape)[inside]
        places = found[np.isfinite(found), None] * (BINS - 1)
        expected += list(np.maximum(1 - abs(places - np.arange(BINS)), 0).mean(axis=0))
    assert_allclose(
        pcl_ga.describe(cloud, at_every_point(measure, soft=True)), expected, atol=0.004
    )


@pytest.mark.parametrize(
    ("color", "lab"), [((255, 0, 0), (53.2, 80.1, 67.2)), ((0, 128, 255), (54.7, 18.8, -70.9))]
)
def test_lab_bins_hold_the_published_coordinates(patch, color, lab):
    cloud = replace(patch[0], colors=np.full_like(patch[0].colors, color))
    found = [pcl_ga.describe(cloud, at_every_point(f"lab_{c}", bins=100)).argmax() for c in "lab"]
    found = [place % 100 for place in found]  # both rings hold the same
    assert found == [int(lab[0]), int(lab[1] / 2 + 50), int(lab[2] / 2 + 50)]


def test_rows_pool_to_the_signature(dataset):
    cloud = dataset[0].load()
    for name in ("v4a", "shot"):
        keypoints, normals, rows = pcl_ga.local_features(cloud, name)
        assert len(keypoints) == len(normals) == len(rows)
        pooled = np.concatenate([rows.mean(axis=0), rows.std(axis=0, ddof=1)])
        assert_allclose(pcl_ga.describe(cloud, name), pooled, atol=1e-5)


def test_a_global_descriptor_has_no_rows(dataset):
    with pytest.raises(InputError, match="no row per keypoint"):
        pcl_ga.local_features(dataset[0].load(), "vfh")


def test_turning_the_sensor_and_shuffling_change_no_answer(dataset):
    gallery, random = pcl_ga.Gallery.build(dataset), np.random.default_rng(0)
    for view in dataset.views[::5]:
        turn = np.eye(4)
        turn[:3, :3] = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
        turned = view.load().transformed(turn).select(random.permutation(len(view.load())))
        assert gallery.recognize(turned).object == view.object


def test_the_viewpoint_decides_which_way_normals_face(dataset):
    cloud, shift = dataset[0].load(), np.eye(4)
    shift[2, 3] = -2  # a whole number of voxels, which puts the origin behind the object
    expected = pcl_ga.describe(cloud, "shape")
    moved = cloud.transformed(shift)
    honoured = abs(pcl_ga.describe(moved, "shape") - expected).sum()
    ignored = abs(pcl_ga.describe(moved.points, "shape") - expected).sum()
    assert honoured < ignored / 4


@pytest.mark.parametrize("name", ["default", "v2a", "v4a", "vfh"])
def test_stray_points_change_nothing(dataset, name):
    cloud = dataset[0].load()
    strays = np.float32([[100, 100, 100], [0, 0, 3], [0.001, 0, 3], [0, 0.001, 3]])
    colors = np.vstack([cloud.colors, cloud.colors[:4]])
    littered = Cloud.from_arrays(np.vstack([cloud.points, strays]), colors)
    assert_array_equal(pcl_ga.describe(littered, name), pcl_ga.describe(cloud, name))


def test_a_million_points_are_described_like_the_view_that_they_repeat(dataset):
    cloud = dataset[0].load()
    dense = cloud.select(np.arange(1_000_000) % len(cloud))
    assert pcl_ga.Gallery.build(dataset).recognize(dense).object == dataset[0].object


def test_too_many_pairs_are_refused():
    points = np.random.default_rng(0).uniform(1, 1.2, (50_000, 3))
    with pytest.raises(InputError, match="pairs of keypoint and neighbour"):
        pcl_ga.describe(points, at_every_point("distance", rings=(1.0,)))


@pytest.mark.parametrize("name", pcl_ga.preset_names())
def test_every_preset_gives_finite_signatures_of_its_stated_length(dataset, name):
    signature = pcl_ga.describe(dataset[0].load(), name)
    assert signature.shape == (pcl_ga.load_recipe(name).length,)
    assert np.isfinite(signature).all()
