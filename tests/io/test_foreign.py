import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from cloud_files import COLORS, OPAQUE, PACKED, POINTS, XYZ, assert_is_the_cloud, pcd
from numpy.testing import assert_allclose, assert_array_equal

import pcl_ga
from pcl_ga.core.geometry import KdTree, voxel_grid
from pcl_ga.errors import InputError
from pcl_ga.io import as_cloud, write

SYSTEM_PYTHON = "/usr/bin/python3"


class TensorMap(dict):
    """Stands in for the `point` of Open3D's tensor clouds."""

    primary_key = "positions"


def tensor(array):
    return SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: array))


FORMS = {
    "pair": (POINTS, COLORS),
    "pair of lists": (POINTS.tolist(), COLORS.tolist()),
    "six columns": np.hstack([POINTS, COLORS]),
    "six columns of fractions": np.hstack([POINTS, COLORS / 255]),
    "organized": np.hstack([POINTS, COLORS]).reshape(2, 2, 6),
    "packed bits": np.column_stack([POINTS, OPAQUE.view(np.float32)]),
    "packed bits as doubles": np.column_stack([POINTS, PACKED.view(np.float32)]).astype(float),
    "packed integers": np.column_stack([POINTS, PACKED]),
    "structured": np.rec.fromarrays([*POINTS.T, OPAQUE.view(np.float32)], names="x,y,z,rgb"),
    "like Open3D's": SimpleNamespace(points=POINTS.astype(float), colors=COLORS / 255),
    "like Open3D's tensors": SimpleNamespace(
        point=TensorMap(positions=tensor(POINTS), colors=tensor(COLORS))
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cloud(form):
    assert_is_the_cloud(as_cloud(FORMS[form]))


def test_plain_points_paths_and_clouds(saved):
    for thing in (POINTS * 100, (POINTS * 100, None), (POINTS[:2] * 100).tolist()):
        cloud = as_cloud(thing, unit="cm")
        np.testing.assert_allclose(cloud.points, POINTS[: len(cloud)])
        assert cloud.colors is None and as_cloud(cloud) is cloud
    assert as_cloud(str(saved(pcd(XYZ)))).points.tolist() == POINTS.tolist()


@pytest.mark.parametrize("fourth", [[1, 1, 1, 1], [0.2, 0.4, 0.5, 0.9], [10, 900, 4000, 0]])
def test_a_fourth_column_that_is_no_colour_is_refused(fourth):
    with pytest.raises(InputError, match="fourth column"):
        as_cloud(np.column_stack([POINTS, fourth]))


@pytest.mark.parametrize(
    "thing",
    [None, 3, {}, [], ["a.pcd", "b.pcd"], np.ones((4, 5)), np.ones((0, 4)), [[1, 2, 3], [1], []]],
)
def test_what_is_no_cloud_is_refused(thing):
    with pytest.raises(InputError):
        as_cloud(thing)


@pytest.fixture(scope="module")
def python_pcl(tmp_path_factory):
    """Debian builds it for an older Python, so it runs there and leaves its results in files."""
    if subprocess.run(f"{SYSTEM_PYTHON} -c 'import pcl'", shell=True).returncode:
        pytest.skip("needs Debian's python3-pcl")
    folder, random = tmp_path_factory.mktemp("python-pcl"), np.random.default_rng(0)
    points = random.uniform((-0.1, -0.1, 0.7), (0.1, 0.1, 0.8), (2000, 3)).astype(np.float32)
    colors = random.integers(256, size=points.shape, dtype=np.uint8)
    ours = pcl_ga.Cloud.from_arrays(points, colors, viewpoint=(0.5, 0, 0))
    write(folder / "ours.pcd", ours, labels=np.arange(len(ours)))
    write(folder / "ours.ply", ours)
    np.save(folder / "points.npy", points)
    np.save(folder / "queries.npy", points[:50] + np.float32(0.001))
    script = Path(__file__).with_name("with_python_pcl.py")
    subprocess.run([SYSTEM_PYTHON, "-I", script], cwd=folder, check=True)
    return folder, ours


def replayed(path):
    """An object that answers as that cloud of python-pcl's did."""
    recorded = dict(np.load(path.with_suffix(".npz")))
    kind, rows = str(recorded.pop("kind")), recorded.pop("rows")
    methods = {
        "to_array": lambda _: rows,
        "_to_pcd_file": lambda _, name, binary: shutil.copy(
            path.with_suffix(".written"), os.fsdecode(name)
        ),
    }
    return type(kind, (), methods | {name: value[()] for name, value in recorded.items()})()


def test_voxels_and_neighbours_are_python_pcls(python_pcl):
    folder, ours = python_pcl
    thinned, rows, squares, near_rows, near_squares = np.load(folder / "geometry.npz").values()
    assert_allclose(
        voxel_grid(as_cloud(replayed(folder / "plain")).points, 0.02), thinned, atol=1e-6
    )
    tree, queries = KdTree(ours.points), np.load(folder / "queries.npy")
    assert_array_equal(tree.nearest(queries, 100)[0], rows)
    assert_allclose(tree.nearest(queries, 100)[1], squares, rtol=1e-6)
    found = tree.within(queries, 0.02)
    for query, own in enumerate(np.split(found.rows, found.starts[1:-1])):
        assert sorted(own) == sorted(near_rows[query][near_squares[query] > 0])  # 0 is filler


def test_python_pcls_clouds_and_files_are_accepted(python_pcl):
    folder, ours = python_pcl
    files = [folder / name for name in ("ascii.pcd", "binary.pcd", "ascii.ply", "binary.ply")]
    for thing in (replayed(folder / "rgb"), replayed(folder / "rgba"), *files):
        cloud = as_cloud(thing)
        assert_allclose(cloud.points, ours.points, atol=1e-7)
        assert_array_equal(cloud.colors, ours.colors)
        assert_array_equal(cloud.viewpoint, ours.viewpoint)
    assert_array_equal(as_cloud(replayed(folder / "from ply")).colors, ours.colors)
    assert as_cloud(replayed(folder / "intensity")).colors is None
