"""Fits pcl_ga/detection/verdict.toml on real and simulated hypotheses together.

Usage: python fit_verdict.py DATA

It also writes held_out/CAMERA.toml, each without that camera's frames, and held_out/scans-N.toml,
each without half of the scans. The benchmarks measure with those. The search itself uses the
verdict, so run it twice after a change of the cues.
"""

import multiprocessing
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import bins
import numpy as np
import trials
import worn_trials
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from threadpoolctl import threadpool_limits

import pcl_ga
from pcl_ga.detection.cues import COLOR, PAINT
from pcl_ga.detection.detector import detect
from pcl_ga.detection.hypothesis import PoseHypothesis
from pcl_ga.detection.selection import best_first
from pcl_ga.detection.settings import Settings
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.turns import settled
from pcl_ga.detection.verdict import Cues, Weights
from pcl_ga.pose.frame import Frame
from pcl_ga.runtime.workers import Workers

SCENES, PILES = 60, 28
VERDICT = Path(pcl_ga.__file__).parent / "detection" / "verdict.toml"
TRIALS: list[trials.Trial] = []
REAL_WEIGHT = 4  # beside 1 for a simulated hypothesis
# Of the plain verdict, what counts in the coloured one. Left to itself, a fit leans on colour
# alone, which the simulator renders too truly, and then refuses a new camera's objects.
SHAPE_SHARE = 0.35
# What a copy keeps of the plain verdict: the piles hold neither walls that fit nor strangers.
KEPT_BY_COPIES = ("seamless", *PAINT)
# Each cue may speak only one way: with free signs, a fit learns the simulator's quirks.
FOR, AGAINST = (0, None), (None, 0)
CUES = {
    "plain": {
        **dict.fromkeys(("seen", "size", "visible", "relief", "steps"), FOR),
        **dict.fromkeys(("outline", "region", "paint"), FOR),
        **dict.fromkeys(("objects", "violating", "residual", "seamless", "paint gap"), AGAINST),
    },
    "colored": {
        **dict.fromkeys(("relief", "poor model", "region"), FOR),
        **dict.fromkeys(("print", "likeness", "recognition"), FOR),
        **dict.fromkeys(("lacks print", "tint gap", "look gap"), AGAINST),
    },
    "copy": {
        **dict.fromkeys(("visible", "outline gap", "steps gap"), FOR),
        **dict.fromkeys(("violating", "residual gap"), AGAINST),
    },
    "segment": {
        **dict.fromkeys(("recognition", "poor model", "region"), FOR),
        **dict.fromkeys(("parts", "cut off", "palette gap"), AGAINST),
    },
    "turn": {
        **dict.fromkeys(("seen", "size", "outline", "steps", "texture", "color"), FOR),
        **dict.fromkeys(("violating", "misfit", "seamless"), AGAINST),
    },
    "pose": {
        **dict.fromkeys(("size", "visible", "outline", "texture"), FOR),
        **dict.fromkeys(("violating", "residual"), AGAINST),
    },
}


class Example(NamedTuple):
    part: str
    """Of the verdict"""
    camera: str
    """Empty for the simulator"""
    object: str
    cues: list[Cues]
    """Of a hypothesis, or of each of its turns"""
    is_right: list[bool]

    @property
    def cost(self) -> float:
        """Of judging it wrongly. These frames hold few strangers beside a robot's day, so a false
        name costs more than a miss, and most without a good model."""
        is_risky = self.cues[0]["poor model"] or self.camera == "HOTS"
        is_false = self.part != "turn" and not self.is_right[0]
        penalty = 2.5 if is_risky else 1.15 if self.part == "colored" else 1.5
        return (REAL_WEIGHT if self.camera else 1) * (penalty if is_false else 1)


def examples(number: int) -> list[Example]:
    trial = TRIALS[number]
    cloud, truths = trial.load()
    frame, found, met = Frame.of(cloud), [], set()
    search = detect(frame, Targets.of(trial.known), Settings(), Workers(1))
    for one in best_first(search.hypotheses):
        if one.dropped_by or not len(one.pixels):
            continue
        is_posed = isinstance(one, PoseHypothesis)
        model, pose = (one.model, frame.camera.pose @ one.pose) if is_posed else (None, None)
        own = [truth for truth in truths if truth.object == one.object]
        agreements = [truth.agreement(model, pose, one.pixels) for truth in own]
        truth = own[np.argmax(agreements)] if any(agreements) else None
        if "residual gap" in one.cues and trial.source == "Piles":
            found += _copy_examples(one, own, frame)
        if truth and (max(agreements) < 1 or (is_posed, id(truth)) in met):
            continue  # nearly right, or a right place again: neither right nor wrong
        met.add((is_posed, id(truth)))
        table = "segment" if not is_posed else "colored" if "color" in one.cues else "plain"
        parts = [(table, [one.cues], [truth is not None])]
        if is_posed and truth and truth.pose is not None and truth.mesh:
            parts += _pose_examples(one, truth, frame)
        found += [Example(part, trial.camera, one.object, *rest) for part, *rest in parts]
    return found


def _copy_examples(one: PoseHypothesis, truths: list[trials.Truth], frame: Frame) -> list[Example]:
    best, others = settled(one, frame, None)
    pile = bins.Pile(trials.reference(truths[0].mesh), frame.cloud, truths)
    rows = list(set().union(*map(pile.placed_by, frame.camera.pose @ np.array([best, *others]))))
    is_wanted = not rows or pile.visible[rows].max() >= bins.WANTED
    return [Example("copy", "", one.object, [one.cues], [bool(rows)])] if is_wanted else []


def _pose_examples(one: PoseHypothesis, truth: trials.Truth, frame: Frame) -> Iterator[tuple]:
    turns = [turn for turn in one.turns if turn.cues]
    is_right = [truth.is_placed_by(frame.camera.pose @ turn.pose) for turn in turns]
    if any(is_right) and not all(is_right):
        yield "turn", [turn.cues for turn in turns], is_right
    best, others = settled(one, frame, None)
    poses = frame.camera.pose @ np.array([best, *others])
    yield "pose", [one.cues], [any(map(truth.is_placed_by, poses))]


def logistic(
    rows: Sequence[Example], signs: dict[str, tuple], known: np.ndarray | float = 0
) -> dict:
    """With a light ridge. Cues that are absent together get an offset, which sets their neutral
    values: so an absent cue counts as zero."""
    values = np.array([[one.cues[0].get(name, np.nan) for name in signs] for one in rows])
    truths = np.array([one.is_right[0] for one in rows])
    costs = np.array([one.cost for one in rows])
    centres, scales = np.nanmean(values[truths], axis=0), np.nanstd(values, axis=0) + 1e-9
    groups, group_of = np.unique(~np.isnan(values), axis=1, return_inverse=True)
    design = np.column_stack([np.nan_to_num((values - centres) / scales), groups])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ weights + known
        total = costs @ (np.logaddexp(0, odds) - odds * truths) + weights @ weights
        return total, (costs * (expit(odds) - truths)) @ design + 2 * weights

    bounds = [*signs.values(), *[(None, None)] * groups.shape[1]]
    fitted = minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds, tol=1e-10).x
    weights, offsets = np.split(fitted, [len(signs)])
    prior, offsets = offsets[groups.all(axis=0)].sum(), offsets * ~groups.all(axis=0)
    totals = np.bincount(group_of, np.abs(weights))[group_of] + 1e-9
    neutrals = centres - scales * np.sign(weights) * offsets[group_of] / totals
    return _table(prior, signs, weights / scales, neutrals)


def softmax(rows: Sequence[Example], signs: dict[str, tuple]) -> dict:
    """The weights under which the right turns are likeliest."""
    tables = [
        np.array([[cues.get(name, 0) for name in signs] for cues in one.cues]) for one in rows
    ]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, slope = 0.02 * weights @ weights, 0.04 * weights
        for one, table in zip(rows, tables, strict=True):
            for sign, some in ((1, table), (-1, table[one.is_right])):
                cost, everything = (
                    sign * one.cost,
                    logsumexp(some @ weights),
                )
                total += cost * everything
                slope = slope + cost * np.exp(some @ weights - everything) @ some
        return total, slope

    weights = minimize(loss, np.zeros(len(signs)), jac=True, bounds=list(signs.values())).x
    return _table(0, signs, weights, 0 * weights)


def _table(prior: float, names, weights: np.ndarray, neutrals: np.ndarray) -> dict:
    pairs = zip(names, np.column_stack([weights, neutrals]).round(3).tolist(), strict=True)
    return {"prior": round(float(prior), 3)} | {name: pair for name, pair in pairs if pair[0]}


def _as_painted(one: Example) -> Example | None:
    """A scan without a print stands in for a CAD model of one colour."""
    if "print" in (cues := one.cues[0]) or cues["poor model"] or one.camera == "HOTS":
        return None
    return one._replace(
        cues=[cues | {paint: cues[color] for paint, color in zip(PAINT, COLOR, strict=True)}]
    )


def _with_shape(rows: Sequence[Example], plain: dict) -> dict:
    """One table of a share of the plain one, and what colour adds to that."""
    shape = {name: pair for name, pair in plain.items() if name not in ("prior", *PAINT)}
    known = [SHAPE_SHARE * Weights(0, shape)(one.cues[0]) for one in rows]
    color = logistic(rows, CUES["colored"], np.array(known))
    prior, names = color.pop("prior"), list(shape | color)
    pairs = np.array([[table.get(name, (0, 0)) for name in names] for table in (shape, color)])
    shares = pairs[..., 0] * [[SHAPE_SHARE], [1]]
    return _table(prior, names, shares.sum(axis=0), np.average(pairs[..., 1], 0, shares))


def _among_copies(rows: Sequence[Example], plain: dict) -> dict:
    kept = {name: plain[name] for name in KEPT_BY_COPIES if name in plain}
    known = [Weights(0, kept)(one.cues[0]) for one in rows]
    return logistic(rows, CUES["copy"], np.array(known)) | kept


def save(rows: Sequence[Example], path: Path) -> None:
    lines = [
        f"# Written by benchmarks/{Path(__file__).name}. A cue has a weight and a neutral value."
    ]
    parts = {part: [one for one in rows if one.part == part] for part in CUES}
    parts["plain"] += filter(None, map(_as_painted, parts["colored"]))
    tables = {
        part: (softmax if part == "turn" else logistic)(parts[part], CUES[part])
        for part in CUES
        if part not in ("colored", "copy")
    }
    tables["colored"] = _with_shape(parts["colored"], tables["plain"])
    tables["copy"] = _among_copies(parts["copy"], tables["plain"])
    for part in CUES:
        lines += [f"\n[{part}]", *(f'"{name}" = {value}' for name, value in tables[part].items())]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def save_all(rows: Sequence[Example], scans: Sequence[str]) -> None:
    save(rows, VERDICT)
    for camera in {one.camera for one in rows} - {"", "IC-BIN"}:
        save([one for one in rows if one.camera != camera], trials.HELD_OUT / f"{camera}.toml")
    for half in (0, 1):
        kept = [one for one in rows if one.object not in scans[half::2]]
        save(kept, trials.HELD_OUT / f"scans-{half}.toml")


def collected(data: Path) -> list[Example]:
    TRIALS.extend(
        chain(
            trials.with_scans(data),
            trials.without_color(data),
            trials.with_strangers(data),
            trials.with_masks(data, teaching="test", testing="train"),
            trials.with_views(data),
            trials.with_one_model(data, absent=2),
            worn_trials.piles(PILES),
            worn_trials.simulated(data, SCENES),
        )
    )
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool() as pool:
        return list(chain(*pool.imap(examples, range(len(TRIALS)))))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    save_all(collected(folder), trials.scans(folder)[1].objects)
