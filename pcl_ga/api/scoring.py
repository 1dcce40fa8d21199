"""Scoring a gallery on labelled frames, and on frames with true poses."""

import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from pcl_ga.api.detecting import locate_objects
from pcl_ga.api.recognizing import GalleryLike, as_gallery
from pcl_ga.core.keywords import accepts_options, only
from pcl_ga.datasets.bop import BopFrame, read_bop
from pcl_ga.datasets.labelled import read_annotated
from pcl_ga.datasets.labels import LabelledFrame
from pcl_ga.errors import EmptyCloud, InputError, listed, require_step
from pcl_ga.io import ReadOptions
from pcl_ga.io.atomic import write_bytes
from pcl_ga.io.outputs import require_output, require_output_folder
from pcl_ga.io.source import PathLike
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.options import Options, RunOptions, open_workers
from pcl_ga.scoring.labels import FrameNames, LabelScores, score_names
from pcl_ga.scoring.protocol import score_frame
from pcl_ga.scoring.references import Reference
from pcl_ga.scoring.scores import Estimate, FrameScore, SceneScores


@accepts_options
def score(
    gallery: GalleryLike,
    scenes: PathLike,
    *,
    every: int = 1,
    out: PathLike | None = None,
    results: PathLike | None = None,
    **options: Unpack[Options],
) -> SceneScores | LabelScores:
    """Locate a `gallery`'s objects in `scenes`, and compare with their labels or true poses.

    Masks, boxes and clicks give `LabelScores`. Every known object must have its label.

    BOP's layout gives `SceneScores`. The gallery must have been taught from the scenes' models,
    under their files' names or those that `simulate` noted. Other true objects are strangers,
    which should not be reported; BOP's recalls count them as missed.

    - `every`: take every n-th frame.
    - `out`: a folder for report.html, which draws the misses.
    - `results`: a .csv for the poses, in BOP's format. It needs no true poses.
    """
    require_step(every)
    require_output(results, ".csv")
    running = only(RunOptions, options)
    if not (frames := read_annotated(Path(scenes), only(ReadOptions, options))):
        return _score_poses(gallery, scenes, every, out, results, running)
    if results is not None:
        raise InputError(f"`results=` is for BOP's scenes, and {scenes} has labels; leave it out")
    return _score_names(as_gallery(gallery, running), frames[::every], scenes, out, running)


def _score_names(
    gallery: Gallery,
    frames: list[LabelledFrame],
    scenes: PathLike,
    out: PathLike | None,
    options: RunOptions,
) -> LabelScores:
    names = {label.object for frame in frames for label in frame.labels} - {""}
    if names and not names & set(gallery.objects):
        raise InputError(
            f"the gallery has none of the objects of {scenes}, which are "
            f"{listed(sorted(names), 3)}; label them by its names, as `info` lists them"
        )
    if lacking := sorted(names - set(gallery.objects)):
        warnings.warn(
            f"the gallery lacks {listed(lacking, 3)}; they count as strangers", stacklevel=3
        )
    if out is not None:
        require_output_folder(Path(out), "report.html")

    def scored(frame: LabelledFrame) -> FrameNames:
        cloud, started = frame.load(), time.perf_counter()
        found = locate_objects(gallery, cloud, **options)
        seconds = time.perf_counter() - started
        named = score_names(frame, cloud.source_shape, found, gallery.categories)
        return replace(named, seconds=seconds)

    with open_workers(options) as workers:
        scores = LabelScores(tuple(workers.tracked("scoring", map(scored, frames), len(frames))))
    if out is not None:
        from pcl_ga.report.scoring import write_naming_report

        write_naming_report(scores, str(scenes), out)
    return scores


def _score_poses(
    gallery: GalleryLike,
    scenes: PathLike,
    every: int,
    out: PathLike | None,
    results: PathLike | None,
    options: RunOptions,
) -> SceneScores:
    truth, known = read_bop(scenes), as_gallery(gallery, options)
    frames = truth.frames[::every]
    if not any(frame.has_truth for frame in frames) and (results is None or out is not None):
        raise InputError(
            f"{frames[0].folder} has no scene_gt.json to score by; ask only for `results=`, "
            "or give the folder of a split with true poses"
        )
    models = {
        name: model
        for model in truth.models.values()
        for name in (model.name, model.file.stem)
        if name in known.objects
    }
    if not models:
        raise InputError(
            f"the gallery has none of the objects of {scenes}, which are "
            f"{listed([model.name for model in truth.models.values()], 3)}; index its models folder"
        )
    if len(set(models.values())) < len(models):
        raise InputError("the gallery holds a model under both of its names; remove one of them")
    present = {one.model for frame in frames for one in frame.instances}
    if lacking := sorted(model.name for model in present - set(models.values())):
        warnings.warn(
            f"the gallery lacks {listed(lacking, 3)}; BOP's recalls count such targets as missed",
            stacklevel=3,
        )
    if out is not None:
        require_output_folder(Path(out), "report.html")
    references = {m: (name, Reference.of(m.mesh, m.symmetries)) for name, m in models.items()}

    def scored(frame: BopFrame) -> FrameScore:
        try:
            cloud = frame.load()
        except EmptyCloud:
            return score_frame(frame, [], 0, references)
        started = time.perf_counter()
        located = locate_objects(known, cloud, **options)
        seconds = time.perf_counter() - started
        found = [
            Estimate(one.object, one.transform, min(one.confidence, one.score))
            for one in located
            if one.found and one.object and one.transform is not None
        ]
        return score_frame(frame, found, seconds, references)

    with open_workers(options) as workers:
        each = workers.tracked("scoring", map(scored, frames), len(frames))
        scores = SceneScores(tuple(each), models)
    if results is not None:
        write_bytes(results, scores.bop_results().encode())
    if out is not None:
        from pcl_ga.report.scoring import write_scoring_report

        write_scoring_report(scores, str(scenes), out)
    return scores
