"""What a descriptor mistook for what: matrices small enough to read, and pictures."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from PIL import Image

from pcl_ga.core.cloud import Indices
from pcl_ga.datasets.dataset import View
from pcl_ga.recognition.evaluation import Evaluation
from pcl_ga.report.rendering import Rendering

MAX_ROWS, MAX_MISTAKES = 24, 4
THUMBNAIL_SIZE = 160


class Row(NamedTuple):
    name: str
    counts: list[int]
    """One per row of its matrix"""
    elsewhere: int
    """The answers that the matrix has no column for"""
    total: int


class Matrix(NamedTuple):
    kind: str
    rows: list[Row]
    full_size: int


class Mistake(NamedTuple):
    """One object taken for another, with the closest such pair of views."""

    query: View
    match: View
    count_wrong: int
    count_asked: int


def matrices(evaluation: Evaluation) -> list[Matrix]:
    dataset = evaluation.dataset
    found = [_matrix("objects", dataset.objects, evaluation.confusion())]
    if 1 < len(dataset.categories) < len(dataset.objects):
        counts = evaluation.confusion(categories=True)
        found.append(_matrix("categories", dataset.categories, counts))
    return found


def worst_mistakes(evaluation: Evaluation) -> list[Mistake]:
    """The commonest first."""
    dataset, labels = evaluation.dataset, evaluation.dataset.object_labels.tolist()
    answers = sorted(
        answer
        for fold in evaluation.folds
        for answer in zip(
            fold.distances.tolist(), fold.queries.tolist(), fold.matches.tolist(), strict=True
        )
    )
    asked = Counter(labels[query] for _, query, _ in answers)
    by_objects: dict[tuple[int, int], list[tuple[View, View]]] = {}
    for _, query, match in answers:
        if labels[query] != labels[match]:
            views = dataset[query], dataset[match]
            by_objects.setdefault((labels[query], labels[match]), []).append(views)
    commonest = sorted(by_objects.items(), key=lambda item: -len(item[1]))[:MAX_MISTAKES]
    return [Mistake(*pairs[0], len(pairs), asked[true]) for (true, _), pairs in commonest]


def thumbnail(view: View) -> Image.Image:
    return Image.fromarray(Rendering(view.load(), THUMBNAIL_SIZE).image())


def _matrix(kind: str, names: list[str], counts: Indices) -> Matrix:
    kept = _most_confused(counts) if len(names) > MAX_ROWS else list(range(len(names)))
    rows = []
    for label in kept:
        shown, total = counts[label, kept].tolist(), int(counts[label].sum())
        rows.append(Row(names[label], shown, total - sum(shown), total))
    return Matrix(kind, rows, len(names))


def _most_confused(counts: Indices) -> list[int]:
    """Both sides of the commonest mistakes, in the data set's order."""
    pairs = np.argwhere(counts)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    commonest_first = pairs[np.argsort(-counts[pairs[:, 0], pairs[:, 1]], kind="stable")]
    return sorted(list(dict.fromkeys(commonest_first.ravel().tolist()))[:MAX_ROWS])
