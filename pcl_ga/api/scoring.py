"""Scoring a gallery on frames with true poses."""

import time
import warnings
from pathlib import Path
from typing import Unpack

from pcl_ga.api.detecting import locate_objects
from pcl_ga.api.recognizing import GalleryLike, as_gallery
from pcl_ga.core.keywords import accepts
from pcl_ga.datasets.bop import BopFrame, read_bop
from pcl_ga.errors import EmptyCloud, InputError, listed, require_between
from pcl_ga.io.atomic import written_whole
from pcl_ga.io.outputs import require_output, require_output_folder
from pcl_ga.io.source import PathLike
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.scoring.protocol import score_frame
from pcl_ga.scoring.references import Reference
from pcl_ga.scoring.scores import Estimate, FrameScore, SceneScores


@accepts(RunOptions)
def score(
    gallery: GalleryLike,
    scenes: PathLike,
    *,
    every: int = 1,
    out: PathLike | None = None,
    results: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> SceneScores:
    """Locate a `gallery`'s objects in `scenes` in the BOP layout, and compare with the true poses.

    The gallery must have been taught from the scenes' models, under their files' names or those
    that `simulate` noted. Other true objects are strangers, which should not be reported;
    BOP's recalls count them as missed.

    - `every`: take every n-th frame.
    - `out`: a folder for report.html, which draws the misses.
    - `results`: a .csv for the poses, in BOP's format. It needs no true poses.
    """
    require_between("`every=`", every, 1, 1e9)
    require_output(results, ".csv")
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
            stacklevel=2,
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
        with written_whole(results) as temporary:
            temporary.write_text(scores.bop_results())
    if out is not None:
        from pcl_ga.report.scoring import write_scoring_report

        write_scoring_report(scores, str(scenes), out)
    return scores
