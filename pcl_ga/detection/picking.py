"""What lies on what, and which object to take first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.layout import Layout
from pcl_ga.detection.results import Detection

LEAST_COVER = 0.015  # of a silhouette; less is the blur of an outline
FREE = 0.95  # the visible share from which nothing unknown is taken to lie on an object


def with_pick_order(
    found: Sequence[Detection], hypotheses: Sequence[Hypothesis], layout: Layout
) -> list[Detection]:
    """Free objects come first, from the top down; then the others, the least hidden first."""
    owners = np.zeros(layout.segments.size, np.int32)
    for result, one in reversed(list(zip(found, hypotheses, strict=True))):
        owners[one.pixels] = result.label
    results, keys = list(found), {}
    for row, (result, one) in enumerate(zip(found, hypotheses, strict=True)):
        if isinstance(one, PoseHypothesis) and (comparison := one.comparison):
            over = owners[comparison.pixels_of(comparison.is_hidden)]
            labels, counts = np.unique(
                over[(over > 0) & (over != result.label)], return_counts=True
            )
            covers = labels[counts > LEAST_COVER * (len(over) + len(one.pixels))].tolist()
            results[row] = replace(result, covered_by=tuple(covers))
            if result.found:
                is_free = not covers and result.visible >= FREE
                keys[row] = (not is_free, -_height(one, layout) if is_free else -result.visible)
    for place, row in enumerate(sorted(keys, key=keys.__getitem__), 1):
        results[row] = replace(results[row], pick_order=place)
    return results


def _height(one: PoseHypothesis, layout: Layout) -> float:
    """Of its centre: over the scene's main plane, or else towards the camera."""
    centre = one.model.centres(one.pose)
    for plane in layout.survey.planes:
        if (up := layout.frame.from_cloud[:3, :3] @ plane.normal)[2] < -0.5:
            return float(centre @ up)
    return -float(centre[2])
