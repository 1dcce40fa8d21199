"""How well a gallery tells strangers from its own objects, and how soon it answers."""

import tempfile
from pathlib import Path

import numpy as np
from common import command, print_table, run_part, seconds_of
from PIL import Image
from sklearn.metrics import roc_auc_score

import pcl_ga
from pcl_ga import Dataset, Gallery
from pcl_ga.recognition.collection import augmented_signatures
from pcl_ga.recognition.matching import Matcher
from pcl_ga.runtime.signatures import signature_source

LARGE_VIEWS, LARGE_OBJECTS = 100_000, 300
PICTURE = Path(__file__).parents[1] / "docs" / "scene.png"
CAP_BOXES = {35: (292, 228, 427, 337), 60: (463, 172, 590, 264), 110: (405, 216, 508, 301)}


def halves(data: Path) -> tuple[Dataset, Dataset]:
    views = pcl_ga.load_dataset(data / "objects20")
    known, asked = (Dataset(v for v in views if (v.recording == "2") == held) for held in (0, 1))
    return known, asked


def unknown(data: Path) -> None:
    known, asked = halves(data)
    gallery = Gallery.build(known)
    strangers = pcl_ga.recognize(gallery, data / "strangers")
    answers = pcl_ga.recognize(gallery, asked)
    right = np.mean([one.object == view.object for one, view in zip(answers, asked, strict=True)])
    areas = []
    for category in known.categories:
        others = Gallery.build(Dataset(view for view in known if view.category != category))
        distances = [answer.distance for answer in pcl_ga.recognize(others, asked)]
        areas.append(roc_auc_score([view.category == category for view in asked], distances))
    rows = [
        (
            "Strangers answered as unknown",
            f"{sum(not one.object for one in strangers)} of {len(strangers)}",
        ),
        ("Recording 2 named rightly", f"{right:.1%}"),
        ("Recording 2 answered as unknown", f"{np.mean([not one.object for one in answers]):.1%}"),
        ("Area under the ROC curve, each category left out: mean", f"{np.mean(areas):.3f}"),
        ("The same: worst category", f"{min(areas):.3f}"),
    ]
    print_table("Gallery of recordings 1 and 4 | `default` †", rows)


def table(data: Path) -> None:
    gallery, rows = Gallery.build(data / "objects20"), []
    for frame, box in CAP_BOXES.items():
        found = pcl_ga.recognize_scene(gallery, data / "table" / f"table_1_{frame}.png")
        cap = min(found, key=lambda one: np.abs(np.subtract(one.to_dict()["pixel_box"], box)).sum())
        wrong = [one.answer.object for one in found if one.answer.object and one is not cap]
        rows.append((frame, len(found), cap.answer.object, ", ".join(wrong) or "none"))
    print_table("Frame | Objects and pieces | The cap's answer | Names given to strangers", rows)


def picture(_: Path) -> None:
    """The README's."""
    views = pcl_ga.simulate_dataset(24, frames=12)
    gallery = Gallery.build(Dataset(view for view in views if view.category != "bottle"))
    frame = pcl_ga.simulate_frame([0, 3, 7, 9, 16, 22], turn=15, noise_seed=3)
    pcl_ga.recognize_scene(gallery, frame.cloud, picture=PICTURE)
    Image.open(PICTURE).convert("RGB").crop((190, 50, 1090, 570)).save(PICTURE, optimize=True)
    print(
        "![Simulated objects on a table, named by a gallery that lacks the bottle](docs/scene.png)"
    )


def large_gallery(known: Dataset) -> Gallery:
    """Real signatures, mixed at random into as many objects and views as Washington's has."""
    recipe, random = pcl_ga.load_recipe("default"), np.random.default_rng(0)
    with signature_source(known.views, {}) as source:
        real = augmented_signatures(recipe, source)[0]
    labels = np.arange(LARGE_VIEWS) % LARGE_OBJECTS
    tints = random.uniform(0.5, 1.5, (LARGE_OBJECTS, recipe.length)).astype(np.float32)
    signatures = real[random.integers(len(real), size=LARGE_VIEWS)] * tints[labels]
    matcher = Matcher.fit(recipe, [signatures], labels.astype(np.int32))
    sizes = np.ones(LARGE_OBJECTS, np.float32)
    return Gallery(recipe, matcher, sizes, {str(n): "" for n in range(LARGE_OBJECTS)}, 1.0, None)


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


if __name__ == "__main__":
    run_part(__doc__, unknown, table, latency, picture)
