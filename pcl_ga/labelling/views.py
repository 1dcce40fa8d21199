"""From labelled frames to views: each object as it was labelled, and as the detector cuts it."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcl_ga.core.cloud import Cloud, Indices, Mask
from pcl_ga.core.masks import grown
from pcl_ga.datasets.dataset import CUT, Dataset, View
from pcl_ga.datasets.labels import Label, LabelledFrame, resized
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.detection.layout import LEAST_PIXELS, Layout
from pcl_ga.errors import InputError, counted, listed
from pcl_ga.pose.frame import Frame
from pcl_ga.recognition.collection import STRANGER, UNLABELLED
from pcl_ga.runtime.workers import Workers
from pcl_ga.scene.segmentation.result import Labels
from pcl_ga.scene.workspace import EVERYWHERE

MAX_FRAMES = 1000  # their views stay in memory
MAX_UNLABELLED = 500  # that are taught at once; each is a class of its own
LEAST_POINTS = 30
INSIDE = 0.7  # the share of a segment that lies in a label's mask or box, if it is a part of that
APART = 0.15  # a stranger has less than that near a label


class Example(NamedTuple):
    """A training example: the views that one labelled frame gives."""

    frame: LabelledFrame
    views: list[View]
    """One for each label that shows enough, strangers too"""
    cuts: list[View]
    """The detector's own cuts of the objects that have masks"""
    unlabelled: list[tuple[View, Indices]]
    """Its other segments, each with its flat pixels"""
    skipped: list[str]


class LabelledDataset(Dataset):
    """The labelled objects' views. `index` takes the rest of the `examples` too."""

    def __init__(self, examples: Sequence[Example], name: str) -> None:
        if skipped := [text for example in examples for text in example.skipped]:
            warnings.warn(
                f"skipped {counted(len(skipped), 'label')} with too little to learn from: "
                f"{listed(skipped, 3)}",
                stacklevel=1,
            )
        self.examples = tuple(examples)
        views = [view for example in examples for view in example.views]
        # A correction may consist of strangers alone.
        super().__init__([view for view in views if view.object != STRANGER] or views, name)
        self.add_extras(view for view in views if view.object == STRANGER)
        for example in examples:
            self.add_extras([*example.cuts, *(view for view, _ in example.unlabelled)])

    def __repr__(self) -> str:
        return f"{super().__repr__()}, labelled frames {len(self.examples):,}"


def examples_of(
    frames: Sequence[LabelledFrame], workers: Workers, *, skip_unreadable: bool = False
) -> list[Example]:
    if len(frames) > MAX_FRAMES:
        raise InputError(
            f"{len(frames):,} labelled frames are over the limit of {MAX_FRAMES:,}; "
            f"pass `every={-(-len(frames) // MAX_FRAMES)}`"
        )

    def example(frame: LabelledFrame) -> Example | None:
        try:
            return _example(frame)
        except InputError as problem:
            if not skip_unreadable:
                raise
            warnings.warn(f"skipped a frame: {problem}", stacklevel=1)
            return None

    each = workers.tracked("cutting out", workers.map_here(example, frames), len(frames))
    return [one for one in each if one]


def views_to_teach(examples: Sequence[Example]) -> list[View]:
    """The objects' views, and then the strangers'."""
    views = [view for example in examples for view in (*example.views, *example.cuts)]
    unlabelled = [view for example in examples for view, _ in example.unlabelled]
    views += unlabelled[:: 1 + len(unlabelled) // MAX_UNLABELLED]
    return sorted(views, key=lambda view: view.object == STRANGER)


def _example(labelled: LabelledFrame) -> Example:
    cloud = labelled.load()
    shape, example = cloud.source_shape, Example(labelled, [], [], [], [])
    segments = resized(Layout.bare(Frame.of(cloud), EVERYWHERE).segments, shape)
    sizes = np.bincount(segments.ravel())

    def view(mask: Mask, name: str, remark: str, category: str = "") -> Iterator[View]:
        part = replace(cloud.cut(mask), name=f"{labelled.name}#{remark}")
        if len(part) >= LEAST_POINTS and _is_one_object(part):
            yield View(part, name, category, labelled.recording)

    regions = [(label, label.draw(shape)) for label in labelled.labels]
    taken = np.zeros(shape, bool)
    # Small ones first: a box may hold a smaller thing's box too.
    masks: dict[Label, tuple[Mask, Mask]] = {}
    for label, region in sorted(regions, key=lambda pair: np.count_nonzero(pair[1])):
        cut = _cut(label, region, np.where(taken, 0, segments), sizes)
        masks[label] = region if label.kind == "mask" else cut, cut
        taken |= masks[label][0]
    for number, label in enumerate(labelled.labels, 1):
        mask, cut = masks[label]
        if own := list(view(mask, label.object, str(number))):
            example.views.extend(own)
        else:
            example.skipped.append(f"{label.object or 'a stranger'} in {labelled.name}")
        if cut.any() and 0.5 < cut[mask].sum() / (mask | cut).sum() < 0.97:
            example.cuts.extend(view(cut, label.object, f"{number}{CUT}"))

    near = grown(taken, 3) | np.any([region for _, region in regions] or [taken], axis=0)
    is_free = np.bincount(segments[near], minlength=len(sizes)) < APART * sizes
    is_free &= sizes >= LEAST_PIXELS
    if any(label.kind == "click" for label in labelled.labels):
        is_free[segments[grown(taken, 2)]] = False  # it may be more of the clicked object
    for segment in np.flatnonzero(is_free[1:]) + 1:
        for stranger in view(segments == segment, STRANGER, f"segment-{segment}", UNLABELLED):
            example.unlabelled.append((stranger, np.flatnonzero(segments == segment)))
    return example


def _cut(label: Label, region: Mask, segments: Labels, sizes: np.ndarray) -> Mask:
    """The segments that the label means."""
    counts = np.bincount(segments[region], minlength=len(sizes))
    counts[0] = 0
    if not counts.any():
        return np.zeros_like(region)
    is_part = counts > INSIDE * sizes
    if label.kind == "click":
        return segments == counts.argmax()
    if label.kind == "mask":
        return is_part[segments]
    if not counts[is_part].sum() > counts.max() / 2:  # it is merged with a neighbour
        return region & (segments == counts.argmax())
    return _joined(is_part[segments] & grown(region, 2))


def _joined(mask: Mask) -> Mask:
    """Its largest component, with those that nearly touch it."""
    import cv2

    _, components = cv2.connectedComponents(grown(mask, 3).view(np.uint8))
    return mask & (components == np.bincount(components[mask]).argmax())


def _is_one_object(cloud: Cloud) -> bool:
    try:
        return len(object_view(cloud)) >= LEAST_POINTS
    except InputError:  # metres across
        return False
