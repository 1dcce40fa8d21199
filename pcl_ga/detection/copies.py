"""Where an object lies several times, those copies show what a right pose looks like.

A small or flat part fits many things, so alone it is never very sure. In its own pile, the question
is no longer whether it is there, but whether a pose fits as well as the others do.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from pcl_ga.detection.hypothesis import Hypothesis, PoseHypothesis
from pcl_ga.detection.verdict import Verdict

PILE = 3  # copies of one object
GAPS = {"residual gap": "residual", "outline gap": "outline", "steps gap": "steps"}


def copies_of(accepted: Iterable[Hypothesis], least: int = PILE) -> dict[str, list[Hypothesis]]:
    """By name, for the objects that have so many."""
    copies: dict[str, list[Hypothesis]] = defaultdict(list)
    for one in accepted:
        if isinstance(one, PoseHypothesis):
            copies[one.object].append(one)
    return {name: own for name, own in copies.items() if len(own) >= least}


def among_copies(
    hypotheses: Iterable[Hypothesis], accepted: Iterable[Hypothesis], verdict: Verdict
) -> list[Hypothesis]:
    """The poses that only shape speaks for are weighed again, against the `accepted` copies."""
    usual = {
        name: {cue: median(one.cues.get(cue, 0) for one in own) for cue in GAPS.values()}
        for name, own in copies_of(accepted).items()
    }

    def weighed(one: Hypothesis) -> Hypothesis:
        is_plain = isinstance(one, PoseHypothesis) and "color" not in one.cues
        if one.dropped_by or not is_plain or one.object not in usual:
            return one
        theirs = usual[one.object]
        cues = one.cues | {gap: one.cues.get(cue, 0) - theirs[cue] for gap, cue in GAPS.items()}
        change = verdict.name(cues) - verdict.name(one.cues)
        return replace(one, cues=cues, log_odds=one.log_odds + change)

    return list(map(weighed, hypotheses))
