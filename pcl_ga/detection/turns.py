"""Which way round an object lies. Depth alone can't tell that of a can or a box."""

from dataclasses import replace

import numpy as np

from pcl_ga.core.transforms import (
    Poses,
    inverse,
    rotation_degrees,
)
from pcl_ga.detection.cues import cues_of_drawing
from pcl_ga.detection.hypothesis import PoseHypothesis, Turn
from pcl_ga.detection.verdict import Verdict
from pcl_ga.pose.alignment import FINAL, FINE, align, plausible_turns, shows_print
from pcl_ga.pose.frame import Frame
from pcl_ga.pose.outline import FAR, align_outline
from pcl_ga.pose.surfels import distinct
from pcl_ga.pose.verification import compare

DRAWN_TURNS = 4  # beside its own
SAME_POSE = 0.2  # diameters by which a right pose may misplace a point, as BOP's MSSD allows
SLID = 0.03  # seen through by so much, it may have slid along a face; its outline can tell
ROLLED_VIEW = 1 / 3  # the trust in a round view's cues: rolled, it overlaps less but is as likely
SETTLED = 0.9  # the chance from which a turn is not ambiguous
UNLIKELY = -4.5  # the merit under which a turn is no alternative


def drawn(one: PoseHypothesis, frame: Frame) -> PoseHypothesis:
    comparison = compare(one.model, frame, one.pose)
    cues = cues_of_drawing(one.model, comparison)
    return replace(one, comparison=comparison, pixels=comparison.pixels, cues=cues)


def best_turn(alike: list[PoseHypothesis], frame: Frame, verdict: Verdict) -> PoseHypothesis:
    """Of one object's hypotheses in one place. The likeliest turns of the first are drawn too,
    and all are compared by texture and outline."""
    one = alike[0]
    model, image = one.model, frame.image(one.model.diameter)
    poses, merits = plausible_turns(model, image, one.pose, steps=2)
    starts = np.concatenate([one.pose[None], poses])
    rows = distinct(starts, model.surfels, model.diameter, 1 + DRAWN_TURNS)[1:]
    rivals = align(model, image, starts[rows], FINE).poses if len(rows) else poses[:0]
    tried = [*alike, *(drawn(replace(one, pose=pose, by_outline=False), frame) for pose in rivals)]
    has_outline = frame.picture is not None and not model.is_poor
    if has_outline and not one.by_outline and one.cues["violating"] > SLID:
        put_back, _ = align_outline(model, frame, one.pose, 1, FAR[2:])
        tried.append(drawn(replace(one, pose=put_back, by_outline=True), frame))
    is_round_view = model.is_one_sided and len(model.symmetry.axes) > 0
    trust = ROLLED_VIEW if is_round_view and not shows_print(model, image) else 1
    scores = trust * np.array([verdict.turn(turn.cues) for turn in tried])
    order = np.argsort(-scores, kind="stable")
    best_first = np.array([tried[row].pose for row in order])
    order = order[distinct(best_first, model.surfels, model.diameter / 2, len(order))]
    turns = [Turn(tried[row].pose, scores[row] - scores.max(), tried[row].cues) for row in order]

    # The others are taken to fare as those drawn did on average, less what their points say.
    is_new = np.all([model.are_apart(poses, turn.pose, 0.06) for turn in turns], axis=0)
    if len(rows) and len(turns) > 1 and is_new.any():
        usual = np.mean([turn.merit for turn in turns[1:]])
        lags = np.minimum(merits - merits[rows[-1] - 1], 0)[is_new] / 2
        turns += [
            Turn(pose, usual + lag, {}) for pose, lag in zip(poses[is_new], lags, strict=True)
        ]
    if not shows_print(model, image):
        likely = [turn for turn in turns if turn.merit > UNLIKELY]
        turns += [
            Turn(t.pose @ same, t.merit, {}) for t in likely for same in model.shape_turns[1][1:]
        ]
    return replace(tried[order[0]], turns=tuple(turns))


def settled(one: PoseHypothesis, frame: Frame, preferred: Poses | None) -> tuple[Poses, Poses]:
    """Its exact pose, and the alternatives if its turn stays open.

    Of the turns that the frame can't tell apart, it takes the one nearest to `preferred`. Without
    that, true symmetries alone are chosen so, from the axes of the scene.
    """
    model, symmetry = one.model, one.model.symmetry
    poses = np.array([turn.pose for turn in one.turns] or [one.pose])
    merits = np.array([turn.merit for turn in one.turns] or [0])
    chances = np.exp(merits) / np.exp(merits).sum()
    is_open = chances[model.are_apart(poses, one.pose, SAME_POSE)].sum() > 1 - SETTLED
    is_plain = not (frame.has_color and model.shows_color)
    is_free = preferred is not None or model.is_one_sided or (symmetry.is_exact and is_plain)
    best, wanted = one.pose, frame.from_cloud if preferred is None else preferred
    if is_open and is_free:
        tied = poses[merits > UNLIKELY / 2]
        if preferred is None and not model.is_one_sided:
            tied = best @ model.shape_turns[1]
        best = tied[rotation_degrees(tied @ inverse(wanted)).argmin()]
    if not one.by_outline:
        best = align(model, frame.image(model.diameter), best[None], FINAL).poses[0]
    if not is_open:
        return best, poses[:0]
    if is_free and len(symmetry.axes):  # ICP rolls a round shape at random
        unrolled = symmetry.nearest_turn(best, wanted)
        best = best if model.are_apart(unrolled, best, SAME_POSE) else unrolled
    poses = np.concatenate([best[None], poses[merits > UNLIKELY]])
    return best, poses[distinct(poses, model.surfels, model.diameter / 2, len(poses))[1:]]
