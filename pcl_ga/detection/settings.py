"""The tuned numbers of detection and tracking. They were chosen on simulated clutter."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Round:
    objects: int
    """That are tried on each piece, beyond those tried before"""
    unions: bool = False
    """Whether touching pieces are shortlisted together too"""


@dataclass(frozen=True)
class Search:
    rounds: tuple[Round, ...] = (Round(2), Round(4, unions=True))
    sure: float = 3.5
    """The log-odds from which a pose keeps its pixels, and later rounds leave them alone"""
    trials: int = 80
    """Pairs of piece and object in a round, at most; this bounds a cluttered frame's time"""
    references: int = 30
    """That collect votes on one piece, at most"""
    fits: int = 2
    """That are verified for each piece and object"""
    rivals: int = 3
    """Objects that are judged by the descriptor in one place"""
    contenders: int = 40
    """That are judged in a round, at most"""
    candidates: int = 200
    """Objects whose colours the sweep looks for"""
    hopeless: float = -4.5
    """The log-odds by depth and colour under which the descriptor is not asked"""
    plausible: float = -1
    """The same, from which a pose counts as another's neighbour"""
    same_place: float = 0.75
    """The share of a pose's pixels that a look-alike explains too"""
    least_pixels: int = 20
    """Of a piece; fewer show no shape"""
    touching: float = 0.025
    """Metres between pieces that may be one object"""
    least_remainder: float = 0.4
    """With less of a segment left by found objects, it is their rim, and no unknown piece"""
    enough_views: int = 12
    """That make a model which should fit wherever its object is"""
    named_without_model: float = 2
    """The descriptor's log-odds that name a piece, though no pose fits, with fewer views"""
    named_despite_model: float = 9
    """And with enough"""


@dataclass(frozen=True)
class Sweep:
    step: float = 1.8
    """Pixels between the points that may collect votes"""
    max_samples: int = 12_000
    references_per_object: int = 24
    """Points that collect votes on an object's own surface"""
    objects_per_point: int = 12
    """About so many objects get their full due on one point"""
    references: int = 5000
    """For all objects together; this bounds a cluttered frame's time"""
    fewest_references: int = 3
    objects: int = 64
    """Of a larger gallery, those whose colours are most in sight"""
    fits: int = 5
    """That are verified for each object, at most"""
    palette: int = 24
    """Of an object's points, that stand for its colours"""
    tint: float = 0.1
    """How far light and cameras move a chromaticity"""
    brightness: float = 0.8
    """And the logarithm of a brightness"""
    any_color: float = 0.1
    """The likelihood of a colour, for a stranger or a plain model"""
    strangers: int = 6
    """Against so many a colour must stand out"""
    turn: int = 0
    """Each turn picks other points"""


@dataclass(frozen=True)
class Tracking:
    effort: float = 30
    """Milliseconds of one core for a frame; the search gets what following leaves"""
    batch: int = 2
    """Tasks between two pauses of the search"""
    kept: float = -3.5
    """The log-odds by depth and colour that keep a track, which has its history to vouch for it"""
    regained: float = -1.5
    """The same after a gap or a jump"""
    least_seen: float = 0.15
    """Of its outline; with less in sight, an object counts as hidden"""
    jump: float = 0.1
    """Metres around its last place in which a lost object is looked for"""
    recoveries: int = 3
    """Lost objects that are looked for in one frame"""
    recovery_effort: float = 6
    fresh: int = 8
    """Frames for which a lost object is looked for nearby; the search takes over then"""
    patience: int = 1800
    """Frames for which an absent object keeps its id: a minute"""
    absent_tracks: int = 32
    searches: int = 5
    """After so many, a doubtful name stands"""
    unproposed: float = -0.5
    """The log-odds of a name that a search did not try there"""
    resettling: int = 20
    """Frames between checks of an object's symmetric poses"""
    scene_size: float = 0.5
    """Metres; the whole scene is aligned as an object of this size would be"""


SEARCH, SWEEP, TRACKING = Search(), Sweep(), Tracking()
LIGHT_SWEEP = Sweep(references=600, objects=10, fits=3)
"""A tracker's, which soon has another turn"""
NEARBY_SWEEP = Sweep(step=2.5, references=80, objects_per_point=3, fits=3)
"""For one lost object"""
