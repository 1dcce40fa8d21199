import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.io import read
from pcl_ga.shapes.fitting import fit_superquadric
from pcl_ga.shapes.superquadric import Superquadric, gauge
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.conditions import Conditions

POSE = np.eye(4)
POSE[:3] = np.c_[Rotation.from_euler("zx", (35, 125), degrees=True).as_matrix(), [0.05, 0, 0.8]]
CAN = Superquadric(np.array([0.03, 0.03, 0.08]), np.array([0.1, 1.0]), POSE)


def noisy_view(solid, half_axes):
    random = np.random.default_rng(0)
    points = camera.render_view(solid(half_axes), POSE, Conditions(), random).points
    outliers = random.uniform(points.min(0) - 0.02, points.max(0) + 0.02, (len(points) // 9, 3))
    return Cloud.from_arrays(np.concatenate([points, outliers]))


@pytest.mark.parametrize(
    ("shape", "solid", "half_axes"),
    [
        ("box", solids.box, (0.03, 0.05, 0.09)),
        ("cylinder", solids.cylinder, (0.035, 0.035, 0.08)),
        ("ellipsoid", solids.superquadric, (0.04, 0.055, 0.08)),
    ],
)
def test_measures_a_solid_from_one_noisy_view(shape, solid, half_axes):
    cloud = noisy_view(solid, half_axes)
    fitted = fit_superquadric(cloud)
    assert fitted.shape == shape
    assert np.sort(fitted.half_axes) == pytest.approx(half_axes, rel=0.05)
    assert fitted.transform[:3, 3] == pytest.approx(POSE[:3, 3], abs=0.003)
    assert abs(fitted.transform[:3, fitted.half_axes.argmax()] @ POSE[:3, 2]) > 0.995
    assert np.linalg.det(fitted.transform) == pytest.approx(1)
    assert fitted.residual < 0.0015
    assert np.array_equal(fit_superquadric(cloud).transform, fitted.transform)


def test_recovers_a_whole_superquadric_between_the_named_shapes():
    true = Superquadric(np.array([0.04, 0.06, 0.09]), np.array([1.4, 0.5]), POSE)
    fitted = fit_superquadric(Cloud(true.surface_points(2000)))
    assert np.sort(fitted.half_axes) == pytest.approx(true.half_axes, rel=0.05)
    assert fitted.exponents == pytest.approx(true.exponents, abs=0.1)


def test_surface_points_satisfy_the_equation_and_are_evenly_spread():
    points = CAN.surface_points(500)
    x, y, z = np.abs((points - POSE[:3, 3]) @ POSE[:3, :3] / CAN.half_axes).T
    assert (x**2 + y**2) ** 10 + z**20 == pytest.approx(np.ones(500), abs=1e-3)
    gaps = KDTree(points).query(points, 2)[0][:, 1]
    assert gaps.max() < 2 * gaps.min()


def test_the_derivatives_agree_with_differences():
    points, step = np.random.default_rng(0).normal(0, 0.05, (20, 3)), 1e-7
    at = gauge(points, CAN.half_axes, CAN.exponents)
    for axis, shift in enumerate(step * np.eye(3)):
        change = gauge(points + shift, CAN.half_axes, CAN.exponents).value - at.value
        assert change / step == pytest.approx(at.by_position[:, axis], abs=1e-2)
    for which, shift in enumerate(step * np.eye(2)):
        change = gauge(points, CAN.half_axes, CAN.exponents + shift).value - at.value
        assert change / step == pytest.approx(at.by_exponents[:, which], abs=1e-4)


def test_matches_a_shape_and_a_size_in_any_order():
    assert CAN.matches("cylinder") and CAN.matches("cylinder", (0.085, 0.028, 0.03))
    assert not CAN.matches("box") and not CAN.matches(half_axes=(0.03, 0.03, 0.05))
    with pytest.raises(InputError, match="did you mean 'cylinder'"):
        CAN.matches("cilinder")
    with pytest.raises(InputError, match="three positive"):
        CAN.matches(half_axes=(0.03, 0.03))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [1, 20], ids=["a line", "a plane"])
def test_a_flat_cloud_gets_a_thin_shape(rows):
    x, y = 0.002 * np.indices((51, rows)).reshape(2, -1)
    half_axes = np.sort(fit_superquadric(Cloud.from_arrays(np.c_[x, y, np.ones_like(x)])).half_axes)
    assert half_axes[0] < 0.002
    assert half_axes[2] == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize("count", [1, 100])
def test_too_few_distinct_points_are_refused(count):
    with pytest.raises(InputError, match="too few"):
        fit_superquadric(Cloud.from_arrays([[0, 0, 1]] * count))


@pytest.mark.parametrize(("name", "shape"), [("apple_3", "ellipsoid"), ("carton_1", "box")])
def test_real_apples_are_round_and_cartons_boxy(name, shape, real_data):
    files = sorted((real_data / "objects20").rglob(f"{name}_*.pcd"))[::15]
    assert [fit_superquadric(read(file)).shape for file in files].count(shape) >= 3
