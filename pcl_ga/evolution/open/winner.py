"""Chooses the open search's winner, and says what it gains."""

from collections.abc import Callable

import numpy as np

from pcl_ga.evolution.cost import READING
from pcl_ga.evolution.history import Chromosome, History, Record, Score
from pcl_ga.evolution.open.genome import OpenFamily
from pcl_ga.evolution.open.paired_test import Comparison
from pcl_ga.evolution.search import Outcome
from pcl_ga.evolution.settings import Goal

FINALISTS = 6  # for `fastest`; each one more is another chance to pass by luck

# Gives nothing if the data set is too small to spare any views.
PairedTest = Callable[[list[Chromosome]], list[Comparison]]


def choose_winner(
    family: OpenFamily, history: History, goal: Goal, preset: Score, test: PairedTest
) -> Outcome:
    front = history.front()
    affordable = [one for one in front if one.score.cost <= goal.budget] or front[:1]
    finalists = affordable[-1:]
    if goal.fastest and (as_good := [one for one in affordable if one.score.loss <= preset.loss]):
        places = np.unique(np.linspace(0, len(as_good) - 1, FINALISTS).astype(int))
        finalists = [as_good[place] for place in places]

    comparisons = test([one.chromosome for one in finalists])
    for one, found in zip(finalists, comparisons, strict=False):
        is_quick = found.is_as_good and one.score.cost < preset.cost
        if is_quick if goal.fastest else found.is_better:
            return Outcome(one, _gain(family, one, preset, found), False, front)

    if family.start in history.records and preset.cost <= goal.budget:
        gain = "faster and as accurate" if goal.fastest else "surely more accurate"
        verdict = (
            f"`{family.preset}` is as good: no recipe was {gain} on views that the search never "
            "scored, so it is kept."
        )
        return Outcome(history.records[family.start], verdict, True, front)
    return Outcome(
        finalists[-1], _gain(family, finalists[-1], preset, *comparisons[-1:]), False, front
    )


def _gain(
    family: OpenFamily, winner: Record, preset: Score, found: Comparison | None = None
) -> str:
    reading = READING / 1e6
    time = (winner.score.cost - reading) / (preset.cost - reading)
    speed = f"describes a view in about {time:.0%} of `{family.preset}`'s time"
    if not found:
        return f"The winner {speed}; there are too few views to compare their errors."
    return (
        f"On {found.queries:,} views and variations that the search never scored, the winner gets "
        f"{found.errors} wrong and `{family.preset}` {found.preset_errors}; it {speed}."
    )
