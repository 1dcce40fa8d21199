"""How well and how fast a gallery's objects are found in frames, and followed through videos."""

from __future__ import annotations

import json
import resource
import time
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
from common import print_table, run_part, seconds_of

import pcl_ga
from pcl_ga.core.transforms import norms, transform_points
from pcl_ga.scene.extraction import cut_out_object
from pcl_ga.scene.pointing import Pointer
from pcl_ga.scoring.pose_errors import add_s
from pcl_ga.scoring.references import Reference
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame, video

SCENES, VIDEOS, FRAMES, SEED = 200, 4, 300, 101  # nothing was tuned on this seed
CAPS = {35: (360, 280), 60: (530, 210), 110: (460, 250)}  # a pixel of the cap in each table frame
# A model-labelled pixel of each in the video's first frame.
TAUGHT = {
    "red cap": (325, 165),
    "white mug": (386, 230),
    "flashlight": (245, 240),
    "red mug": (132, 200),
    "spray can": (180, 122),
    "cereal box": (563, 122),
}


@cache
def scans(data: Path) -> tuple[list[pcl_ga.Mesh], pcl_ga.Gallery]:
    meshes = [pcl_ga.read_mesh(path) for path in sorted((data / "ycb" / "scans").glob("*.glb"))]
    return meshes, pcl_ga.Gallery.build(meshes)


@cache
def reference(mesh: pcl_ga.Mesh) -> Reference:
    return Reference.of(mesh, None)


def marks(estimate, truth) -> np.ndarray:
    """With the right name: whether ADD-S is under 0.1 diameters, and MSSD under 0.2."""
    if estimate.object != truth.name:
        return np.zeros(2, bool)
    known, poses = reference(truth.model), (estimate.transform, truth.pose)
    errors = add_s(*poses, known.points[::4]) / 0.1, known.mssd(*poses) / 0.2
    return np.array(errors) < truth.model.diameter


def clutter(data: Path) -> None:
    meshes, gallery = scans(data)
    results = {False: ([], []), True: ([], [])}
    for number in range(SCENES):
        frame = cluttered_frame(meshes, number, SEED, stereo=number % 2 == 1)
        found = [one for one in pcl_ga.locate_objects(gallery, frame.cloud) if one.found]
        table = np.array([[marks(one, truth) for truth in frame.objects] for one in found], bool)
        table = table.reshape(len(found), len(frame.objects), 2)
        recalled, right = results[number % 2 == 1]
        recalled += list(table.any(axis=0)[[truth.visible >= 0.5 for truth in frame.objects]])
        right += list(table.any(axis=1))
    both = [first + second for first, second in zip(*results.values(), strict=True)]
    print_table(
        "Simulated sensor | Half visible | ADD-S: recall | precision | MSSD: recall | precision",
        (
            (
                name,
                len(recalled),
                *(f"{np.mean(of, axis=0)[i]:.1%}" for i in (0, 1) for of in (recalled, right)),
            )
            for name, (recalled, right) in zip(
                ("Structured light", "Stereo", "Both"), (*results.values(), both), strict=True
            )
        ),
    )


def real(data: Path) -> None:
    def counted(gallery: pcl_ga.Gallery, frames: dict[Path, list[dict]]) -> list[int]:
        total = Counter()
        for path, truths in frames.items():
            named = [one for one in pcl_ga.recognize_scene(gallery, path) if one.answer.object]
            hits = sum(any(is_at(one, **truth) for one in named) for truth in truths)
            total.update(frames=1, present=len(truths), named=hits, false=len(named) - hits)
        return list(total.values())

    def is_at(seen: pcl_ga.SceneObject, object: str, pixel: list[int], **_: object) -> bool:
        box = np.reshape(seen.to_dict()["pixel_box"], (2, 2))
        return seen.answer.object == object and (box[0] <= pixel).all() and (pixel <= box[1]).all()

    def labelled(folder: Path) -> dict[Path, list[dict]]:
        truths = json.loads((folder / "truth.json").read_text())
        return {folder / f"{name}.png": objects for name, objects in truths.items()}

    caps = {
        data / "table" / f"table_1_{number}.png": [{"object": "cap_1", "pixel": pixel}]
        for number, pixel in CAPS.items()
    }
    gallery, recorded = scans(data)[1], pcl_ga.Gallery.build(data / "objects20")
    rows = [
        ("RealSense", "55 scans", *counted(gallery, labelled(data / "ycb" / "realsense"))),
        ("YCB-Video", "55 scans", *counted(gallery, labelled(data / "ycb" / "ycb-video"))),
        (
            "mosd",
            "55 scans",
            *counted(gallery, {path: [] for path in (data / "mosd").glob("*.pcd")}),
        ),
        ("Washington table", "objects20", *counted(recorded, caps)),
    ]
    print_table("Real frames | Gallery | Frames | Known objects | Named | False names", rows)


def speed(data: Path) -> None:
    (meshes, gallery), rows = scans(data), []
    frames = [pcl_ga.read(data / "ycb" / "realsense" / f"{number}.png") for number in "02468"]
    for known in (gallery, pcl_ga.Gallery.build(meshes + [random_object(n) for n in range(495)])):
        passes = [[seconds_of(pcl_ga.locate_objects, known, f) for f in frames] for _ in range(2)]
        rows.append((len(known.objects), f"{np.median(passes[1]):.2f}", f"{max(passes[1]):.2f}"))
    print_table("Objects in the gallery | Median seconds a RealSense frame | Most", rows)


def videos(data: Path) -> None:
    (meshes, gallery), rows = scans(data), []
    for seed in range(VIDEOS):
        tracker, times, afresh, right, owners = pcl_ga.Tracker(gallery), [], [], [], set()
        waiting, longest = Counter(), 0
        for number, frame in enumerate(video(meshes, FRAMES, SEED + seed, stereo=seed % 2 == 1)):
            cloud, started = frame.cloud, time.perf_counter()
            seen = tracker.update(cloud)
            times.append(1000 * (time.perf_counter() - started))
            if number % 60 == 30:
                afresh.append(1000 * seconds_of(pcl_ga.locate_objects, gallery, cloud))
            for truth in frame.objects:
                ids = [one.id for one in seen if marks(one, truth)[0]]
                is_new = all(label != truth.label for _, label in owners)
                owners |= {(one, truth.label) for one in ids}
                right += [bool(ids)] * (truth.visible >= 0.5)
                waiting[truth.label] += is_new and not ids and truth.visible >= 0.5
                longest = max(longest, waiting[truth.label])
        changes = 2 * len(owners) - sum(len(set(side)) for side in zip(*owners, strict=True))
        sensor, speeds = ("Structured light", "Stereo")[seed % 2], np.quantile(times, [0.5, 0.99])
        rows.append(
            (sensor, f"{np.mean(right):.1%}", longest, changes, *speeds, round(np.median(afresh)))
        )
    print_table(
        "Simulated video | Right | Frames to find | Changes of id | Median ms | 99% | Afresh",
        rows,
    )


def carried(data: Path) -> None:
    paths = sorted((data / "video").glob("*.jpg"))
    first = pcl_ga.read(paths[0])
    views = {
        name: [cut_out_object(first, pointer=Pointer.of(at, None))] for name, at in TAUGHT.items()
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
        f"Taught from one view | Seen, of {len(paths)} frames | Ids | Distances stray by, mm",
        ((name, len(places[name]), len(ids[name]), float(strays[name])) for name in views),
    )


def memory(data: Path) -> None:
    meshes, gallery = scans(data)
    tracker, peaks = pcl_ga.Tracker(gallery), []
    frames = [frame.cloud for frame in video(meshes, 100, SEED, speed=3)]
    for number in range(1, 10_001):
        tracker.update(frames[number % len(frames)])
        if number in (1000, 5000, 10_000):
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000)
    print_table("Peak MB after 1,000 frames | 5,000 | 10,000", [peaks])


if __name__ == "__main__":
    run_part(__doc__, clutter, real, speed, videos, carried, memory)
