"""How well `locate` does on real clouds."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import print_table, run_part
from scipy.spatial.transform import Rotation

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.geometry import KdTree
from pcl_ga.core.transforms import Poses, rotation_degrees, transform_points
from pcl_ga.io import read, read_fields
from pcl_ga.pose.locating import METHODS, locate

NOISE, CUT_AWAY, MIN_OBJECT_POINTS = 0.001, 0.3, 1500
TURNED_CATEGORIES = ("carton", "cap", "camera", "calculator", "flashlight")


def milk(data: Path) -> None:
    model = read(data / "milk" / "milk.pcd")
    scene = read(data / "milk" / "milk_cartoon_all_small_clorox.pcd")
    rows = []
    for what, shape_only in {"Shape only": True, "Default": False}.items():
        start = time.perf_counter()
        at = locate(model, scene, shape_only=shape_only)
        numbers = (1000 * at.residual, at.share, time.perf_counter() - start)
        rows.append((what, at.found, *(f"{number:.2f}" for number in numbers)))
    print_table("Milk carton | Found | Median residual, mm | Share | Seconds", rows)
    scenes = sorted((data / "mosd").glob("*.pcd"))
    elsewhere = [locate(model, read(file), shape_only=True) for file in scenes]
    print(
        f"By shape, it is found in {sum(at.found for at in elsewhere)} of the {len(scenes)} other "
        f"scenes; the best share there is {max(at.share for at in elsewhere):.2f}.\n"
    )


def noisy(cloud: Cloud, random: np.random.Generator) -> Cloud:
    noise = random.normal(0, NOISE, cloud.points.shape).astype(np.float32)
    return replace(cloud, points=cloud.points + noise)


def cut_objects(data: Path) -> Iterator[tuple[Cloud, Cloud, Cloud, Poses]]:
    """A model, its scene, the whole object in the scene, and the motion that made the model."""
    number = 0
    for file in sorted((data / "mosd").glob("*.pcd")):
        scene = read(file)
        owners = read_fields(file)["label"].ravel()[scene.source_index] // 10
        for owner in np.flatnonzero(np.bincount(owners) >= MIN_OBJECT_POINTS):
            if owner < 2:
                continue
            random = np.random.default_rng(number := number + 1)
            whole = scene.select(owners == owner)
            along = whole.points @ random.normal(size=3)
            motion = np.eye(4)
            motion[:3, :3] = Rotation.from_quat(random.normal(size=4)).as_matrix()
            motion[:3, 3] = random.uniform(-0.5, 0.5, 3)
            part = noisy(whole.select(along > np.quantile(along, CUT_AWAY)), random)
            yield part.transformed(motion), noisy(scene, random), whole, motion


def cut(data: Path) -> None:
    settings = {method: {"method": method} for method in METHODS}
    settings["default, shape only"] = {"shape_only": True}
    settings["default, viewpoint lost"] = {}
    results: dict[str, list[tuple[bool, bool, float]]] = {name: [] for name in settings}
    for model, scene, whole, motion in cut_objects(data):
        surface = KdTree(whole.points)
        for name, options in settings.items():
            given = replace(model, viewpoint=np.zeros(3, np.float32)) if "lost" in name else model
            start = time.perf_counter()
            at = locate(given, scene, **options)
            seconds = time.perf_counter() - start
            placed = transform_points(at.transform, model.points)
            shift = placed.mean(axis=0) - transform_points(
                np.linalg.inv(motion), model.points
            ).mean(axis=0)
            exact = rotation_degrees(at.transform @ motion) < 5 and np.linalg.norm(shift) < 0.005
            on_surface = np.quantile(surface.nearest(placed)[1], 0.95) ** 0.5 < 0.005
            results[name].append((at.found and exact, at.found and (exact or on_surface), seconds))
    rows = []
    for name, trials in results.items():
        exact, near, seconds = np.mean(trials, axis=0)
        rows.append((name, len(trials), f"{exact:.0%}", f"{near:.0%}", f"{seconds:.2f}"))
    print_table("Cut objects | Trials | Within 5° and 5 mm | Or on its surface | Seconds", rows)


def recordings(folder: Path) -> Iterator[list[Path]]:
    views = sorted((*map(int, f.stem.split("_")[-2:]), f) for f in folder.glob("*.pcd"))
    for recording in sorted({view[0] for view in views}):
        yield [file for number, _, file in views if number == recording]


def pairs(data: Path) -> None:
    rows: dict[str, list[tuple[bool, bool, float]]] = {}
    for category in TURNED_CATEGORIES:
        for folder in sorted((data / "objects20" / category).iterdir()):
            for files in recordings(folder):
                starts = range(0, len(files) - 2)
                found = [locate(read(files[i]), read(files[i + 2])) for i in starts]
                turns = Rotation.from_matrix([at.transform[:3, :3] for at in found])
                median = Rotation.from_rotvec(np.median(turns.as_rotvec(), axis=0))
                errors = np.degrees((turns * median.inv()).magnitude())
                rows.setdefault(folder.name, []).extend(
                    (error < 7, at.found, np.degrees(median.magnitude()))
                    for error, at in zip(errors, found, strict=True)
                )
    rows["all"] = [trial for trials in rows.values() for trial in trials]
    table = []
    for name, trials in rows.items():
        near, present, turn = np.mean(trials, axis=0)
        table.append((name, len(trials), f"{near:.0%}", f"{present:.0%}", f"{turn:.0f}°"))
    print_table(
        "Views two frames apart | Pairs | Within 7° of the median | Found | Median turn", table
    )


if __name__ == "__main__":
    run_part(__doc__, milk, cut, pairs)
