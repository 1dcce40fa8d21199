"""Teaching from labelled frames: HOTS, and corrections to the gallery of scans.

`fit` prints the weights of `LABELLED` in pcl_ga/detection/verdict.py. It teaches from hots/test,
whole and in parts, and searches hots/train; `hots` measures the other way round.
"""

import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import fit_verdict
import numpy as np
import trials
from common import print_table, run_part
from fit_verdict import FOR, Example
from scipy.ndimage import distance_transform_edt

import pcl_ga
from pcl_ga.datasets.labelled import read_labelled
from pcl_ga.detection.layout import Layout
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.verifying import verify_segments
from pcl_ga.io import files_of
from pcl_ga.labelling.corrections import correct
from pcl_ga.labelling.views import views_to_teach
from pcl_ga.pose.frame import Frame
from pcl_ga.runtime.workers import Workers
from pcl_ga.scene.workspace import EVERYWHERE

CUES = dict.fromkeys(("lead", "recognition", "parts"), FOR)


def fit(data: Path) -> None:
    examples = pcl_ga.load_dataset(data / "hots" / "test").examples
    some = (examples, examples[::2], examples[1::5])
    galleries = [pcl_ga.Gallery.build(pcl_ga.Dataset(views_to_teach(one))) for one in some]
    rows = [row for gallery in galleries for row in _examples(gallery, data / "hots" / "train")]
    print(fit_verdict.logistic(rows, CUES))


def _examples(gallery: pcl_ga.Gallery, folder: Path) -> Iterator[Example]:
    targets, workers = Targets.of(gallery), Workers(1)
    for path, truths in trials.hots_frames(folder).items():
        layout = Layout.of(Frame.of(pcl_ga.read(path)), targets, EVERYWHERE, workers)
        for one in verify_segments(layout, targets, workers):
            own = (truth for truth in truths if truth.object == one.object)
            agreement = max((truth.agreement(None, None, one.pixels) for truth in own), default=0)
            if agreement != 0.5:
                cues = one.cues | {"poor model": 1}
                yield Example("segment", "HOTS", one.object, [cues], [agreement == 1])


def hots(data: Path) -> None:
    def row(kind: str, folder: Path) -> list[object]:
        gallery = pcl_ga.index(folder, folder / "gallery.h5")
        scores = pcl_ga.score(gallery, data / "hots" / "test")
        counts = [
            [one.is_right for one in scores.outcomes if is_thin == _is_thin(one.label.object)]
            for is_thin in (False, True)
        ]
        shares = (f"{sum(one)} of {len(one)} ({np.mean(one):.0%})" for one in counts)
        return [kind, *shares, f"{scores.false} ({100 - scores.precision:.0f}%)"]

    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            "Taught by | Solid objects named | Thin ones | False names",
            (row(kind, _relabelled(data, kind, scratch)) for kind in ("Masks", "Boxes", "Clicks")),
        )


def _is_thin(name: str) -> bool:
    return name.startswith(trials.THIN)


def _relabelled(data: Path, kind: str, scratch: str) -> Path:
    """hots/train, with each mask as its box, or as its innermost pixel."""
    folder = shutil.copytree(
        data / "hots" / "train", Path(scratch, kind), copy_function=shutil.copyfile
    )
    folder.chmod(0o755)
    coco = json.loads((file := folder / "annotations.json").read_text())
    if kind == "Boxes":
        coco["annotations"] = [one | {"segmentation": []} for one in coco["annotations"]]
        file.write_text(json.dumps(coco))
    if kind == "Clicks":
        clicks = [
            (Path(frame.name).name, one.object, *_innermost(one.draw((480, 640))))
            for frame in read_labelled(folder, {})
            for one in frame.labels
        ]
        file.unlink()
        _write_clicks(folder, clicks)
    return folder


def _innermost(mask: np.ndarray) -> tuple[int, int]:
    return divmod(int(distance_transform_edt(mask).argmax()), mask.shape[1])[::-1]


def corrections(data: Path) -> None:
    """One click on a scanned object, in the first frame where it is missed."""
    meshes, gallery = trials.scans(data)
    seen = [
        (data / "ycb" / "ycb-video" / f"{name}.png", truth)
        for name, truths in trials.labelled(data, "ycb/ycb-video").items()
        for truth in truths
    ]
    cases = [
        ("YCB-Video", gallery, [(path, one) for path, one in seen if one.object == name])
        for name in sorted({one.object for _, one in seen})
    ]
    # HOTS's fruit and bowl are not the ones that were scanned.
    seen = [
        (path, truth)
        for part in ("train", "test")
        for path, truths in trials.hots_frames(data / "hots" / part).items()
        for truth in {one.object: one for one in truths}.values()
    ]
    for name in ("013_apple", "016_pear", "024_bowl", "037_scissors"):
        own = [(path, one) for path, one in seen if one.object in (name[4:], f"{name[4:]}_black")]
        cases.append(("HOTS", gallery, [(path, replace(one, object=name)) for path, one in own]))
    mustard = meshes["006_mustard_bottle"]
    repainted = gallery.copy()
    repainted.add({mustard.object: replace(mustard, texture=mustard.texture[..., ::-1].copy())})
    own = list(trials.labelled(data, "robot").items())[::10]
    own = [(data / "robot" / f"{name}.jpg", one) for name, (one,) in own]
    cases.append(("Robot, with the scan painted blue", repainted, own))
    print_table(
        "Camera | Object | Own frame | Other frames | Named there, before | After | "
        "Its names elsewhere, before | After",
        filter(None, (_corrected(*case) for case in cases)),
    )


def _corrected(camera: str, gallery: pcl_ga.Gallery, seen: list[tuple]) -> list[object] | None:
    def counts(known: pcl_ga.Gallery) -> np.ndarray:
        found = ((truth, pcl_ga.locate_objects(known, path)) for path, truth in seen)
        own = [
            [truth.is_shown_by(x) for x in some if x.object == truth.object]
            for truth, some in found
        ]
        return np.array([(any(one), one.count(False)) for one in own], int)

    if (before := counts(gallery))[:, 0].all():
        return None
    path, truth = seen[miss := int(before[:, 0].argmin())]
    with tempfile.TemporaryDirectory() as scratch:
        for file in [*files_of(path), path.with_name("intrinsics.json")]:
            shutil.copyfile(file, Path(scratch, file.name))
        pixel = truth.pixel or _innermost(truth.mask)
        _write_clicks(Path(scratch), [(path.name, truth.object, *pixel)])
        correct(gallery := gallery.copy(), pcl_ga.load_dataset(scratch).examples, False, {})
    after = counts(gallery)
    others = np.delete(np.stack([before, after], axis=2), miss, axis=0).sum(axis=0)
    return [
        camera,
        truth.object,
        "named" if after[miss, 0] else "missed",
        len(seen) - 1,
        *others.flat,
    ]


def _write_clicks(folder: Path, clicks: list[tuple]) -> None:
    rows = [("file", "object", "column", "row"), *clicks]
    (folder / "labels.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


if __name__ == "__main__":
    run_part(__doc__, hots, corrections, fit)
