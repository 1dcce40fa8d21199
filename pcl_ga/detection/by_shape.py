"""The pose of a mesh whose real object was named by its look, and doesn't have its colours."""

from dataclasses import replace

import numpy as np

from pcl_ga.detection.detector import Search, detect
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.selection import best_first
from pcl_ga.detection.targets import Targets
from pcl_ga.runtime.workers import Workers

MOST_SUPPORT = 3.0  # log-odds that a sure name adds to those of a pose in its place


def posed_by_shape(named: Hypothesis, search: Search) -> PoseHypothesis | None:
    """The best one that lies on its pixels. Turns that only colour would tell stay open."""
    model, frame = search.targets.model(named.object), search.layout.frame
    if model is None or model.mesh is None:
        return None
    elsewhere = np.ones(frame.camera.shape, bool)
    elsewhere.put(named.pixels, False)
    lone = replace(Targets.of(model.without_color), verdict=search.targets.verdict)
    found = detect(frame, lone, search.settings, Workers(1), known=elsewhere, first_only=True)
    for one in best_first(found.hypotheses):
        shared = np.count_nonzero(~elsewhere.take(one.pixels))
        is_there = 2 * shared > max(len(one.pixels), len(named.pixels))
        if isinstance(one, PoseHypothesis) and is_there and not one.dropped_by:
            return replace(one, log_odds=one.log_odds + min(named.log_odds, MOST_SUPPORT))
    return None
