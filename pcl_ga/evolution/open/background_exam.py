"""The background's objects, as the open search uses them: to teach the metric, and to be named."""

from dataclasses import replace
from functools import cache

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.recognition.background import background_views

OBJECTS, SIDES = 80, 5
TAUGHT = 2 * SIDES  # of the three views from each side; the third is asked
# Deviations of logarithms. Another room or camera changes colours by more than a gallery teaches.
WHITE_BALANCE, SATURATION = 0.1, 0.2


@cache
def views_of(number: int) -> list[Cloud]:
    """The taught, then the asked."""
    views = [object_view(view) for view, _ in background_views(number, 3 * SIDES)[: 3 * SIDES]]
    random = np.random.default_rng(number)
    return views[::3] + views[1::3] + [_in_other_light(view, random) for view in views[2::3]]


def _in_other_light(view: Cloud, random: np.random.Generator) -> Cloud:
    assert view.colors is not None
    greys = view.colors.mean(axis=1, keepdims=True)
    colors = greys + (view.colors - greys) * np.exp(random.normal(0, SATURATION))
    colors *= np.exp(random.normal(0, WHITE_BALANCE, 3))
    return replace(view, colors=colors.round().clip(0, 255).astype(np.uint8))
