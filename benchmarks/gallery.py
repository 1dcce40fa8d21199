"""How soon a gallery answers and grows, and what one of meshes is worth."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import command, print_table, run_part, seconds_of

import pcl_ga
from pcl_ga import Dataset, Gallery
from pcl_ga.datasets.rendered import render_dataset
from pcl_ga.recognition.collection import Collection
from pcl_ga.recognition.recognizer import MAIN, Recognizer

LARGE_VIEWS, LARGE_OBJECTS = 100_000, 300


def halves(data: Path) -> tuple[Dataset, Dataset]:
    views = pcl_ga.load_dataset(data / "objects20")
    known, asked = (Dataset(v for v in views if (v.recording == "2") == held) for held in (0, 1))
    return known, asked


def large_gallery(known: Dataset) -> Gallery:
    """Real signatures, mixed at random into as many objects and views as Washington's has."""
    gallery, random = Gallery.build(known), np.random.default_rng(0)
    real = gallery._collection
    rows = random.integers(len(real.views), size=LARGE_VIEWS)
    labels = np.arange(LARGE_VIEWS) % LARGE_OBJECTS
    tints = random.uniform(0.5, 1.5, (LARGE_OBJECTS, gallery.recipe.length)).astype(np.float16)
    described = real.described[MAIN].subset(rows)
    described = replace(described, signatures=described.signatures * tints[labels])
    views = (
        real.views[row].relabelled(str(label), "") for row, label in zip(rows, labels, strict=True)
    )
    collection = Collection(tuple(views), {MAIN: described})
    return Gallery(Recognizer.fit(gallery.recipe, collection, {}), collection)


def latency(data: Path) -> None:
    known, asked = halves(data)
    clouds = [view.load() for view in asked]
    galleries = {f"{len(known)} views": Gallery.build(known)}
    galleries[f"{LARGE_VIEWS:,} made-up views of {LARGE_OBJECTS} objects"] = large_gallery(known)
    rows = [
        (
            f"`Gallery.recognize`, {what}",
            1000 * np.median([seconds_of(one.recognize, c) for c in clouds]),
        )
        for what, one in galleries.items()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        pcl_ga.index(known, f"{scratch}/g.h5")
        runs = [command("recognize", f"{scratch}/g.h5", view.source) for view in asked.views[::60]]
    rows.append(
        (
            "`pcl-ga recognize`, start to exit",
            f"{1000 * np.median([run.seconds for run in runs]):.0f}",
        )
    )
    print_table("One view of objects20, on one core | Median ms", rows)


def meshes(data: Path) -> None:
    scans = sorted((data / "ycb/scans").glob("*.glb"))
    with tempfile.TemporaryDirectory() as scratch:
        path, cache = Path(scratch, "g.h5"), ("--cache", scratch)
        seconds = command("index", data / "ycb/scans", "--out", path, *cache).seconds
        size, gallery = path.stat().st_size, Gallery.load(path)
        pcl_ga.index([pcl_ga.random_object(number) for number in range(45)], path, cache=scratch)
        adding = command(
            "index", data / "objects20/cap", "--every", 3, "--out", path, *cache
        ).seconds
    fresh = render_dataset(map(pcl_ga.read_mesh, scans), views=18, seed=1)
    right = [gallery.recognize(view.load()).candidates[0].object == view.object for view in fresh]
    real = []
    for folder in (data / "ycb/realsense", data / "ycb/ycb-video"):
        for frame, labels in json.loads((folder / "truth.json").read_text()).items():
            for piece in pcl_ga.segment(folder / f"{frame}.png").objects().values():
                pixels = set(piece.source_index.tolist())
                own = [one for one in labels if one["pixel"][1] * 640 + one["pixel"][0] in pixels]
                if len(own) == 1:
                    real.append(gallery.recognize(piece).candidates[0].object == own[0]["object"])
    rows = [
        (
            "`index`, from a cold cache",
            f"{seconds:.0f} s, {size / len(scans) / 1e6:.2f} MB an object",
        ),
        (
            "Right object first, in fresh simulated views",
            f"{np.mean(right):.1%}",
        ),
        ("In real segments that hold one model-labelled object", f"{sum(real)} of {len(real)}"),
        ("`index` of 24 recorded views, into 100 objects", f"{adding:.1f} s"),
    ]
    print_table("The 55 scans | `default`", rows)


if __name__ == "__main__":
    run_part(__doc__, latency, meshes)
