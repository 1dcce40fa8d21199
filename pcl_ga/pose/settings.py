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
    color_gain: float = 1.0
    """A like colour multiplies votes by up to 1 + this"""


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


RESOLUTION, VOTING, TOLERANCE = Resolution(), Voting(), Tolerance()
ROUGH = Schedule(points=48, steps=4, first_reach=0.08, last_reach=0.03)
FINE = Schedule(points=200, steps=8, first_reach=0.05, last_reach=0.015, shade_weight=0.3)
FINAL = Schedule(points=800, steps=8, first_reach=0.02, last_reach=0.01, shade_weight=0.3)
WIDE = Schedule(points=150, steps=10, first_reach=0.25, last_reach=0.05)
