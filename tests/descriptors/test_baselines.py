import runpy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pcl_ga.core.cloud import Cloud
from pcl_ga.descriptors import load_recipe
from pcl_ga.descriptors.baselines import BASELINES, MAX_PPF_KEYPOINTS, baseline_rows
from pcl_ga.descriptors.recipe import Sampling
from pcl_ga.descriptors.sampling import Sample, Sampler
from pcl_ga.errors import InputError
from pcl_ga.io import read

PLAIN_PROGRAMS = Path(__file__).parents[2] / "benchmarks" / "plain_programs.py"
LOCAL = [name for name, baseline in BASELINES.items() if baseline.is_local]


@pytest.fixture(scope="module")
def plain_describe():
    return runpy.run_path(str(PLAIN_PROGRAMS))["plain_describe"]


def painted(points, **options):
    points = np.array(points, np.float32)
    colors = np.random.default_rng(0).integers(0, 256, points.shape, np.uint8)
    return Cloud.from_arrays(points, colors, **options)


def hills(count=1200, half_width=0.045):
    """A wavy sheet, a white patch on it, and a lone point that gets no normal."""
    x, y = np.random.default_rng(1).uniform(-half_width, half_width, (2, count))
    points = np.c_[x, y, 0.7 + 0.008 * np.sin(60 * x) * np.cos(40 * y + 1)]
    cloud = painted([*points, (0.003, 0.004, 0.672)])
    cloud.colors[:-1][x > 0.03] = 255
    return cloud


def plane(side, step):
    x, y = step * (np.indices((side, side)).reshape(2, -1) - side // 2)
    return np.c_[x, y, np.ones_like(x)]


def rows_of(name, cloud, radius=0.05, sampling=None):
    sampling = sampling or load_recipe(name).blocks[0].sampling
    return baseline_rows(name, Sampler(cloud).sample(sampling), radius)[0]


def save_for_pcl(cloud, path):
    header = (
        "VERSION .7\nFIELDS x y z rgba\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        f"WIDTH {len(cloud)}\nHEIGHT 1\nPOINTS {len(cloud)}\nDATA ascii"
    )
    table = np.c_[cloud.points, cloud.colors @ [1 << 16, 1 << 8, 1]]
    np.savetxt(path, table, "%.9g %.9g %.9g %d", header=header, comments="")
    return path


@pytest.mark.parametrize("name", BASELINES)
def test_equals_a_direct_call_of_pcl(name, plain_describe, tmp_path, monkeypatch):
    thinning = load_recipe(name).blocks[0].sampling.thinning
    cloud = hills()
    if BASELINES[name].reads_axes:  # plain PCL keeps the file's
        monkeypatch.setattr("pcl_ga.descriptors.baselines.to_own_axes", lambda _: np.eye(4))
    (expected,), _ = plain_describe(name, [save_for_pcl(cloud, tmp_path / "a.pcd")], thinning)
    rows = rows_of(name, cloud).astype(np.float64)
    pooled = np.r_[rows.mean(axis=0), rows.std(axis=0, ddof=int(len(rows) > 1))]
    # Plain ESF is seeded by the clock. Two points that tie as 3DSC's nearest turn its frame.
    tolerance = {"esf": 0.25, "3dsc": 1e-2}.get(name, 1e-4)
    assert np.abs(pooled - expected).sum() < tolerance * np.abs(expected).sum()


def test_the_plain_program_gives_the_expected_v4a(plain_describe, real_data):
    for expected in (real_data / "expected").glob("v4a-*.txt"):
        (view,) = (real_data / "objects20").rglob(expected.stem.removeprefix("v4a-") + ".pcd")
        assert plain_describe("v4a", [view])[0][0] == pytest.approx(np.loadtxt(expected), abs=1e-4)


def test_shot_gives_the_values_of_pcls_own_test(real_data):
    everywhere = Sampling(keypoint_spacing=0, normal_radius=0.04)
    rows = rows_of("shot", read(real_data / "pcl-tests" / "bun0.pcd"), 0.04, everywhere)
    expected = [0.0072018504, 0.17439659, 0.06542316, 0.013584172]
    assert rows[103, [9, 20, 21, 54]] == pytest.approx(expected, abs=1e-4)


DEGENERATE = {
    "one point": painted([[0, 0, 1]]),
    "two points": painted([[0, 0, 1], [0.005, 0, 1]]),
    "three points": painted([[0, 0, 1], [0.005, 0, 1], [0, 0.005, 1]]),
    "a line": painted(np.linspace((0, 0, 1), (0.1, 0, 1), 100)),
    "a plane": painted(plane(21, 0.003)),
    "duplicates": painted([[0.1, 0.1, 1]] * 50),
    "every point twice": painted(np.repeat(plane(11, 0.004), 2, axis=0)),
    "pure white": replace(hills(400), colors=np.full((401, 3), 255, np.uint8)),
    "far apart": painted(plane(5, 0.3)),
}


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("cloud", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_clouds_quietly_give_finite_rows_or_none(name, cloud, capfd):
    rows = rows_of(name, cloud)
    assert rows.shape[1] == BASELINES[name].length
    assert np.isfinite(rows).all()
    assert BASELINES[name].signed or (rows >= 0).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", BASELINES)
def test_threads_get_the_same_rows_as_a_lone_call(name):
    cloud = hills(400)
    alone = rows_of(name, cloud)
    with ThreadPoolExecutor(3) as pool:
        for rows in pool.map(rows_of, [name] * 3, [cloud] * 3):
            assert len(rows) and np.array_equal(rows, alone)


@pytest.mark.parametrize("name", LOCAL)
def test_a_keypoints_row_does_not_depend_on_the_later_keypoints(name):
    sample = Sampler(hills(400)).sample(Sampling())
    fewer = replace(sample, keypoints=sample.keypoints.select(np.arange(3)))
    assert baseline_rows(name, fewer, 0.05)[0] == pytest.approx(
        baseline_rows(name, sample, 0.05)[0][:3]
    )


@pytest.mark.parametrize("name", ["rift", "pce"])
def test_the_order_of_the_surface_does_not_matter(name):
    cloud = hills()
    backwards = cloud.select(np.arange(len(cloud))[::-1])
    assert rows_of(name, backwards) == pytest.approx(rows_of(name, cloud), abs=0.02)


@pytest.mark.parametrize("name", ["shot", "shotcolor", "usc"])
def test_a_keypoint_without_a_frame_is_left_out(name):
    sample = Sampler(hills(400)).sample(Sampling())
    keypoints = painted([[0, 0, 0.7], [1, 1, 1], [0.01, 0, 0.7]])
    rows, kept = baseline_rows(name, replace(sample, keypoints=keypoints), 0.05)
    assert (len(rows), kept.tolist()) == (2, [0, 2])


@pytest.mark.parametrize("name", ["pfh", "pfhrgb", "fpfh", "vfh"])
def test_a_point_without_a_normal_counts_in_no_bin(name):
    cloud = hills()
    without = cloud.select(np.arange(len(cloud) - 1))
    assert rows_of(name, cloud) == pytest.approx(rows_of(name, without), abs=0.1)


def test_pure_white_is_described_as_nearly_white():
    white = DEGENERATE["pure white"]
    nearly = replace(white, colors=white.colors - np.array([0, 0, 1], np.uint8))
    assert np.array_equal(rows_of("shotcolor", white), rows_of("shotcolor", nearly))


def test_3dsc_counts_a_neighbour_straight_below_the_keypoint_in_the_last_elevation():
    surface = painted([[0, 0, 1], [0, 0, 1.02]])
    normals = np.array([[0, 0, -1]] * 2, np.float32)
    sample = Sample(surface, normals, surface.select(np.arange(1)), normals[:1])
    (row,), _ = baseline_rows("3dsc", sample, 0.05)
    assert np.argwhere(row.reshape(12, 11, 15))[:, 1].tolist() == [10]


def test_esf_takes_a_cloud_whose_farthest_points_lie_on_an_axis():
    for reach in np.linspace(0.05, 0.06, 8):
        cross = [[reach, 0, 1], [-reach, 0, 1], [0, 0.01, 1], [0, -0.01, 1]]
        assert rows_of("esf", painted(cross)).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["vfh", "cvfh"])
def test_viewpoint_histograms_look_from_the_clouds_viewpoint(name):
    shift = np.eye(4)
    shift[:3, 3] = (0.5, 0, -1)
    rows, moved = rows_of(name, hills()), rows_of(name, hills().transformed(shift))
    assert np.abs(moved - rows).sum() < 0.02 * rows.sum()


def test_ppf_has_a_row_for_each_pair_of_a_bounded_number_of_keypoints():
    rows = rows_of("ppf", hills(20_000, half_width=0.3))
    assert len(rows) == pytest.approx(MAX_PPF_KEYPOINTS * (MAX_PPF_KEYPOINTS - 1), rel=0.001)


@pytest.mark.parametrize("name", ["pfh", "pfhrgb", "fpfh", "usc", "3dsc", "rift", "cvfh"])
def test_too_much_work_is_refused_with_its_cure(name):
    surface = painted(plane(200, 0.002) if name != "cvfh" else plane(420, 0.004))
    normals = np.tile(np.float32([0, 0, -1]), (len(surface), 1))
    sample = Sample(surface, normals, surface.select(np.arange(4)), normals[:4])
    with pytest.raises(InputError, match="thin the surface"):
        baseline_rows(name, sample, 2.0)


def test_too_many_keypoints_are_refused():
    cloud = painted(plane(240, 0.02))
    with pytest.raises(InputError, match="57,600 keypoints"):
        baseline_rows("usc", Sample(cloud, None, cloud, None), 0.05)


@pytest.mark.parametrize("name", ["pfhrgb", "shotcolor", "rift"])
def test_colour_descriptors_refuse_a_plain_cloud(name):
    with pytest.raises(InputError, match="has no colour"):
        rows_of(name, replace(hills(400), colors=None))
