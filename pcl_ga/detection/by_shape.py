"""Poses for meshes whose real objects were labelled, and may not have the meshes' colours.

The look says which object a segment may be, and the mesh's shape confirms and places it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pcl_ga.core.cloud import Mask
from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.selection import MAX_SHARED, best_first
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.verdict import LABELLED

LEAST_LEAD, MAX_TRIES = -0.15, 4  # each is a search
MOST_SUPPORT = 3.0  # log-odds that a look adds to those of a pose in its place


def posed_by_shape(
    hypotheses: Sequence[Hypothesis],
    explained: Mask,
    targets: Targets,
    search: Callable[[Targets, Mask], list[Hypothesis]],
) -> Iterator[PoseHypothesis]:
    """For looks on what no pose has `explained`. `search` takes the pixels to pass over."""
    taken, tries = explained.copy(), 0
    for look in best_first(one for one in hypotheses if one.cues.get("lead", -1) > LEAST_LEAD):
        model = targets.model(look.object)
        if not (model and model.mesh) or taken.take(look.pixels).mean() > MAX_SHARED:
            continue
        if (tries := tries + 1) > MAX_TRIES:
            return
        taken.put(look.pixels, True)
        elsewhere = np.ones_like(taken)
        elsewhere.put(look.pixels, False)
        support = min(LABELLED.cues["lead"][0] * look.cues["lead"], MOST_SUPPORT)
        lone = replace(Targets.of(model.without_color), verdict=targets.verdict)
        for one in best_first(search(lone, elsewhere)):
            shared = np.count_nonzero(~elsewhere.take(one.pixels))
            is_there = 2 * shared > max(len(one.pixels), len(look.pixels))
            if isinstance(one, PoseHypothesis) and is_there and not one.dropped_by:
                yield replace(one, log_odds=one.log_odds + support)
                break
