"""Whether the covariances that poses come with are as large as their true errors."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trials
from common import print_table, run_part
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

import pcl_ga
from pcl_ga.core.transforms import norms, transform_points
from pcl_ga.datasets.bop import read_bop
from pcl_ga.simulation.scenes import cluttered_frame

SCENES, SEED = 24, 101  # nothing was tuned on this seed
NONE = np.eye(4)[None]


def error_of(one: pcl_ga.Detection, truths: np.ndarray) -> np.ndarray | None:
    """From the nearest of the true poses and their symmetric forms; None if the pose is wrong."""
    points = one.model.points[:100]
    gaps = norms(transform_points(truths - one.transform, points)).max(axis=1)
    if gaps.min() > 0.2 * norms(points[:, None] - points).max():
        return None
    truth = truths[gaps.argmin()]
    turn = Rotation.from_matrix(one.transform[:3, :3] @ truth[:3, :3].T).as_rotvec()
    return np.append(one.position - truth[:3, 3], turn)


def simulated(data: Path, seed: int = SEED) -> Iterator[tuple]:
    meshes, gallery = trials.scans(data)
    for number in range(SCENES):
        frame = cluttered_frame(list(meshes.values()), number, seed, stereo=number % 2 == 1)
        source = "Simulated " + ("stereo" if number % 2 else "structured light")
        for one in pcl_ga.locate_objects(gallery, frame.cloud):
            if poses := [placed.pose for placed in frame.objects if placed.name == one.object]:
                yield source, one, poses[0] @ trials.reference(meshes[one.object]).symmetries


def piles(data: Path) -> Iterator[tuple]:
    for folder in sorted((data / "bins" / "piles").iterdir()):
        scenes = read_bop(folder)
        (part,) = scenes.models.values()
        model = pcl_ga.load_model(part.mesh)
        for frame in (frame for frame in scenes.frames if frame.instances):
            truths = np.concatenate([one.pose @ part.symmetries for one in frame.instances])
            for one in pcl_ga.locate_all(model, frame.load()):
                yield "Simulated piles, 0.3 mm of noise", one, truths


def real(data: Path) -> Iterator[tuple]:
    for trial in trials.with_one_model(data, absent=0):
        cloud, truths = trial.load()
        for truth in truths:
            symmetries = trials.reference(truth.mesh).symmetries if truth.mesh else NONE
            yield trial.source, pcl_ga.locate(trial.known, cloud), truth.pose @ symmetries


def coverage(data: Path) -> None:
    rows = defaultdict(list)
    for cases in (real, simulated, piles):
        for source, one, truths in cases(data):
            if one.found and (error := error_of(one, truths)) is not None:
                square = error @ np.linalg.solve(one.covariance, error)
                variances = one.covariance.diagonal().reshape(2, 3).sum(axis=1)
                rows[source].append([square, *norms(error.reshape(2, 3)), *np.sqrt(variances)])

    def cells(source: str) -> tuple:
        squares, *sizes = np.array(rows[source]).T
        shift, turn, stated_shift, stated_turn = np.median(sizes, axis=1)
        return (
            source,
            f"{np.sum(squares < chi2.ppf(0.95, 6))} of {len(squares)}",
            float(np.sqrt(np.median(squares) / chi2.median(6))),
            f"{1000 * shift:.1f} / {1000 * stated_shift:.1f}",
            f"{np.degrees(turn):.1f} / {np.degrees(stated_turn):.1f}",
        )

    head = "Right poses | In the 95% region | Error over stated | True / stated, mm | and degrees"
    print_table(head, map(cells, rows))


if __name__ == "__main__":
    run_part(__doc__, coverage)
