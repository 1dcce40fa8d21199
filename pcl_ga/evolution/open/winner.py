"""Decides between the open search's best recipe and the preset, and says what it gains."""

from pcl_ga.evolution.cost import READING
from pcl_ga.evolution.history import History, Record, Score
from pcl_ga.evolution.open.genome import OpenFamily
from pcl_ga.evolution.open.paired_test import Comparison
from pcl_ga.evolution.search import Outcome
from pcl_ga.evolution.settings import Goal


def outcome_of(
    family: OpenFamily,
    history: History,
    goal: Goal,
    best: Record,
    preset: Score,
    found: Comparison | None,
) -> Outcome:
    """`found` is the cross-validation's result, if there were views enough for one."""
    name, has_won = f"`{family.seed.name}`", False
    if found and best.chromosome != family.start:
        is_quick = found.is_as_good and best.score.cost < preset.cost
        has_won = is_quick if goal.fastest else found.is_better
    errors = "There are too few views to cross-validate."
    if found:
        errors = (
            f"Cross-validated on {found.queries:,} views and variations, evolving gets "
            f"{found.errors} wrong and {name} {found.preset_errors}."
        )
    if not has_won and family.start in history.records and preset.cost <= goal.budget:
        gain = "faster and as accurate" if goal.fastest else "surely more accurate"
        verdict = f"{errors} {name} is as good: no recipe was {gain}, so it is kept."
        return Outcome(history.records[family.start], verdict, True, history.front())
    time = (best.score.cost - READING / 1e6) / (preset.cost - READING / 1e6)
    verdict = f"{errors} The winner describes a view in about {time:.0%} of the time."
    return Outcome(best, verdict, False, history.front(), has_won)
