"""Proposals that need no segments: each point votes for the objects that have its colour."""

from __future__ import annotations

from itertools import chain

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.core.transforms import Vectors, dot
from pcl_ga.detection.settings import SWEEP, Sweep
from pcl_ga.detection.steps import Crew, Steps
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.refinement import refine
from pcl_ga.pose.surfels import COLOR
from pcl_ga.pose.verification import Fit
from pcl_ga.pose.voting import Region, vote


def sweep(
    models: list[ObjectModel], region: Region, crew: Crew, breadth: Sweep
) -> Steps[list[Fit]]:
    """Fits of any of the models, anywhere in the region."""
    yield 3
    if not (models and len(region.pixels)):
        return []
    step = breadth.step * region.image.pixel_size
    while len(samples := region.samples(step)) > breadth.max_samples:
        step *= 2**0.5
    chances = np.full((len(models), len(samples)), 1 / len(models), np.float32)
    if region.image.cloud.colors is not None:
        chances = _chances(models, samples[COLOR])
    # An object that shows a third of its surface should get its due of references.
    dues = np.array(
        [breadth.references_per_object * 4.5 * step**2 / model.area for model in models]
    )
    weights = np.minimum(breadth.objects_per_point * chances, 1) * np.minimum(dues, 1)[:, None]
    likeliest = np.argsort(-(chances**2).sum(axis=1) * dues, kind="stable")[: breadth.objects]
    weights *= min(breadth.references / (weights[likeliest].sum() + 1e-9), 1)

    def fits_of(row: int) -> list[Fit]:
        passed = (np.cumsum(weights[row]) + (0.5 + 0.618 * breadth.turn) % 1).astype(int)
        references = samples[np.diff(passed, prepend=0) > 0]
        poses = vote(models[row], region, references)
        return refine(models[row], region.image, poses, min(1 + len(references) // 8, breadth.fits))

    rows = [row for row in likeliest.tolist() if weights[row].sum() > breadth.fewest_references]
    cost = 1.5 + 0.04 * weights[rows].sum() / max(len(rows), 1)
    return list(chain(*(yield from crew.map(fits_of, rows, cost))))


def _chances(models: list[ObjectModel], colors: Floats) -> Floats:
    """(models, colours): that a point of that colour is on that object, and not on a stranger."""
    codes = (colors // 16).astype(int) @ [256, 16, 1]
    _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    ours = _tones(np.concatenate([model.surfels[: SWEEP.palette][COLOR] for model in models]))
    theirs = _tones(colors[firsts])
    squared = dot(ours, ours)[:, None] - 2 * ours @ theirs.T + dot(theirs, theirs)
    likelihoods = (1 / (1 + squared) ** 2).reshape(len(models), SWEEP.palette, -1).mean(axis=1)
    likelihoods[[not model.has_color for model in models]] = SWEEP.any_color
    total = likelihoods.sum(axis=0) + SWEEP.any_color * SWEEP.strangers
    return (likelihoods / total)[:, inverse]


def _tones(colors: Floats) -> Vectors:
    """Coordinates in which a change of light moves a colour by about 1."""
    total = colors.sum(axis=1, keepdims=True) + 45
    return np.hstack([(colors + 15) / total / SWEEP.tint, np.log(total) / SWEEP.brightness])
