"""What a user can ask of the detector."""

import math
from dataclasses import dataclass

from pcl_ga.errors import InputError, require_between
from pcl_ga.scene.workspace import EVERYWHERE, Workspace


@dataclass(frozen=True)
class Settings:
    """How much `effort` a search gets, its level of `acceptance`, and its `workspace`."""

    effort: float = 1.0
    """From 0.1 to 10: how many poses are tried, over the usual number"""
    acceptance: float = 0.5
    """The chance from which a name is given, and a pose is `found`"""
    workspace: Workspace = EVERYWHERE
    """Where objects are looked for"""

    def __post_init__(self) -> None:
        require_between("`effort=`", self.effort, 0.1, 10)
        require_between("`acceptance=`", self.acceptance, 0.01, 0.9999)
        if not isinstance(self.workspace, Workspace):
            raise InputError("`workspace=` must be a Workspace; make one with Workspace.of")

    @property
    def least_log_odds(self) -> float:
        return math.log(self.acceptance / (1 - self.acceptance))
