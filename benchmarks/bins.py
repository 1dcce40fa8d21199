"""How well and how fast plain parts are found in bins.

`peers` needs PEERS_PYTHON, as pose.py does.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import machined
import numpy as np
import trials
from common import print_table, processor_seconds, run_part
from pose import by_peers

import pcl_ga
from pcl_ga.core.transforms import Poses, norms, transform_points
from pcl_ga.datasets.bop import read_bop
from pcl_ga.scoring.references import Reference
from pcl_ga.simulation import camera, solids
from pcl_ga.simulation.conditions import Conditions
from pcl_ga.simulation.scenes import pile_frame

SEED = 202  # nothing was tuned on it
WITHIN, WANTED, FREE = 0.005, 0.7, 0.9  # metres of MSSD, and visible shares


class Pile:
    def __init__(self, part: Reference, cloud: pcl_ga.Cloud, instances) -> None:
        self.part, self.cloud = part, cloud
        self.poses = np.reshape([one.pose for one in instances], (-1, 4, 4))
        self.visible = np.array([one.visible for one in instances])

    def placed_by(self, pose: Poses) -> set[int]:
        gaps = norms(transform_points(self.poses - pose, self.part.mesh.centre[None]))[:, 0]
        rows = np.flatnonzero(gaps < 2 * WITHIN).tolist()
        return {row for row in rows if self.part.mssd(pose, self.poses[row]) < WITHIN}

    def counted(self, poses: list[Poses]) -> Counter:
        placed = set().union(*map(self.placed_by, poses))
        wanted = set(np.flatnonzero(self.visible >= WANTED).tolist())
        return Counter(wanted=len(wanted), placed=len(wanted & placed), poses=len(poses))


def given(data: Path) -> Iterator[tuple[str, Pile]]:
    for folder in sorted((data / "bins" / "piles").iterdir()):
        scenes = read_bop(folder)
        part = Reference.of(scenes.models[1].mesh, scenes.models[1].symmetries)
        for frame in scenes.frames:
            yield "Bracket, gear, tee", Pile(part, frame.load(), frame.instances)


def poured(stereo: bool) -> Iterator[tuple[str, Pile]]:
    for mesh in machined.held_out_parts():
        for number, count in enumerate((12, 25, 30, 0)):
            frame = pile_frame([mesh], number, SEED, count=count, stereo=stereo)
            name = f"Lever, clamp, nozzle; {'stereo' if stereo else 'structured light'}"
            yield name, Pile(trials.reference(mesh), frame.cloud, frame.objects)


def piles(data: Path) -> None:
    totals, times = defaultdict(Counter), defaultdict(list)
    for name, pile in (*given(data), *poured(False), *poured(True)):
        model, total = pcl_ga.load_model(pile.part.mesh), totals[name]
        found = pcl_ga.locate_all(model, pile.cloud)
        total += pile.counted([one.transform for one in found])
        total["in empty"] += len(found) * (not len(pile.poses))
        total["bins"] += len(pile.poses) > 0
        for one in found:
            rows = list(pile.placed_by(one.transform))
            total["wrong"] += not rows and not any(map(pile.placed_by, one.alternatives))
            total["first"] += one.pick_order == 1 and (pile.visible[rows] >= FREE).any()
        if len(pile.poses) == 30:
            times[name].append(processor_seconds(pcl_ga.locate_all, model, pile.cloud))
    print_table(
        "Simulated piles | Parts | Placed | Poses | Wrong | In empty bins | First pick right"
        " | Seconds for 30",
        (
            (
                name, t["wanted"], f"{t['placed'] / t['wanted']:.0%}", t["poses"], t["wrong"],
                t["in empty"], f"{t['first']} of {t['bins']}", f"{np.mean(times[name]):.2f}",
            )
            for name, t in totals.items()
        ),
    )  # fmt: skip


def peers(data: Path) -> None:
    totals, steps = defaultdict(Counter), {"OpenCV": (0.05, 0.08), "Open3D": (0.03, 0.05)}
    for _, pile in given(data):
        if len(pile.poses) != 30:
            continue
        model, cloud = pcl_ga.load_model(pile.part.mesh), pile.cloud
        ours = [one.transform for one in pcl_ga.locate_all(model, cloud)]
        results = [("pcl_ga", ours, processor_seconds(pcl_ga.locate_all, model, cloud))]
        surface = transform_points(pile.poses, model.extremes).reshape(-1, 3)
        low, high = surface.min(axis=0) + 0.002, surface.max(axis=0) - 0.002

        def holds(points: np.ndarray, low=low, high=high) -> np.ndarray:
            return ((points > low) & (points < high)).all(axis=1)

        for name, poses, seconds in (*results, *by_peers(model, cloud, holds, 30, steps)):
            totals[name] += pile.counted(list(poses)) + Counter(seconds=seconds / 3)
    print_table(
        "Three bins of 30 | Parts | Missed | Seconds a bin, one core",
        (
            (name, t["wanted"], t["wanted"] - t["placed"], t["seconds"])
            for name, t in totals.items()
        ),
    )


def real(data: Path) -> None:
    folder, total = data / "bins" / "parts", Counter()
    gallery = pcl_ga.Gallery.build(folder / "models")
    for name, truths in json.loads((folder / "frames" / "truth.json").read_text()).items():
        total["parts"] += len(truths)
        for one in pcl_ga.locate_objects(gallery, folder / "frames" / f"{name}.png"):
            rows, columns = np.nonzero(one.mask)
            box = np.array([columns.min(), rows.min(), columns.max(), rows.max()])
            own = [truth["box"] for truth in truths if truth["object"] == one.object]
            total[any(np.abs(box - other).mean() < 20 for other in own)] += 1
    print_table(
        "Real parts in five frames | Named | False names",
        [(total["parts"], total[True], total[False])],
    )
    cup = pcl_ga.load_model(data / "bins" / "cups" / "cup.ply")
    frames = sorted((data / "bins" / "cups" / "frames").glob("*[0-9].png"))
    print_table(
        "IC-BIN frame | " + " | ".join(path.stem for path in frames),
        [("Cups found", *(len(pcl_ga.locate_all(cup, path)) for path in frames))],
    )


def tray(part: pcl_ga.Mesh, side: int) -> pcl_ga.Cloud:
    """With `side` × `side` copies, which don't touch."""
    lens, rng = pcl_ga.Intrinsics(1050, 1050, 640, 480), np.random.default_rng(SEED)
    canvas, eye, usual = (
        camera.Canvas(lens, (960, 1280)),
        camera.looking_down(85, 0.9, 0),
        Conditions(),
    )
    canvas.draw(solids.tinted(solids.box((0.7, 0.7, 0.001)), (0.2, 0.3, 0.6)), eye)
    for x, y in 0.07 * (np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2):
        canvas.draw(part, eye @ camera.turned(rng.uniform(0, 360), x, y), smooth=False)
    shot = canvas.shoot(usual.light, usual.sensor, rng)
    return pcl_ga.Cloud.from_depth(shot.depth, shot.color, lens, "the tray")


def copies(_: Path) -> None:
    clamp = solids.moved(machined.held_out_parts()[1], (-0.03, -0.019, 0))
    part, rows = solids.stretched(clamp, 0.85), []
    model = pcl_ga.load_model(part)
    for side in (5, 7, 10):
        cloud = tray(part, side)
        found = len(pcl_ga.locate_all(model, cloud))
        seconds = processor_seconds(pcl_ga.locate_all, model, cloud)
        rows.append((side**2, found, f"{seconds:.2f}", 1000 * seconds / side**2))
    print_table("Separate copies | Found | Seconds | ms a copy", rows)


if __name__ == "__main__":
    run_part(__doc__, piles, real, copies, peers)
