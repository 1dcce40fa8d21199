"""How well and how fast a gallery's objects are followed through videos."""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import trials
from common import print_table, run_part
from PIL import Image

import pcl_ga
from pcl_ga.core.transforms import norms, transform_points
from pcl_ga.scene.extraction import SegmentedFrame
from pcl_ga.scene.pointing import Pointer
from pcl_ga.scene.workspace import EVERYWHERE
from pcl_ga.scoring.pose_errors import add, add_s
from pcl_ga.simulation.scenes import video

FRAMES, SEEDS = 300, range(106, 108)  # no constant was tuned on these seeds
KINDS = {
    "One object": {"count": 1},
    "Five objects": {},
    "Five, and a gripper": {"gripper": True},
    "Five, and a moving camera": {"moving_camera": True},
}
GRIPPED, HELD = 3, range(95, 160)  # the label, and the frames in which half of it is hidden
# A model-labelled pixel of each in the video's first frame.
TAUGHT = {
    "red cap": (325, 165),
    "white mug": (386, 230),
    "flashlight": (245, 240),
    "red mug": (132, 200),
    "spray can": (180, 122),
    "cereal box": (563, 122),
}


def timed(tracker, color, depth, lens, times: list[float]) -> list[pcl_ga.Detection]:
    """Processor time from a camera's arrays to the poses."""
    started = time.process_time()
    seen = tracker.update(pcl_ga.read_rgbd(color, depth, intrinsics=lens, depth_scale=0.001))
    times.append(1000 * (time.process_time() - started))
    return seen


def robot(data: Path) -> None:
    (meshes, gallery), folder = trials.scans(data), data / "robot"
    truths, rows = json.loads((folder / "truth.json").read_text()), []
    lens = pcl_ga.read(folder / "40.jpg").camera.intrinsics
    numbers = sorted(map(int, truths))
    for order in (numbers, numbers[::-1], numbers[::3]):
        tracker, times, errors, ids, others = pcl_ga.Tracker(gallery, jobs=1), [], [], set(), 0
        for number in order:
            files = (folder / f"{number}{end}" for end in (".jpg", "_depth.png"))
            seen = timed(tracker, *(np.array(Image.open(file)) for file in files), lens, times)
            (truth,) = truths[str(number)]
            own = [one for one in seen if one.object == truth["object"]]
            points, pose = meshes[truth["object"]].vertices, np.array(truth["transform"])
            errors.append(min((add(one.transform, pose, points) for one in own), default=np.inf))
            ids, others = ids | {one.id for one in own}, others + len(seen) - len(own[:1])
        share = f"{np.mean(np.array(errors) < 0.02):.1%}"
        speeds = np.quantile(times[1:], [0.5, 0.99])
        rows.append((share, 1000 * np.median(errors), len(ids), others, *speeds))
    print_table(
        "Frames | Within 2 cm | Median error, mm | Ids | Other names | Median ms | 99%",
        ((name, *row) for name, row in zip(("All", "Backwards", "Every third"), rows, strict=True)),
    )


def is_right(one: pcl_ga.Detection, truth: trials.Truth) -> bool:
    """By MSSD or, if it is marked ambiguous, by ADD-S."""
    if one.object != truth.object:
        return False
    if truth.is_placed_by(one.transform):
        return True
    points = trials.reference(truth.mesh).points[::4]
    return one.ambiguous and add_s(one.transform, truth.pose, points) < 0.1 * truth.mesh.diameter


def followed(gallery: pcl_ga.Gallery, frames, is_gripped: bool, times: list[float]) -> Counter:
    tracker, total, owners, waiting, own_times = (
        pcl_ga.Tracker(gallery, jobs=1),
        Counter(),
        set(),
        Counter(),
        [],
    )
    for number, frame in enumerate(frames):
        seen = timed(tracker, frame.color, frame.depth, frame.camera.intrinsics, own_times)
        right = set()
        for placed, truth in zip(frame.objects, trials.truths_of(frame), strict=True):
            ids = {one.id for one in seen if is_right(one, truth)}
            is_new = all(label != placed.label for _, label in owners)
            owners, right = owners | {(one, placed.label) for one in ids}, right | ids
            is_held = is_gripped and placed.label == GRIPPED and number in HELD
            if placed.visible >= (0.3 if is_held else 0.5):
                total.update(present=1, right=bool(ids), held=is_held, kept=is_held and bool(ids))
                waiting[placed.label] += is_new and not ids
        total.update(reported=len(seen), wrong=len(seen) - len(right))
        total["ambiguous"] += sum(one.ambiguous for one in seen)
    total["changes"] = 2 * len(owners) - sum(len(set(side)) for side in zip(*owners, strict=True))
    total.update(objects=len(waiting), prompt=sum(wait <= 5 for wait in waiting.values()))
    times += own_times[1:]
    return total


def videos(data: Path) -> None:
    (meshes, gallery), rows = trials.scans(data), []
    for name, kind in KINDS.items():
        total, times = Counter(), []
        for seed in SEEDS:
            frames = video(list(meshes.values()), FRAMES, seed, stereo=seed % 2 == 0, **kind)
            total += followed(gallery, frames, "gripper" in kind, times)
        held = f" ({total['kept'] / total['held']:.1%} while held)" if total["held"] else ""
        rows.append((
            name,
            f"{total['right'] / total['present']:.1%}{held}",
            f"{total['ambiguous'] / total['reported']:.0%}",
            f"{total['wrong'] / total['reported']:.1%}",
            f"{total['prompt']} of {total['objects']}",
            total["changes"],
            *np.quantile(times, [0.5, 0.99]),
        ))  # fmt: skip
    print_table(
        "Simulated videos | Right | Marked ambiguous | Wrong reports | Found within 5 frames "
        "| Changes of id | Median ms | 99%",
        rows,
    )


def carried(data: Path) -> None:
    paths = sorted((data / "video").glob("*.jpg"))
    first = pcl_ga.read(paths[0])
    views = {
        name: [first.select(SegmentedFrame.of(first, EVERYWHERE).chosen(Pointer.of(at, None))[0])]
        for name, at in TAUGHT.items()
    }
    gallery = pcl_ga.Gallery.build(views)
    places, ids = {name: {} for name in views}, {name: set() for name in views}
    for frame in pcl_ga.track(gallery, paths):
        for one in frame.objects:
            centre = gallery.model(one.object).centre[None]
            places[one.object][frame.frame] = transform_points(one.transform, centre)[0]
            ids[one.object].add(one.id)
    strays = Counter()
    for pair in combinations(views, 2):
        a, b = (places[name] for name in pair)
        gaps = np.array([norms(a[number] - b[number]) for number in a if number in b])
        strays |= Counter(dict.fromkeys(pair, 1000 * float(np.abs(gaps - gaps[:1]).max(initial=0))))
    print_table(
        f"Taught from one view | Seen, of {len(paths)} frames | Ids | Distances vary by, mm",
        ((name, len(places[name]), len(ids[name]), float(strays[name])) for name in views),
    )


PEAK = "print(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
BUILD = "pcl_ga.Gallery.build(sys.argv[2], cache=False).save(sys.argv[1])"
FOLLOW = """
frames = sorted(pathlib.Path(sys.argv[2]).glob("*.jpg"), key=lambda path: int(path.stem))
for _ in pcl_ga.track(sys.argv[1], (frames + frames[::-1]) * int(sys.argv[3])): pass"""


def memory(data: Path) -> None:
    def megabytes(program: str, *arguments: object) -> int:
        words = [sys.executable, "-c", f"import pathlib, sys, pcl_ga\n{program}\n{PEAK}"]
        return round(int(subprocess.check_output([*words, *map(str, arguments)])) * 1024 / 1e6)

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scans.h5")
        peaks = [megabytes(BUILD, file, data / "ycb" / "scans")]
        peaks += [megabytes(FOLLOW, file, data / "robot", rounds) for rounds in (1, 10)]
    print_table("Peak MB of a process that builds the gallery | tracks 320 frames | 3,200", [peaks])


if __name__ == "__main__":
    run_part(__doc__, robot, videos, carried, memory)
