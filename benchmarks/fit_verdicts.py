"""Fits pcl_ga/pose/weights.toml on simulated clutter, and on real frames of strangers.

Usage: python fit_verdicts.py DATA

The search itself uses the weights, so run it twice after a change of the cues.
"""

from __future__ import annotations

import multiprocessing
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
import tomli_w
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

import pcl_ga
from pcl_ga.core.transforms import inverse, norms, transform_points, unit
from pcl_ga.detection.cues import cues_of
from pcl_ga.detection.pieces import Layout
from pcl_ga.detection.pipeline import find_objects
from pcl_ga.detection.settings import LIGHT_SWEEP
from pcl_ga.detection.steps import Crew, finish
from pcl_ga.detection.sweep import sweep
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.pose.foreground import foreground
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.refinement import refine
from pcl_ga.pose.verification import Fit, compete
from pcl_ga.pose.voting import Region, vote
from pcl_ga.scoring.pose_errors import add_s
from pcl_ga.simulation.camera import random_view
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame

SCENES, LOOK_ALIKE_SCENES, SEED, STRANGERS = 120, 45, 11, 25
# These hold none of the scans, and the first two none of objects20.
EMPTY_FRAMES = ("mosd/learn*.pcd", "linemod/test/*/rgb/*", "table/*[05].png", "video/?6.jpg")
WEIGHTS = Path(pcl_ga.__file__).parent / "pose" / "weights.toml"
FOR_COLOR = {"pattern", "clear pattern", "like tint", "plain and alike"}
AGAINST_COLOR = {
    "hue gap", "saturation gap", "tint gap", "exposure gap", "lacks pattern", "other pattern",
    "clearly lacks pattern",
}  # fmt: skip
# Other cues can only speak against a pose. A fit with free signs learns the simulator's quirks.
FOR_POSE = FOR_COLOR | {
    "seen", "relief", "detail", "size", "rare shape", "fills pieces", "fills with neighbours",
    "resembles", "lead",
}  # fmt: skip

Example = tuple[str, bool, dict[str, float], bool]
"""The verdict, whether it has colour, the cues, and whether the pose is right"""


@cache
def is_simple(mesh: pcl_ga.Mesh) -> bool:
    return len(ObjectModel.from_mesh(mesh).symmetry.near) > 2


def look_alike(shape: pcl_ga.Mesh, paint: pcl_ga.Mesh, rng: np.random.Generator) -> pcl_ga.Mesh:
    """Nearly one scan's shape, in another's colours: shops are full of boxes and cans."""
    vertices = shape.vertices * rng.uniform(0.92, 1.08, 3)
    return replace(shape, vertices=vertices, texture=paint.texture, name="stranger")


def worn_frame(scans: list[pcl_ga.Mesh], number: int):
    """Real objects differ from their scans in colour and size, and real calibrations are off."""
    rng = np.random.default_rng(number)
    strangers = [random_object(STRANGERS * number + i, SEED) for i in range(STRANGERS)]
    if number >= SCENES:
        shapes = rng.choice([scan for scan in scans if is_simple(scan)], 40)
        strangers = [
            look_alike(shape, rng.choice([one for one in scans if one is not shape]), rng)
            for shape in shapes
        ]
    frame = cluttered_frame(scans + strangers, number, SEED)
    wear, count = rng.uniform(0, 1.3), frame.labels.max() + 1

    def factors(deviation: float, width: int = 1) -> np.ndarray:
        each = rng.normal(0, deviation, width) + rng.normal(0, deviation, (count, width)) / 1.5
        return np.exp(wear * each)[frame.labels].astype(np.float32)

    color = np.roll(frame.color, np.rint(wear * rng.normal(0, 1.8, 2)).astype(int), (0, 1)) / 255
    color = color ** factors(0.2) * factors(0.1, 3) * factors(0.15)
    grey = color.mean(axis=2, keepdims=True)
    color = 255 * np.clip(grey + (color - grey) * factors(0.25), 0, 1)
    scale = 1 + wear * rng.normal(0, 0.015)
    lens = frame.camera.intrinsics
    cloud = pcl_ga.Cloud.from_depth(frame.depth * scale / 1000, color.astype(np.uint8), lens, "")
    for one in frame.objects:
        one.pose[:3, 3] += (scale - 1) * transform_points(one.pose, one.model.centre[None])[0]
    return cloud, frame.objects


def is_right(model: ObjectModel, pose: np.ndarray, objects) -> bool:
    truths = (one.pose for one in objects if one.name == model.name)
    points = model.points[:600]
    return any(add_s(pose, truth, points) < 0.1 * model.diameter for truth in truths)


def gallery_examples(gallery: pcl_ga.Gallery, cloud: pcl_ga.Cloud, objects) -> Iterator[Example]:
    image, has_color = DepthImage.of(cloud, 0.15), cloud.colors is not None
    layout = Layout.of(image, pcl_ga.segment(cloud), image.has_reading)
    unsettled = finish(sweep(layout.candidates(gallery), layout.rest, Crew(None), LIGHT_SWEEP))
    _, rivals = finish(find_objects(gallery, layout, ~image.has_reading, Crew(None)))
    for one in rivals:
        yield "final", has_color, one.cues, is_right(one.fit.model, one.fit.pose, objects)
    for fit in unsettled + [one.fit for one in rivals]:
        yield "quick", has_color, cues_of(fit), is_right(fit.model, fit.pose, objects)


def shape_examples(
    whole: ObjectModel, mesh, cloud: pcl_ga.Cloud, objects, rng
) -> Iterator[Example]:
    """One model, whole or a view. Another object that has nearly its shape is no mistake."""
    model, to_view = whole, np.eye(4)
    if rng.random() < 0.35:
        eyes = [inverse(one.pose)[:3, 3] for one in objects if one.name == whole.name]
        side = unit(eyes[0] - mesh.centre) + rng.normal(0, 0.25, 3) if eyes else None
        view, to_view = random_view(mesh, rng, direction=side)
        try:
            model = ObjectModel.from_view(view)
        except pcl_ga.InputError:
            return
    model = model.without_color if rng.random() < 0.3 or cloud.colors is None else model
    image = DepthImage.of(cloud, model.diameter)
    fits = refine(model, image, vote(model, Region(image, foreground(image, model.diameter))), 12)
    for fit in compete(sorted(fits, key=lambda fit: -fit.rank), ~image.has_reading)[:5]:
        right = is_right(whole, fit.pose @ to_view, objects)
        if right or not any(is_twin(whole, fit, to_view, one) for one in objects):
            yield "shape", cloud.colors is not None, fit.cues, right


def is_twin(whole: ObjectModel, fit: Fit, to_view: np.ndarray, other) -> bool:
    ours = transform_points(inverse(other.pose) @ fit.pose @ to_view, whole.points[:500])
    box = np.array([ours.min(axis=0), ours.max(axis=0)])
    return norms(box - other.model.bounds).max() < 0.12 * whole.diameter


def examples(gallery: pcl_ga.Gallery, scans: list[pcl_ga.Mesh], number: int) -> list[Example]:
    rng, (cloud, objects) = np.random.default_rng(number), worn_frame(scans, number)
    if number >= SCENES:
        return list(gallery_examples(gallery, cloud, objects))
    cloud = replace(cloud, colors=None) if number % 3 == 2 else cloud
    found = list(gallery_examples(gallery, cloud, objects))
    present = [one.model for one in objects if one.visible > 0.3 and one.name in gallery.objects]
    for mesh in present[:3] + [scans[row] for row in rng.integers(len(scans), size=2)]:
        found += shape_examples(gallery.model(mesh.object), mesh, cloud, objects, rng)
    return found


def real_examples(gallery: pcl_ga.Gallery, path: Path) -> list[Example]:
    return list(gallery_examples(gallery, pcl_ga.read(path), []))


def regression(names: list[str], values: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Logistic, with a light ridge. The first cue is the prior."""
    ridge = (np.arange(len(names)) > 0) / 3

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ weights
        total = np.logaddexp(0, odds).sum() - odds @ truths + ridge @ weights**2 / 2
        return total, (expit(odds) - truths) @ values + ridge * weights

    signs = [(None, None), *((0, None) if name in FOR_POSE else (None, 0) for name in names[1:])]
    return minimize(loss, np.zeros(len(names)), jac=True, bounds=signs, tol=1e-12).x


def fitted(everything: list[Example]) -> dict[str, dict[str, dict[str, float]]]:
    groups, tables = defaultdict(list), defaultdict(dict)
    for verdict, has_color, cues, right in everything:
        groups[verdict, has_color].append((cues, right))
    for (verdict, has_color), rows in sorted(groups.items()):
        unused = set() if has_color else FOR_COLOR | AGAINST_COLOR | {"seamless"}
        names = [name for name in rows[0][0] if name not in unused]
        values = np.array([[cues[name] for name in names] for cues, _ in rows])
        truths = np.array([right for _, right in rows])
        weights = regression(names, values, truths).round(2).tolist()
        tables[verdict]["color" if has_color else "plain"] = {
            name: weight for name, weight in zip(names, weights, strict=True) if weight
        }
        found = values @ weights > 0
        print(verdict, has_color, f"finds {found[truths].sum()} of {truths.sum()},", end=" ")
        print(f"and {found[~truths].sum()} of {np.sum(~truths)} wrong poses")
    return tables


def save(tables: dict[str, dict[str, dict[str, float]]]) -> None:
    WEIGHTS.write_text(f"# Written by benchmarks/{Path(__file__).name}.\n\n{tomli_w.dumps(tables)}")


def run(number: int) -> list[Example]:
    return JOBS[number]()


if __name__ == "__main__":
    data = Path(sys.argv[1])
    meshes = [pcl_ga.read_mesh(path) for path in sorted(data.glob("ycb/scans/*.glb"))]
    known, recorded = pcl_ga.Gallery.build(meshes), pcl_ga.Gallery.build(data / "objects20")
    JOBS = [partial(examples, known, meshes, n) for n in range(SCENES + LOOK_ALIKE_SCENES)]
    for gallery, patterns in (known, EMPTY_FRAMES), (recorded, EMPTY_FRAMES[:2]):
        paths = [path for pattern in patterns for path in sorted(data.glob(pattern))]
        JOBS += [partial(real_examples, gallery, path) for path in paths]
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool() as pool:
        save(fitted(list(chain(*pool.map(run, range(len(JOBS)), 1)))))
