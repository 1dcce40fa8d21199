"""Descriptors side by side, by the names that they give in whole frames."""

from collections.abc import Collection, Iterator, Sequence

from pcl_ga.datasets.dataset import Dataset, View
from pcl_ga.descriptors import Recipe
from pcl_ga.labelling.corrections import names_in
from pcl_ga.labelling.views import Example, views_to_teach
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.options import RunOptions, open_workers
from pcl_ga.scoring.labels import LabelScores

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
            each = (names_in(frame, gallery, gallery.categories, workers) for frame in frames)
            found = workers.tracked(f"searching with {recipe.name}", each, len(frames))
            yield recipe, LabelScores(tuple(found))
