import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import lazy_loader
import numpy as np
import pytest
from cloud_files import COLORS, OPAQUE, PACKED, POINTS, XYZ, assert_is_the_cloud, pcd

import pcl_ga
from pcl_ga.errors import InputError
from pcl_ga.io import as_cloud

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


def test_against_the_real_python_pcl(tmp_path):
    for package in (pcl_ga, lazy_loader):  # but not our NumPy: python-pcl needs Debian's
        (tmp_path / package.__name__).symlink_to(Path(package.__file__).parent)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [SYSTEM_PYTHON, "-B", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    if not Path(SYSTEM_PYTHON).exists() or run("-c", "import pcl, pcl_ga._native.files").returncode:
        pytest.skip("needs Debian's python3-pcl, and pcl_ga built for the same Python")
    result = run(Path(__file__).with_name("with_python_pcl.py"))
    assert result.returncode == 0, result.stderr
