"""How well and how fast a gallery's objects are found in frames."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import trials
from common import print_table, processor_seconds, run_part
from trials import detected, held_out

import pcl_ga
from pcl_ga.detection.verdict import fitted_verdict
from pcl_ga.scoring.pose_errors import add, add_s
from pcl_ga.simulation.scenes import cluttered_frame

SCENES, VIDEOS, FRAMES, SEED = 60, 2, 300, 101  # nothing was tuned on this seed
SYMMETRIC = ("024_bowl", "061_foam_brick")  # of the scans with published poses


def scans(data: Path) -> tuple[list[pcl_ga.Mesh], pcl_ga.Gallery]:
    meshes, gallery = trials.scans(data)
    return list(meshes.values()), gallery


def counted(trial: trials.Trial, change=lambda cloud: cloud, verdict=None) -> Counter:
    """Names and poses in one real frame, by a verdict that never saw its camera."""
    cloud, truths = trial.load()
    named = [
        one
        for one in detected(trial.known, change(cloud), verdict or held_out(trial.camera))
        if one.object
    ]
    known = [one for one in truths if one.visible and one.object in trial.known.objects]
    total = Counter(frames=1, names=len(named))
    total["false"] = sum(not any(truth.is_shown_by(one) for truth in truths) for one in named)
    for truth in known:
        kind = "thin " * truth.object.startswith(trials.THIN)
        hits = [one for one in named if truth.is_shown_by(one)]
        total.update({f"{kind}present": 1, f"{kind}named": bool(hits)})
        if truth.pose is not None and trial.source == "YCB-Video":
            error, points = (
                add_s if truth.object in SYMMETRIC else add,
                trials.reference(truth.mesh).points,
            )
            errors = [error(one.transform, truth.pose, points) for one in hits if one.found]
            total.update(posed=1, placed=min(errors, default=1) < truth.mesh.diameter / 10)
    return total


def real(data: Path) -> None:
    totals = defaultdict(Counter)
    for gallery, some in (
        ("55 scans", trials.with_scans(data)),
        ("objects20", trials.with_views(data)),
    ):
        for trial in some:
            totals[trial.source, gallery] += counted(trial)
    for trial in trials.with_masks(data, "train", "test"):
        totals["HOTS †", "27 objects, from masks"] += counted(trial, verdict=fitted_verdict())
        totals["HOTS", "27 objects, from masks"] += counted(trial)
    print_table(
        "Real frames | Gallery | Frames | Objects | Named | False names | Poses right by ADD(-S)",
        (
            (
                *names,
                *(total[key] for key in ("frames", "present", "named", "false")),
                f"{total['placed']} of {total['posed']}" if total["posed"] else "",
            )
            for names, total in totals.items()
        ),
    )
    hots = totals["HOTS †", "27 objects, from masks"]
    print(
        "† By the verdict as shipped, whose fit taught from these frames and searched the others.",
        "The rows leave out HOTS's pens, cutlery, scissors and glass, of which that verdict names",
        f"{hots['thin named']} of {hots['thin present']}.",
        f"Its false names are {hots['false'] / hots['names']:.0%} of all names.",
    )


def colorless(data: Path) -> None:
    frames = [one for one in trials.with_scans(data) if one.camera in ("RealSense", "YCB-Video")]
    meshes = [pcl_ga.Mesh(one.vertices, one.faces, name=one.name) for one in scans(data)[0]]
    plain = pcl_ga.Gallery.build(meshes)
    painted = pcl_ga.Gallery.build(
        [replace(m, colors=np.full_like(m.vertices, 204)) for m in meshes]
    )
    rows = []
    for name, known, change in (
        ("No picture", None, trials.without_picture),
        ("A grey picture", None, trials.in_grey),
        ("Meshes without colour", plain, lambda cloud: cloud),
        ("Meshes of an even grey", painted, lambda cloud: cloud),
    ):
        total = sum(
            (counted(t._replace(known=known or t.known), change) for t in frames), Counter()
        )
        rows.append((name, total["present"], total["named"], total["false"]))
    print_table("The YCB frames with | Objects | Named | False names", rows)


def clutter(data: Path) -> None:
    meshes, gallery = scans(data)
    totals, chances = defaultdict(Counter), []
    for number in range(SCENES):
        frame = cluttered_frame(meshes, number, SEED, stereo=number % 2 == 1)
        total = totals["Stereo" if number % 2 else "Structured light"]
        for half in (0, 1):
            objects = gallery.objects[half::2]
            truths = [one for one in trials.truths_of(frame) if one.object in objects]
            named = detected(gallery, frame.cloud, held_out(f"scans-{half}"))
            named = [one for one in named if one.object in objects]
            placed = set()
            for one in named:
                own = [truth for truth in truths if truth.is_shown_by(one)]
                right = [t for t in own if one.found and t.is_placed_by(one.transform)]
                placed |= set(map(id, right))
                if one.found:
                    poses = [one.transform, *one.alternatives]
                    is_listed = any(truth.is_placed_by(pose) for truth in own for pose in poses)
                    kind = "open" if one.ambiguous else "settled"
                    total.update({kind: 1, f"{kind} right": is_listed})
                    chances.append((one.confidence, bool(own), one.score, is_listed))
            for truth in (one for one in truths if one.visible >= 0.5):
                is_named = any(map(truth.is_shown_by, named))
                total.update(present=1, named=is_named, placed=id(truth) in placed)
    totals["Both"] = sum(totals.values(), Counter())
    shares = [
        ("named", "present"),
        ("placed", "present"),
        ("settled right", "settled"),
        ("open right", "open"),
    ]
    print_table(
        "Simulated sensor | Instances | Named | Recall by MSSD | Unambiguous poses that are right"
        " | Ambiguous ones that list the right one",
        (
            (name, t["present"], *(f"{t[a] / t[b]:.1%}" for a, b in shares))
            for name, t in totals.items()
        ),
    )
    table, bands = np.array(chances), ((0.5, 0.8), (0.8, 0.95), (0.95, 1.01))
    print_table(
        "Stated chance | " + " | ".join(f"{low:.0%} to {min(high, 1):.0%}" for low, high in bands),
        (
            (name, *(_share(right[(stated >= low) & (stated < high)]) for low, high in bands))
            for name, stated, right in (
                ("`confidence`: right", *table.T[:2]),
                ("`score`: right", *table.T[2:]),
            )
        ),
    )


def _share(marks: np.ndarray) -> str:
    return f"{marks.mean():.0%} of {len(marks)}" if len(marks) else "none"


def speed(data: Path) -> None:
    _, known = scans(data)
    frames = [pcl_ga.read(data / "ycb" / "realsense" / f"{number}.png") for number in "02468"]
    passes = [
        [processor_seconds(pcl_ga.locate_objects, known, f) for f in frames] for _ in range(2)
    ]
    rows = [(len(known.objects), f"{np.median(passes[1]):.2f}", f"{max(passes[1]):.2f}")]
    print_table("Objects in the gallery | Median seconds a RealSense frame | Most", rows)


if __name__ == "__main__":
    run_part(__doc__, clutter, real, colorless, speed)
