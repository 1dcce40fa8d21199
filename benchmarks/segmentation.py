"""Accuracy and speed of the segmenters on one core: on mOSD beside LCCP, and in simulation."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import plain_programs
from common import print_table, run_part
from threadpoolctl import threadpool_limits

from pcl_ga.core.cloud import Cloud, Indices
from pcl_ga.io import read, read_fields
from pcl_ga.io.meshes import read_mesh
from pcl_ga.scene.scores import Scores, score
from pcl_ga.scene.segmentation.pipeline import segment
from pcl_ga.scene.segmentation.result import Segmentation
from pcl_ga.scene.segmentation.voxel_graph import VoxelGraph
from pcl_ga.scene.walker import segment_from_seeds
from pcl_ga.simulation.frames import FURNITURE
from pcl_ga.simulation.furniture import SUPPORTS
from pcl_ga.simulation.scenes import cluttered_frame

SEEDINGS, FRAMES = 10, 12
TABLE = range(1, 10)  # mOSD's labels; from 20 they are object parts, ten to an object


@dataclass(frozen=True)
class Scene:
    file: Path
    cloud: Cloud
    truth: Indices
    """For each point of the cloud"""

    @classmethod
    def load(cls, file: Path) -> Scene:
        cloud = read(file)
        return cls(file, cloud, read_fields(file)["label"].ravel()[cloud.source_index])


@dataclass(frozen=True)
class Trial:
    scores: Scores
    seconds: float


def timed(run: Callable[[], Segmentation], truth: Indices, whole: bool = False) -> Trial:
    start = time.perf_counter()
    found = run()
    seconds = time.perf_counter() - start
    if whole:
        scores = score(found.object_labels, truth // 10 + 1, true_background=[1])
    else:
        scores = score(
            found.labels, truth, found_background=found.background, true_background=TABLE
        )
    return Trial(scores, seconds)


def lccp(scene: Scene) -> Trial:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "labels.bin")
        command = [plain_programs.compiled("lccp"), scene.file, output]
        seconds = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
        labels = np.fromfile(output, np.uint32)[scene.cloud.source_index]
    table = np.bincount(labels).argmax()  # LCCP names no background; take its largest segment
    scores = score(labels, scene.truth, found_background=[table], true_background=TABLE)
    return Trial(scores, float(seconds))


def walks(scene: Scene) -> list[Trial]:
    """With one random seed in each true segment, on a graph that is built once."""
    cloud, random = scene.cloud, np.random.default_rng(0)
    graph = VoxelGraph.of(cloud)
    segments = [np.flatnonzero(scene.truth == label) for label in np.unique(scene.truth) if label]
    trials = []
    for _ in range(SEEDINGS):
        rows = [random.choice(members) for members in segments]
        seeds = cloud.points[rows]
        if len(cloud.source_shape) == 2:
            seeds = np.column_stack(np.unravel_index(cloud.source_index[rows], cloud.source_shape))
            seeds = seeds[:, ::-1]
        trials.append(timed(partial(segment_from_seeds, graph, seeds), scene.truth))
    return trials


def trials_of(scene: Scene) -> dict[str, list[Trial]]:
    cloud, truth = scene.cloud, scene.truth
    return {
        "PCL's LCCP": [lccp(scene)],
        "Automatic": [timed(partial(segment, cloud), truth)],
        "Automatic, without colour": [timed(partial(segment, replace(cloud, colors=None)), truth)],
        "Automatic, scored by whole objects": [timed(partial(segment, cloud), truth, whole=True)],
        "Spectral": [timed(partial(segment, cloud, method="spectral"), truth)],
        f"Random walker, {SEEDINGS} seedings": walks(scene),
    }


def mosd(data: Path) -> None:
    with threadpool_limits(1):
        scenes = [trials_of(Scene.load(file)) for file in sorted(data.glob("mosd/*.pcd"))]
    rows = []
    for method in scenes[0]:
        trials = [trial for scene in scenes for trial in scene[method]]
        total = sum((trial.scores for trial in trials), Scores())
        shares = total.found_share, total.unmatched_share, total.under_segmentation_error
        milliseconds = round(1000 * np.mean([trial.seconds for trial in trials]))
        rows.append((method, f"{total.mean_iou:.3f}", *(f"{s:.1%}" for s in shares), milliseconds))
    print_table("Method | Mean IoU | Found | Unmatched | Under-segmentation | ms a scene", rows)


def simulated(data: Path) -> None:
    meshes = [read_mesh(file) for file in sorted(data.glob("ycb/scans/*.glb"))]
    rows = []
    for support in SUPPORTS:
        cells = []
        for stereo in (False, True):
            total, leaked, claimed = Scores(), 0, 0
            for number in range(FRAMES):
                frame = cluttered_frame(meshes, number, seed=1, support=support, stereo=stereo)
                truth = frame.labels.ravel()[frame.cloud.source_index]
                found = segment(frame.cloud).object_labels
                total += score(found, truth, true_background=[FURNITURE])
                leaked += np.count_nonzero(found[truth == FURNITURE])
                claimed += np.count_nonzero(found)
            cells += [f"{total.found_share:.0%}", f"{leaked / claimed:.0%}"]
        rows.append((support, *cells))
    print_table("Support | Kinect-like: found | leak | RealSense-like: found | leak", rows)


if __name__ == "__main__":
    run_part(__doc__, mosd, simulated)
