"""How well `fit` measures simulated solids, and how steady it is on real views."""

import time
from itertools import permutations
from pathlib import Path

import numpy as np
from common import print_table, run_part
from scipy.spatial.transform import Rotation

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Vectors
from pcl_ga.io import read
from pcl_ga.shapes.fitting import fit_superquadric
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.conditions import Conditions

SOLIDS = {"box": solids.box, "cylinder": solids.cylinder, "ellipsoid": solids.superquadric}
TRIALS, OUTLIER_SHARE, DISTANCE = 100, 0.1, 0.8
SHOWN_SPAN = 0.9  # a half-axis is shown if the view spans this much of the solid along it


def simulated_view(shape: str, random: np.random.Generator) -> tuple[Cloud, Vectors, Vectors]:
    """A Kinect's view of a solid in a random pose, its half-axes, and which of them it shows."""
    half_axes = random.uniform(0.025, 0.1, 3)
    if shape == "cylinder":
        half_axes[1] = half_axes[0]
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = Rotation.from_quat(random.normal(size=4)).as_matrix(), DISTANCE
    points = camera.render_view(SOLIDS[shape](half_axes), pose, Conditions(), random).points
    shown = np.ptp(points @ pose[:3, :3], axis=0) > SHOWN_SPAN * 2 * half_axes
    count = round(len(points) * OUTLIER_SHARE / (1 - OUTLIER_SHARE))
    outliers = random.uniform(points.min(axis=0) - 0.02, points.max(axis=0) + 0.02, (count, 3))
    return Cloud.from_arrays(np.concatenate([points, outliers])), half_axes, shown


def simulated(_: Path) -> None:
    rows = []
    for shape in SOLIDS:
        errors, right, seconds = [], [], []
        for trial in range(TRIALS):
            cloud, half_axes, shown = simulated_view(shape, np.random.default_rng(trial))
            start = time.perf_counter()
            fitted = fit_superquadric(cloud)
            seconds.append(time.perf_counter() - start)
            errors.append(worst_error(fitted.half_axes, half_axes, shown))
            right.append(fitted.shape == shape)
        shares = np.mean(np.array(errors) < 0.05), np.median(errors), np.mean(right)
        rows.append((shape, *(f"{share:.0%}" for share in shares), f"{np.median(seconds):.3f}"))
    print_table(
        f"Simulated, {TRIALS} views each | All shown half-axes within 5% | Median worst error "
        "| Shape right | Seconds",
        rows,
    )


def worst_error(fitted: Vectors, true: Vectors, shown: Vectors) -> float:
    """The axes have no fixed order, so they are paired as fits best."""
    return min(
        np.abs(np.array(order) / true - 1)[shown].max(initial=0) for order in permutations(fitted)
    )


def real(data: Path) -> None:
    spreads = []
    for folder in sorted((data / "objects20").glob("*/*")):
        fits = [fit_superquadric(read(file)) for file in sorted(folder.glob("*.pcd"))[::3]]
        sizes = np.array([np.sort(fitted.half_axes)[::-1] for fitted in fits])
        spreads.append(np.median(np.abs(sizes / np.median(sizes, axis=0) - 1), axis=0))
    usual, worst = (
        ", ".join(f"{share:.0%}" for share in of(spreads, axis=0)) for of in (np.median, np.max)
    )
    print(
        f"Between real views of objects20, the half-axes deviate from their medians by {usual}, "
        f"longest first; for the worst objects by {worst}."
    )


if __name__ == "__main__":
    run_part(__doc__, simulated, real)
