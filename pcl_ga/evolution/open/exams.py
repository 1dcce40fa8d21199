"""A trial in the terms of the learnt metric and the verdict, for recipe after recipe.

Views are named by their columns in a block's values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcl_ga.core.cloud import Floats, Indices
from pcl_ga.descriptors import Recipe, load_recipe
from pcl_ga.descriptors.joints import Joint
from pcl_ga.evolution.open.loss import query_losses
from pcl_ga.recognition.classifier import Classifier
from pcl_ga.recognition.verdict import HIDDEN_EXTENT, WEIGHTS, log_odds

COHORT_PARTS = 3  # the nearest of each stands for the verdict's nearest few, and needs no sorting


@dataclass(frozen=True, eq=False)
class Lesson:
    """The views that teach a metric, object after object."""

    columns: Indices
    """(1 or 2, views): as they are, then perhaps their variations"""
    labels: Indices
    weights: Floats
    """Of each row of `columns`"""

    @cached_property
    def starts(self) -> Indices:
        return np.unique(self.labels, return_index=True)[1]

    def means_and_residuals(self, roots: Floats) -> tuple[Floats, Floats]:
        """The residuals' products are the scatter within objects."""
        values, counts = roots.take(self.columns, axis=1), np.diff([*self.starts, len(self.labels)])
        blended = (values * self.weights[:, None]).sum(axis=1)
        means = np.add.reduceat(blended, self.starts, axis=1) / counts.astype(np.float32)
        values -= np.repeat(means, counts, axis=1)[:, None]
        values *= np.sqrt(self.weights / len(self.labels))[:, None]
        return np.asarray(means, np.float32), values.reshape(len(roots), -1)


class Exam:
    """Queries, laid out as a lesson's columns are, to name by that lesson's views.

    Without a cohort of background views, odds only rank, and nothing is called unknown.
    """

    def __init__(
        self, lesson: Lesson, queries: Indices, truth: Indices, cohort: Indices, appearances: Floats
    ) -> None:
        self.lesson, self._shape = lesson, queries.shape
        self.columns = np.concatenate([lesson.columns[0], cohort, *queries])
        objects = lesson.labels[lesson.starts]
        places = np.where(np.isin(truth, objects), objects.searchsorted(truth), -1)
        self._truth = np.tile(places, len(queries))
        known = appearances[lesson.columns[0]], objects.searchsorted(lesson.labels)
        self._given_odds = np.vstack(
            [_odds_by_appearance(*known, appearances[row], n > 0) for n, row in enumerate(queries)]
        )

    def answer(self, centred: Floats, projection: Floats) -> tuple[Floats, np.ndarray]:
        """Each query's loss, and whether it is named wrongly. `centred` holds our `columns`."""
        rows = centred.T @ projection
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + np.float32(1e-20)
        known, queries = np.split(rows, [-len(self._truth)])
        gallery, cohort = np.split(known @ queries.T, [len(self.lesson.labels)])
        nearest = _log_distances(np.split(gallery, self.lesson.starts[1:])).T
        odds = self._given_odds + WEIGHTS.distance * nearest
        if len(cohort):
            parts = [cohort[first::COHORT_PARTS] for first in range(COHORT_PARTS)]
            odds += WEIGHTS.cohort * _log_distances(parts).mean(axis=0)[:, None]
        losses, wrong = query_losses(odds, self._truth, refusing=len(cohort) > 0)
        return losses.reshape(self._shape), wrong.reshape(self._shape)


def _log_distances(cosines: list[Floats]) -> Floats:
    """To the nearest row of each part."""
    nearest = np.array([part.max(axis=0) for part in cosines])
    return np.log(np.maximum(2 - 2 * nearest, 1e-6)) / 2


def _odds_by_appearance(gallery: Floats, labels: Indices, queries: Floats, hidden: bool) -> Floats:
    """The part of the verdict that no recipe changes, from a classifier with nothing else."""
    blind = Recipe(joint=(Joint(measures=("lightness",), bins=(2,)),))
    alike = np.ones((max(len(gallery), len(queries)), blind.length), np.float32)
    classifier = Classifier.fit(blind, [alike], gallery, labels, np.arange(len(gallery)), None)
    cues = classifier.cues(alike[: len(queries)], queries)[2]
    extent = np.minimum(cues.extent, HIDDEN_EXTENT if hidden else 1)
    return log_odds(
        cues._replace(distance=0, cohort=0, extent=extent), load_recipe("default").appearance
    )
