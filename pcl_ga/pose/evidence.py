"""What a depth image says of a model at a pose."""

from __future__ import annotations

from typing import NamedTuple


class Evidence(NamedTuple):
    """From drawing the model into the image. The first nine count pixels."""

    agreeing: float
    """The sensor saw the model's surface"""
    clashing: float
    """It saw another surface at about that depth"""
    pierced: float
    """It saw through the model"""
    hidden: float
    """It saw something well in front"""
    blank: float
    """It gave no reading"""
    outside: float
    """Out of the image"""
    outline: float
    """Pixels on the model's outline that agree"""
    continued: float
    """Those past which the scene's surface simply goes on, as round a small box on a large one"""
    seamless: float
    """Those of them with no edge in the colour either"""
    misfit: float
    """The mean height of the scene over the agreeing surface, in tolerances"""
    tilt: float
    """The mean of 1 − the cosine between the two sides' normals"""
    relief: float
    """How much the agreeing normals spread: 0 for a plane"""
    pattern: float
    """The correlation of the two sides' colours, less their shading; near 0 if either is plain"""
    contrast: float
    """The deviation of the model's colours, about as a share of their brightness"""
    scene_contrast: float
    tint_gap: float
    """The mean distance between the two sides' chromaticities"""
    hue_gap: float
    """How far their mean chromaticities lie apart, across the line from grey"""
    saturation: float
    """How far the model's lies from grey"""
    saturation_gap: float
    """How much further the scene's does"""
    log_exposure: float
    """Of the scene's brightness over the model's"""

    @property
    def drawn(self) -> float:
        return sum(self[:6]) + 1e-9

    @property
    def exposed(self) -> float:
        """The pixels in which the sensor should have seen the model."""
        return self.agreeing + self.clashing + self.pierced + self.blank + 1e-9

    @property
    def support(self) -> float:
        """The pixels for the pose, less those against it."""
        against = self.clashing + 3 * self.pierced + self.blank / 4 + 3 * self.seamless
        return self.agreeing * (1 - self.misfit / 2) - against

    @property
    def merit(self) -> float:
        """What ranks the poses of one model."""
        return self.support + abs(self.support) * self.pattern * (0.5 + abs(self.pattern))
