"""How well `locate` places one model.

`peers` needs PEERS_PYTHON: an interpreter with opencv-contrib-python-headless and open3d.
"""

import json
import os
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
import trials
from common import print_table, processor_seconds, run_part

import pcl_ga
from pcl_ga.core.transforms import Poses, norms
from pcl_ga.datasets.bop import read_bop
from pcl_ga.detection.layout import Layout
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.surfels import transform_surfels
from pcl_ga.scene.workspace import EVERYWHERE
from pcl_ga.scoring.pose_errors import add, add_s

PEERS = {"OpenCV": (0.05,), "Open3D": (0.03,)}  # sampling steps, in diameters
CROP = 1.5  # diameters round the true place. OpenCV takes minutes over a whole room.


def marks(model: pcl_ga.ObjectModel, pose: Poses, truths: list[trials.Truth]) -> tuple[bool, bool]:
    """Whether ADD is under 0.1 diameters, and ADD-S under 0.05."""
    poses, size = (pose, truths[0].pose, model.points), model.diameter
    return add(*poses) < size / 10, add_s(*poses) < size / 20


def real(data: Path) -> None:
    totals, times = defaultdict(Counter), defaultdict(list)
    for trial in trials.with_one_model(data):
        (scene, truths), model, total = trial.load(), trial.known, totals[trial.source]
        model.pair_table, model.turns  # noqa: B018 - preparing it is not timed
        started = time.process_time()
        found = [o for o in trials.detected(model, scene, trials.held_out(trial.camera)) if o.found]
        times[trial.source].append(time.process_time() - started)
        by_add, by_add_s = marks(model, found[0].transform, truths) if found and truths else (0, 0)
        total.update(present=len(truths), add=by_add, add_s=by_add_s, absent=not truths)
        total["false"] += len(found) > len(truths)
    keys = ("present", "add", "add_s", "absent", "false")
    print_table(
        "Real frames | Present | Found: by ADD | by ADD-S | Absent | With a false find | Seconds",
        (
            (source, *(total[key] for key in keys), f"{np.median(times[source]):.2f}")
            for source, total in totals.items()
        ),
    )
    frames, total = read_bop(data / "linemod").frames, Counter()
    gallery = pcl_ga.Gallery.build([frames[0].instances[0].model.mesh])
    for trial in islice(trials.with_one_model(data), len(frames)):
        scene, truths = trial.load()
        for one in trials.detected(gallery, scene, trials.held_out(trial.camera)):
            if one.object:
                total[one.found and marks(trial.known, one.transform, truths)[0]] += 1
    print(
        f"Through a gallery of its mesh, LINEMOD's drill is placed in {total[True]} of",
        f"{len(frames)} frames, with {total[False]} other names.",
    )


def by_peers(model: pcl_ga.ObjectModel, scene: pcl_ga.Cloud, holds, copies: int = 1, steps=PEERS):
    """Each one's name, poses and processor time on one thread. They get our normals, no planes,
    and only the points that the function `holds`."""
    layout = Layout.bare(Frame.of(scene), EVERYWHERE, with_segments=False)
    image = layout.image(model.diameter)
    things = transform_surfels(image.camera.pose, image.surfels[image.surfels[:, 5] != 0])
    things = things[holds(things[:, :3])]
    script = Path(__file__).parent / "plain" / "pose_peers.py"
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        arrays = {"model": model.surfels.astype(float), "scene": things.astype(float)}
        np.savez(file.name, diameter=model.diameter, **arrays)
        for peer, step in ((name, step) for name in steps for step in steps[name]):
            command = os.environ["PEERS_PYTHON"], script, file.name, peer, step, copies
            output = subprocess.check_output(
                list(map(str, command)), timeout=900, env=os.environ | {"OMP_NUM_THREADS": "1"}
            )
            poses, seconds = json.loads(output.splitlines()[-1])
            yield f"{peer}, step {step}", np.reshape(poses, (-1, 4, 4)), seconds


def peers(data: Path) -> None:
    results = defaultdict(list)
    present = [(one.known, *one.load()) for one in trials.with_one_model(data, absent=0)]
    for model, scene, truths in [one for one in present if one[2]][::5]:
        pose = pcl_ga.locate(model, scene).transform  # and the model's table is built
        seconds = processor_seconds(pcl_ga.locate, model, scene)
        results["pcl_ga, whole frame"].append((*marks(model, pose, truths), seconds))
        centre = model.centres(truths[0].pose)

        def holds(points: np.ndarray, centre=centre, reach=CROP * model.diameter) -> np.ndarray:
            return norms(points - centre) < reach

        for name, poses, seconds in by_peers(model, scene, holds):
            results[f"{name}, cropped"].append(
                (*marks(model, [*poses, np.eye(4)][0], truths), seconds)
            )
    print_table(
        "Method | Trials | Misses by ADD | Misses by ADD-S | Median seconds",
        (
            (
                name,
                len(rows),
                *(len(rows) - np.sum(rows, axis=0)[:2].astype(int)),
                f"{np.median(rows, axis=0)[2]:.2f}",
            )
            for name, rows in results.items()
        ),
    )


if __name__ == "__main__":
    run_part(__doc__, real, peers)
