"""One click, then follow: how true the views and the meshes are, and how well they are found."""

import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import trials
from common import print_table, run_part
from tracking import TAUGHT

import pcl_ga
from pcl_ga.core.camera import Camera, Intrinsics
from pcl_ga.core.transforms import Poses, inverse, norms, transform_points
from pcl_ga.simulation.camera import VGA, looking_down, turned
from pcl_ga.simulation.conditions import Conditions
from pcl_ga.simulation.frames import SimulatedFrame, photograph
from pcl_ga.simulation.furniture import furnish
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame

# Nothing was tuned on these scans or this seed.
SCANS = ("004", "005", "010", "016", "019", "022", "036", "048", "065-g", "072-b")
SEED, VIEWS, SCENES = 101, 20, 30
NEAR = 0.0025


def walk(mesh: pcl_ga.Mesh, seed: int, rest: Poses | None = None) -> Iterator[SimulatedFrame]:
    """A stereo camera in a hand goes once round it, rising and falling, with two things nearby."""
    rng = np.random.default_rng([SEED, seed])
    rest = np.eye(4) if rest is None else rest
    low, high = mesh.transformed(rest).bounds
    placed = [(mesh, turned(0, *-(low + high)[:2] / 2, -low[2]) @ rest)]
    for bearing in rng.uniform(0, 120) + np.array([0, 170]):
        other = random_object(int(rng.integers(1000)))
        gap = norms((high - low)[:2]) / 2 + other.radius + 0.03
        shift = turned(0, gap - other.centre[0], -other.centre[1], -other.bounds[0, 2])
        placed.append((other, turned(bearing) @ shift))
    furniture, conditions = furnish("table", 0.45, 0.45, rng), Conditions.random(rng, True)
    lens = Intrinsics(conditions.focal_length, conditions.focal_length, 320, 240)
    still = [*furniture.supports, furniture.surroundings[-1]]
    for turn in np.linspace(0, 360, VIEWS, endpoint=False) + rng.normal(0, 2, VIEWS):
        elevation, distance = 40 + 15 * np.cos(np.radians(2 * turn)), rng.normal(0.6, 0.02)
        eye = looking_down(elevation, distance, (high - low)[2] / 2) @ turned(turn)
        eye = turned(rng.normal(0, 3), *rng.normal(0, 0.015, 2)) @ eye
        yield photograph(still, placed, Camera(lens, VGA, inverse(eye)), conditions, rng)


def click(frame: SimulatedFrame) -> tuple[int, int]:
    """The pixel that lies deepest in the first object."""
    from scipy.ndimage import distance_transform_edt

    row, column = np.unravel_index(distance_transform_edt(frame.labels == 2).argmax(), VGA)
    return int(column), int(row)


def purity(file: Path, frame: SimulatedFrame) -> float:
    """The share of a view's points that are on no other object."""
    pixels = frame.camera.intrinsics.project(pcl_ga.read(file).points)
    columns, rows = np.rint(pixels).astype(int).T
    return float(np.mean(frame.labels[rows, columns] <= 2))


def accuracy(mesh: pcl_ga.Mesh, scan: pcl_ga.Mesh) -> tuple[float, float]:
    """The shares of the mesh that lie near the scan, and of the scan near the mesh, by area."""
    import trimesh

    ours, theirs = (
        trimesh.sample.sample_surface(trimesh.Trimesh(m.vertices, m.faces), 200_000, seed=0)[0]
        for m in (mesh, scan)
    )
    pairs = (theirs, ours[:5000]), (ours, theirs[:5000])
    return tuple(float(np.mean(pcl_ga.KdTree(a).nearest(b)[1] < NEAR**2)) for a, b in pairs)


def in_scan_frame(gallery: pcl_ga.Gallery, name: str, truths: list[Poses]) -> Poses:
    """From the model's frame to the scan's, as the views' true poses have it on average."""
    changes = inverse(np.array(truths)) @ gallery.model(name).view_poses[: len(truths)]
    change = np.nanmean(changes, axis=0)
    left, _, right = np.linalg.svd(change[:3, :3])
    change[:3, :3] = left @ right
    return change


def named_in_clutter(gallery: pcl_ga.Gallery, frames: list[SimulatedFrame]) -> Counter:
    total = Counter()
    for frame in frames:
        truths = [one for one in trials.truths_of(frame) if one.object in gallery.objects]
        named = [one for one in pcl_ga.locate_objects(gallery, frame.cloud, jobs=1) if one.object]
        total["false"] += sum(not any(t.is_shown_by(one) for t in truths) for one in named)
        for truth in (one for one in truths if one.visible):
            hits = [one for one in named if truth.is_shown_by(one)]
            total.update(present=1, named=bool(hits), found=any(one.found for one in hits))
    return total


def walks(data: Path, scans: tuple[str, ...] = SCANS, scenes: int = SCENES) -> None:
    folder = data / "ycb" / "scans"
    meshes = [pcl_ga.read_mesh(next(folder.glob(f"{prefix}_*"))) for prefix in scans]
    rows, fused, views = [], [], {}
    with tempfile.TemporaryDirectory() as out:
        for seed, scan in enumerate(meshes):
            frames, name = list(walk(scan, seed)), scan.object
            started = time.process_time()
            files = pcl_ga.extract(
                [f.cloud for f in frames], name, out, pixel=click(frames[0]), jobs=1
            )
            views[name], frames = files, [frames[int(file.stem)] for file in files]
            shares = []
            for some in (files, files[:1]):
                gallery = pcl_ga.Gallery.build({name: some}, jobs=1, cache=False)
                change = in_scan_frame(
                    gallery, name, [f.objects[0].pose for f in frames[: len(some)]]
                )
                mesh = replace(gallery.reconstruction(name).mesh.transformed(change), name=name)
                if some is files:
                    seconds = time.process_time() - started
                    fused.append(mesh)
                shares += [f"{share:.0%}" for share in accuracy(mesh, scan)]
            pure = min(map(purity, files, frames, strict=True))
            rows.append((name, len(files), f"{pure:.1%}", *shares, seconds))
        print_table(
            "Scan | Views | Worst view's purity | Mesh near the scan | Scan near the mesh | "
            "From one view: mesh | And scan | CPU seconds",
            rows,
        )
        frames = [
            cluttered_frame(meshes, n, SEED, counts=(5, 8), stereo=True) for n in range(scenes)
        ]
        taught = {
            "The scans": meshes,
            "The exported meshes": fused,
            f"{VIEWS} views": views,
            "The first view": {name: files[:1] for name, files in views.items()},
        }
        totals = {
            name: named_in_clutter(pcl_ga.Gallery.build(given, jobs=1), frames)
            for name, given in taught.items()
            if frames
        }
    keys = ("present", "named", "found", "false")
    print_table(
        "A gallery of | Instances at least 50% visible | Named | With a pose | False names",
        ((name, *(total[key] for key in keys)) for name, total in totals.items()),
    )


def video(data: Path) -> None:
    rows, views = [], {}
    with tempfile.TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        for name, pixel in TAUGHT.items():
            files = views[name] = pcl_ga.extract(data / "video", name, out, pixel=pixel, jobs=1)
            gallery = pcl_ga.Gallery.build({name: files}, jobs=1, cache=False)
            found, poses = pcl_ga.model_info(gallery, name), gallery.model(name).view_poses
            points = [
                transform_points(inverse(pose), pcl_ga.read(file).points)
                for pose, file in zip(poses, files, strict=True)
            ]
            tree = pcl_ga.KdTree(gallery.reconstruction(name).mesh.vertices)
            near = min(np.mean(tree.nearest(some)[1] < 0.01**2) for some in points)
            size = " × ".join(f"{1000 * side:.0f}" for side in np.ptp(found["bounds"], axis=0))
            rows.append((name, len(files), len(found["used_views"]), f"{near:.0%}", size))
        print_table(
            "Clicked | Views | Used | Worst view's points within 1 cm of the mesh | mm", rows
        )
        frames, rows = list(pcl_ga.read_frames(data / "video"))[1::2], []
        for taught, some in (("The first frame", slice(1)), ("The even frames", slice(0, None, 2))):
            gallery = pcl_ga.Gallery.build({name: views[name][some] for name in views}, jobs=1)
            hits = []
            for number, frame in enumerate(frames):
                for one in pcl_ga.locate_objects(gallery, frame.load(), jobs=1):
                    truth = pcl_ga.read(views[one.object][2 * number + 1]).centroid
                    hits.append(norms(one.cloud.centroid - truth) < 0.06)
            rows.append((taught, len(frames) * len(views), sum(hits), len(hits) - sum(hits)))
    print_table("Taught from | Objects in the odd frames | Named | False names", rows)


if __name__ == "__main__":
    run_part(__doc__, walks, video)
