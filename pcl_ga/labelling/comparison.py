"""Descriptors side by side, by the names that they give in whole frames."""

from collections.abc import Collection, Iterator, Sequence

from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.datasets.labels import LabelledFrame
from pcl_ga.descriptors import Recipe
from pcl_ga.detection.detector import detect
from pcl_ga.detection.naming import detections
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets
from pcl_ga.labelling.views import Example, views_to_teach
from pcl_ga.pose.frame import Frame
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.runtime.workers import Workers
from pcl_ga.scoring.labels import FrameNames, LabelScores, score_names

MAX_FRAMES = 20  # that are searched with each descriptor


def scores_in_frames(
    examples: Sequence[Example],
    held_out: Collection[View],
    recipes: Sequence[Recipe],
    options: RunOptions,
) -> Iterator[tuple[Recipe, LabelScores]]:
    """Frames with no view that is `held_out` teach, and those with no other are searched."""
    shares = [(one, {view in held_out for view in one.views if view.object}) for one in examples]
    taught = [one for one, are_held in shares if are_held == {False}]
    frames = [one.frame for one, are_held in shares if are_held == {True}]
    if not (taught and frames):
        return
    frames = frames[:: -(-len(frames) // MAX_FRAMES)]
    gallery = Gallery.build(Dataset(views_to_teach(taught)), recipes[0], **options)
    with open_workers({**options, "scheduler": None}) as workers:
        for recipe in recipes:
            gallery.switch_to(recipe, **options)
            each = (_names_in(frame, gallery, workers) for frame in frames)
            found = workers.tracked(f"searching with {recipe.name}", each, len(frames))
            yield recipe, LabelScores(tuple(found))


def _names_in(frame: LabelledFrame, gallery: Gallery, workers: Workers) -> FrameNames:
    search = detect(Frame.of(cloud := frame.load()), Targets.of(gallery), Settings(), workers)
    return score_names(frame, cloud.source_shape, detections(search, workers), gallery.categories)
