"""The tuned numbers of finding a pose. They were chosen on simulated clutter."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Resolution:
    model_surfels: int = 5000
    """About so many show a printed pattern, and are drawn in a tenth of a millisecond"""
    finest_spacing: float = 0.002
    """Metres; depth cameras resolve no more. Parts of under 20 such spacings get 20."""
    pixel: float = 0.003
    """Metres that a pixel covers, for an object that a hand holds"""
    pixels_across: tuple[int, int] = (20, 100)
    """The fewest and the most, which set the pixel for small and large objects"""
    max_pixels: int = 2_000_000


@dataclass(frozen=True)
class Voting:
    model_surfels: int = 400
    """About so many are paired; the table grows with the square"""
    finest_step: float = 0.005
    """Metres between paired surfels; normals say nothing new at less"""
    pairs_per_key: int = 64
    """A more crowded key, such as a plane's, is sampled"""
    samples_per_reference: int = 5
    """One in so many of the scene's samples collects votes: some 30 on a whole object"""
    max_references: int = 4000
    peaks: int = 2
    """Poses that each reference proposes"""
    color_gain: float = 2.0
    """A like colour multiplies votes and rough scores by up to 1 + this"""


@dataclass(frozen=True)
class Schedule:
    """One run of ICP."""

    points: int
    steps: int
    first_reach: float
    """The gap at which a pair loses its weight, in diameters; the tolerance at least"""
    last_reach: float
    shade_weight: float = 0.0
    """Tolerances of height that cost as much as one deviation of brightness"""


@dataclass(frozen=True)
class Tolerance:
    """How far a right model may lie off the measured surface: the sum of three parts."""

    pixels: float = 0.6
    """For the smoothing of normals and edges"""
    diameters: float = 0.008
    """For faults of the model and of the calibration, which grow with size"""
    noise: float = 2.0
    """Deviations of the depth noise, as measured in the frame"""


@dataclass(frozen=True)
class Registration:
    """A fit's quality is the share of the surface that agrees, and up to twice that by pattern."""

    least: float = 0.3
    """The quality under which a view is not placed"""
    good: float = 0.6
    """The quality from which the expected motion is taken without a search"""
    surprise: float = 200
    """Degrees off the expected motion that cost a quality of 1, so that boxes don't flip"""
    least_cosine: float = 0.35
    """Surface that slants more to its camera is too noisy to keep"""
    overlap_cosine: float = 0.6
    """Between the directions of two views that share enough to be aligned"""
    links: int = 6
    """Such views for each"""
    rounds: int = 2
    """Of aligning and adjusting; the second starts with the loops closed"""
    judges: int = 8
    """Views that decide how a chain joins the model"""
    fused_views: int = 48
    """More would only take longer"""
    rare: float = 0.2
    """A surfel with under this share of the usual number of readings is noise"""


RESOLUTION, VOTING, TOLERANCE, REGISTRATION = Resolution(), Voting(), Tolerance(), Registration()
ROUGH = Schedule(points=48, steps=4, first_reach=0.08, last_reach=0.03)
FINE = Schedule(points=200, steps=8, first_reach=0.05, last_reach=0.015, shade_weight=0.3)
FINAL = Schedule(points=800, steps=8, first_reach=0.02, last_reach=0.01, shade_weight=0.3)
WIDE = Schedule(points=150, steps=10, first_reach=0.25, last_reach=0.05)
LINK = Schedule(points=250, steps=7, first_reach=0.08, last_reach=0.015, shade_weight=0.3)
QUICK = Schedule(points=100, steps=3, first_reach=0.03, last_reach=0.015, shade_weight=0.3)
FOLLOW = Schedule(points=250, steps=7, first_reach=0.07, last_reach=0.01, shade_weight=0.3)
EGOMOTION = Schedule(points=400, steps=10, first_reach=0.2, last_reach=0.02, shade_weight=0.3)
