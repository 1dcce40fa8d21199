"""Simulated frames for fitting the verdict, spoilt in the ways that real ones are."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import machined
import numpy as np
from trials import Trial, Truth, scans, truths_of, without_picture

import pcl_ga
from pcl_ga.core.transforms import Poses, inverse, transform_points, unit
from pcl_ga.simulation.camera import random_view
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame, pile_frame
from pcl_ga.simulation.solids import tinted

FITTING_SEED, STRANGERS = 11, 12


def simulated(data: Path, scenes: int) -> Iterator[Trial]:
    """Clutter for fitting: with all scans, a few, or one as a mesh or a view, plain or not."""
    meshes, gallery = scans(data)
    few = [
        pcl_ga.Gallery.build(list(meshes.values())[first::step])
        for first, step in ((0, 6), (4, 19))
    ]
    for number in range(scenes):
        load = partial(_worn_frame, data, number)
        yield Trial("", "", gallery, load)
        if number % 5 == 1:
            yield Trial("", "", *_from_few_views(load, meshes, number))
        if number % 3 == 0:
            yield Trial("", "", few[number % 2], load)
        rng, truths = np.random.default_rng(number), load()[1]
        present = [one for one in truths if one.object in meshes and one.visible > 0.3]
        for truth in [*present[:3], None, None]:
            model = gallery.model(truth.object if truth else rng.choice(gallery.objects))
            to_view, is_plain = np.eye(4), rng.random() < 0.6 and number % 4 != 3
            if rng.random() < 0.3:
                side = truth and unit(inverse(truth.pose)[:3, 3]) + rng.normal(0, 0.25, 3)
                view, to_view = random_view(meshes[model.name], rng, direction=side)
                if len(view) < 400:
                    continue
                model = replace(pcl_ga.ObjectModel.from_view(view), name=model.name)
            seen = partial(_as_seen, load, to_view, is_plain and rng.random() < 0.5)
            yield Trial("", "", model.without_color if is_plain else model, seen)


def piles(count: int) -> Iterator[Trial]:
    """For fitting: bins of one part each, some painted and some without a picture."""

    def load(part: pcl_ga.Mesh, number: int) -> tuple[pcl_ga.Cloud, list[Truth]]:
        frame = pile_frame([part], number, FITTING_SEED, count=16, stereo=number % 3 == 0)
        cloud = without_picture(frame.cloud) if number % 5 == 0 else frame.cloud
        return cloud, truths_of(frame)

    for number in range(count):
        part, paint = machined.random_part(number), np.random.default_rng(number).random(3)
        part = tinted(part, paint) if number % 7 < 2 else part
        yield Trial("", "Piles", pcl_ga.load_model(part), partial(load, part, number))
        if part.has_color:  # the same shape in another colour is a stranger
            other = pcl_ga.load_model(tinted(part, np.add(paint, (0.5, 0, 0.3)) % 1))
            yield Trial("", "Repainted", other, lambda p=part, n=number: (load(p, n)[0], []))


def _from_few_views(load, meshes: dict[str, pcl_ga.Mesh], number: int):
    """A gallery of most of a frame's objects and as many others, each from 2 to 8 views that lie
    about the side that the frame shows."""
    rng, views = np.random.default_rng([number, 1]), {}
    sides = {
        one.object: unit(inverse(one.pose)[:3, 3]) for one in load()[1][1:] if one.object in meshes
    }
    sides = {
        name: unit(rng.normal(size=3)) for name in rng.choice(list(meshes), 8).tolist()
    } | sides
    for name, side in sides.items():
        some = (
            random_view(meshes[name], rng, None, side + rng.normal(0, 0.5, 3))
            for _ in range(rng.integers(2, 9))
        )
        views[name] = [view for view, _ in some]
    return pcl_ga.Gallery.build(views), lambda: (
        load()[0],
        [replace(one, pose=None) for one in load()[1]],
    )


def _as_seen(load, to_view: Poses, is_plain: bool) -> tuple[pcl_ga.Cloud, list[Truth]]:
    cloud, truths = load()
    if not np.allclose(to_view, np.eye(4)):
        truths = [
            replace(one, pose=one.pose @ inverse(to_view), mesh=one.mesh.transformed(to_view))
            for one in truths
        ]
    return replace(cloud, colors=None) if is_plain else cloud, truths


@cache
def _worn_frame(data: Path, number: int) -> tuple[pcl_ga.Cloud, list[Truth]]:
    """Real objects differ from their scans in colour and size, and real calibrations are off.
    Every fourth frame has strangers of nearly one scan's shape in another's colours."""
    rng, (meshes, gallery) = np.random.default_rng(number), scans(data)
    strangers = [random_object(STRANGERS * number + i, FITTING_SEED) for i in range(STRANGERS)]
    if number % 4 == 3:
        simple = [name for name in meshes if len(gallery.model(name).symmetry.near) > 2]
        strangers = [_look_alike(meshes[name], meshes, rng) for name in rng.choice(simple, 25)]
    chosen = [meshes[name] for name in rng.permutation(list(meshes))[: 2 * len(strangers) + 6]]
    chosen = [_relabelled(mesh, rng.choice(chosen), rng) for mesh in chosen]
    frame = cluttered_frame([*chosen, *strangers[:: 1 + (number % 4 != 3)]], number, FITTING_SEED)
    wear, count = rng.uniform(0, 1.3), frame.true_labels.max() + 1

    def factors(deviation: float, width: int = 1) -> np.ndarray:
        each = rng.normal(0, deviation, width) + rng.normal(0, deviation, (count, width)) / 1.5
        return np.exp(wear * each)[frame.true_labels].astype(np.float32)

    color = (frame.color / np.float32(255)) ** factors(0.2) * factors(0.1, 3) * factors(0.15)
    grey = color.mean(axis=2, keepdims=True)
    color = grey + (color - grey) * factors(0.25)
    if number % 5 == 0:  # some cameras sharpen and saturate
        color = 1.5 * color - 0.3 * grey - 0.08 + rng.normal(0, 0.035, color.shape)
    color = 255 * np.clip(color, 0, 1)
    color = np.roll(color, np.rint(wear * rng.normal(0, 1.8, 2)).astype(int), (0, 1))
    scale, lens = 1 + wear * rng.normal(0, 0.015), frame.camera.intrinsics
    cloud = pcl_ga.Cloud.from_depth(frame.depth * scale / 1000, color.astype(np.uint8), lens, "")
    for one in frame.objects:
        one.pose[:3, 3] += (scale - 1) * transform_points(one.pose, one.model.centre[None])[0]
    truths = truths_of(frame)
    return cloud, [replace(one, mesh=meshes.get(one.object, one.mesh)) for one in truths]


def _look_alike(mesh: pcl_ga.Mesh, meshes: dict[str, pcl_ga.Mesh], rng) -> pcl_ga.Mesh:
    """A box or can with another print in the same colours, or any shape in another's colours."""
    texture = rng.choice([other for other in meshes.values() if other is not mesh]).texture
    if rng.random() < 0.4:
        mesh = meshes[rng.choice([name for name in meshes if name.endswith(("_box", "_can"))])]
        texture = np.roll(np.rot90(mesh.texture), rng.integers(512, size=2), (0, 1))
    vertices = mesh.vertices * rng.uniform(0.92, 1.08, 3)
    return replace(mesh, vertices=vertices, texture=texture, name="stranger")


def _relabelled(mesh: pcl_ga.Mesh, other: pcl_ga.Mesh, rng: np.random.Generator) -> pcl_ga.Mesh:
    """A scan's faint marks are mostly glints of its studio, and packaging changes."""
    texture = mesh.texture.astype(np.float32)
    if rng.random() < 0.7:
        usual = cv2.medianBlur(mesh.texture, 41).astype(np.float32)
        change = np.linalg.norm(texture - usual, axis=2, keepdims=True)
        texture = usual + (texture - usual) * np.clip(change / 60 - 0.5, 0, 1)
    for _ in range(rng.integers(4) * (rng.random() < 0.4)):
        top, left, size = *rng.integers(400, size=2), rng.integers(40, 110)
        area = np.s_[top : top + size, left : left + size]
        texture[area] = cv2.resize(other.texture, texture.shape[1::-1])[area]
    return replace(mesh, texture=texture.astype(np.uint8))
