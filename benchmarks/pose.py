"""How well `locate` places one model, and how well recordings register.

`peers` needs PEERS_PYTHON: an interpreter with opencv-contrib-python-headless and open3d.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import print_table, run_part, seconds_of

import pcl_ga
from pcl_ga.core.transforms import Poses, inverse, norms, rotation_degrees, transform_points
from pcl_ga.datasets.bop import read_bop
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.foreground import foreground
from pcl_ga.pose.registration import register
from pcl_ga.pose.surfels import transform_surfels
from pcl_ga.scoring.pose_errors import add, add_s
from pcl_ga.simulation import camera
from pcl_ga.simulation.conditions import Conditions

PEERS = {"OpenCV": (0.05,), "Open3D": (0.03,)}  # sampling steps, in diameters
ASYMMETRIC_SCANS = (
    "003", "004", "005", "006", "009", "010", "019", "022", "025", "027",
    "033", "035", "037", "042", "048", "051", "072-b", "073-g",
)  # fmt: skip


class Trial(NamedTuple):
    source: str
    model: pcl_ga.ObjectModel
    scene: pcl_ga.Cloud
    truth: Poses | None

    def marks(self, pose: Poses) -> tuple[bool, bool]:
        """Whether ADD is under 0.1 diameters, and ADD-S under 0.05."""
        points, size = self.model.points, self.model.diameter
        return add(pose, self.truth, points) < size / 10, add_s(
            pose, self.truth, points
        ) < size / 20


def trials(data: Path) -> Iterator[Trial]:
    for frame in read_bop(data / "linemod").frames:
        (drill,) = frame.instances
        yield Trial("LINEMOD", pcl_ga.load_model(drill.model.mesh), frame.load(), drill.pose)
    folder = data / "ycb" / "ycb-video"
    for one in json.loads((folder / "truth.json").read_text())["0"]:
        model = pcl_ga.load_model(data / "ycb" / "scans" / f"{one['object']}.glb")
        yield Trial("YCB-Video", model, pcl_ga.read(folder / "0.png"), np.array(one["transform"]))
    folder = data / "bologna"
    for name, present in json.loads((folder / "truth.json").read_text()).items():
        scene = pcl_ga.read(folder / "scenes" / name)
        truths = {folder / "views" / one["view"]: np.array(one["transform"]) for one in present}
        absent = set((folder / "views").iterdir()) - {view.parent for view in truths}
        truths |= dict.fromkeys(min(thing.iterdir()) for thing in sorted(absent))
        for view, truth in truths.items():
            yield Trial("Bologna", pcl_ga.load_model(view), scene, truth)


def located(trial: Trial) -> tuple[pcl_ga.Location, float]:
    """The second call, when the model's table is built."""
    location = pcl_ga.locate(trial.model, trial.scene)
    return location, seconds_of(pcl_ga.locate, trial.model, trial.scene)


def real(data: Path) -> None:
    results = defaultdict(list)
    carton = pcl_ga.load_model(data / "milk" / "milk.pcd").without_color
    others = sorted((data / "mosd").glob("*.pcd"))
    elsewhere = (Trial("Milk carton in mosd", carton, pcl_ga.read(file), None) for file in others)
    for trial in (*trials(data), *elsewhere):
        at, seconds = located(trial)
        is_there = trial.truth is not None
        marks = trial.marks(at.transform) if is_there and at.found else (False, False)
        results[trial.source].append((is_there, *marks, not is_there, at.found > is_there, seconds))
    print_table(
        "Real frames | Present | Found: by ADD | by ADD-S | Absent | Found anyway | ms",
        (
            (
                source,
                *np.sum(rows, axis=0)[:5].astype(int),
                round(1000 * np.median(rows, axis=0)[5]),
            )
            for source, rows in results.items()
        ),
    )


def peers(data: Path) -> None:
    results, script = defaultdict(list), Path(__file__).parent / "plain" / "pose_peers.py"
    for trial in [one for one in trials(data) if one.truth is not None][::2]:
        at, seconds = located(trial)
        results["pcl_ga"].append((*trial.marks(at.transform), seconds))
        image = DepthImage.of(trial.scene, trial.model.diameter)
        things = image.surfels[foreground(image, trial.model.diameter)]
        scene = transform_surfels(image.camera.pose, things).astype(float)
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            model = trial.model.surfels.astype(float)
            np.savez(file.name, model=model, scene=scene, diameter=trial.model.diameter)
            for peer, step in ((peer, step) for peer, steps in PEERS.items() for step in steps):
                command = [os.environ["PEERS_PYTHON"], script, file.name, peer, str(step)]
                pose, seconds = json.loads(subprocess.check_output(command).splitlines()[-1])
                results[f"{peer}, step {step}"].append((*trial.marks(np.array(pose)), seconds))
    print_table(
        "Method | Trials | Misses by ADD | Misses by ADD-S | Median seconds",
        (
            (
                name,
                len(rows),
                *(len(rows) - np.sum(rows, axis=0)[:2].astype(int)),
                f"{np.median(rows, axis=0)[2]:.3f}",
            )
            for name, rows in results.items()
        ),
    )


def turntables(data: Path) -> None:
    placed, seconds = [], []
    for seed, prefix in enumerate(ASYMMETRIC_SCANS):
        mesh = pcl_ga.read_mesh(next((data / "ycb" / "scans").glob(f"{prefix}_*")))
        rng, clouds, truths = np.random.default_rng([seed, 1]), [], []
        for elevation in (30, 45, 60):
            conditions, start = (
                replace(Conditions.random(rng, False), distance=0.75),
                rng.uniform(0, 360),
            )
            for turn in start + np.arange(0, 360, 15) + rng.normal(0, 2, 24):
                truths.append(
                    camera.looking_down(elevation, 0.75, mesh.centre[2]) @ camera.turned(turn)
                )
                clouds.append(camera.render_view(mesh, truths[-1], conditions, rng))
        started = time.process_time()
        model = register(clouds, [str(row // 24) for row in range(72)], "", np.empty((0, 4, 4)))
        seconds.append(time.process_time() - started)
        placed.append(share_in_place(model.view_poses, np.array(truths), mesh.centre))
    row = (
        len(placed),
        f"{np.mean(placed):.1%}",
        np.sum(np.equal(placed, 1)),
        f"{np.median(seconds):.2f}",
    )
    print_table(
        "Scans | Views within 5° and 5 mm | Scans with all 72 | Seconds each, one core", [row]
    )


def share_in_place(poses: Poses, truths: Poses, centre: np.ndarray) -> float:
    """The model's frame is its own, so the true one is carried over by the view that suits most."""
    estimates = poses @ (inverse(poses) @ truths)[:, None]
    shifts = norms(transform_points(estimates - truths, centre[None]))[..., 0]
    is_near = (rotation_degrees(estimates @ inverse(truths)) < 5) & (shifts < 0.005)
    return float(is_near.mean(axis=1).max())


if __name__ == "__main__":
    run_part(__doc__, real, peers, turntables)
