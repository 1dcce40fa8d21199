"""Which objects may be where: the descriptor shortlists them, and votes place them."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain

import numpy as np

from pcl_ga.detection.pieces import Layout, Piece, together
from pcl_ga.detection.settings import SEARCH, Round
from pcl_ga.detection.steps import Crew, Steps
from pcl_ga.errors import InputError
from pcl_ga.pose.refinement import refine
from pcl_ga.pose.settings import VOTING
from pcl_ga.pose.verification import Fit
from pcl_ga.pose.voting import vote
from pcl_ga.recognition.gallery import Gallery

Shortlist = dict[int, list[Piece]]
"""For some of the gallery's objects, the pieces that may show them"""


def shortlist(gallery: Gallery, layout: Layout, effort: Round, crew: Crew) -> Steps[Shortlist]:
    """Each piece's likeliest objects that were not yet tried on it."""
    pieces = [piece for piece in layout.pieces if len(piece.pixels) >= SEARCH.least_pixels]
    fresh = [(piece,) for piece in pieces if piece.odds is None]
    groups = fresh + (layout.unions() if effort.unions else [])

    def odds_of(group: tuple[Piece, ...]) -> np.ndarray:
        try:
            distances, _, odds = gallery.match(together(group).cloud, hidden=True)
        except InputError:  # too sparse or too large to be an object
            return np.full(len(gallery.objects), -np.inf)
        return -distances[0] if np.isnan(odds).any() else odds[0]

    for group, odds in zip(groups, (yield from crew.map(odds_of, groups, 1.5)), strict=True):
        for piece in group:
            piece.odds = odds if piece.odds is None else np.maximum(piece.odds, odds)

    trials = []
    for piece in pieces:
        order = [] if piece.odds is None else np.argsort(-piece.odds, kind="stable").tolist()
        untried = (number for number in order if number not in piece.tried)
        ranked = zip(range(effort.objects), untried, strict=False)
        trials += [
            ((rank + 1) / len(piece.pixels) ** 0.25, number, piece) for rank, number in ranked
        ]
    chosen: Shortlist = defaultdict(list)
    for _, number, piece in sorted(trials, key=lambda trial: trial[0])[: SEARCH.trials]:
        piece.tried.add(number)
        chosen[number].append(piece)
    return chosen


def propose(gallery: Gallery, layout: Layout, chosen: Shortlist, crew: Crew) -> Steps[list[Fit]]:
    """A piece's points vote with those of all pieces, so an object may be split or merged."""
    everything = together(layout.pieces) if chosen else None

    def fits_of(number: int) -> list[Fit]:
        if everything is None or (model := gallery.find_model(gallery.objects[number])) is None:
            return []
        references = [piece.references(model, SEARCH.references) for piece in chosen[number]]
        poses = vote(model, everything, np.concatenate(references))
        groups = np.repeat(np.arange(len(references)), [VOTING.peaks * len(r) for r in references])
        return refine(model, layout.image, poses, SEARCH.fits, groups=groups)

    costliest_first = sorted(chosen, key=lambda number: -len(chosen[number]))
    cost = 1 + 1.5 * sum(map(len, chosen.values())) / max(len(chosen), 1)
    return list(chain(*(yield from crew.map(fits_of, costliest_first, cost))))
