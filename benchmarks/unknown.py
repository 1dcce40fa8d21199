"""The verdict on real views: named rightly, strangers named, and whether confidence is honest.

The data has two halves. `fit` chooses the verdict's weights on the first; the others report.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import print_table, run_part
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from search_sets import pieces_of

import pcl_ga
from pcl_ga import View
from pcl_ga.recognition import verdict
from pcl_ga.recognition.background import background_for
from pcl_ga.recognition.classifier import Classifier
from pcl_ga.recognition.collection import Described
from pcl_ga.runtime.signatures import signature_source

DRAWS = {1: 6, 2: 4, 3: 3, 5: 3, 8: 2, 20: 1}  # galleries of each size, for each held-out recording
FIT, REPORT, ALL = "fit", "report", "all"


class Trial(NamedTuple):
    source: str
    gallery: np.ndarray
    known: np.ndarray
    strangers: np.ndarray


class World:
    """Every real view, under one descriptor."""

    def __init__(self, views: list[View], descriptor: object) -> None:
        self.views = views
        self.objects, self.categories, self.recordings = (
            np.array([getattr(view, key) for view in views])
            for key in ("object", "category", "recording")
        )
        with signature_source(views, {"progress": False}) as source:
            self.recipe = source.recipe_for(descriptor)
            self.described = Described.of(self.recipe, source, range(len(views)))
            self.background = background_for(self.recipe, source.workers, source.cache)

    def trials(self, half: str, views_each: int = 0) -> Iterator[Trial]:
        rng, places = np.random.default_rng(0), np.arange(len(self.views))
        in_turn = np.isin(self.recordings, ["1", "2", "4"])
        kinds = list(dict.fromkeys(self.categories[in_turn]))
        mine = {FIT: kinds[0::2], REPORT: kinds[1::2], ALL: kinds}[half]
        objects = list(dict.fromkeys(self.objects[np.isin(self.categories, mine)]))
        clutter = places[np.isin(self.recordings, [FIT, REPORT] if half == ALL else half)]
        # mosd was recorded in tuw's lab, and shows its biscuit tin, its sugar jar and its mugs.
        elsewhere = (self.recordings == "2") & (self.categories != "cup") & (places % 4 == 0)
        clutters = {
            "objects20": clutter,
            "tuw": np.r_[clutter[self.categories[clutter] != "mosd"], places[elsewhere]],
        }

        def trial(source: str, chosen: list[str], taught: np.ndarray, asked: np.ndarray) -> Trial:
            rows = [places[taught & (self.objects == name)] for name in chosen]
            if views_each:  # a third of a turn apart, in one recording
                turns = [own[self.recordings[own] == self.recordings[own[0]]] for own in rows]
                spread = rng.random() + np.arange(views_each)
                rows = [own[(spread * len(own) / views_each).astype(int)] for own in turns]
            gallery = np.concatenate(rows)
            others = places[asked & ~np.isin(self.categories, self.categories[gallery])]
            known = places[asked & np.isin(self.objects, chosen)]
            return Trial(source, gallery, known, np.r_[others, clutters[source]])

        for size, draws in DRAWS.items():
            for held in "124" * draws:
                chosen = rng.choice(objects, min(size, len(objects)), replace=False).tolist()
                asked = self.recordings == held
                yield trial("objects20", chosen, in_turn & ~asked, asked)
        names = list(dict.fromkeys(self.objects[self.recordings == "gallery"]))
        for bits in range(1, 2 ** len(names)) if half != FIT else ():
            chosen = [name for place, name in enumerate(names) if bits >> place & 1]
            yield trial("tuw", chosen, self.recordings == "gallery", self.recordings == "queries")

    def cues(self, trial: Trial, copy: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """(queries, objects, cues) for the known views and then the strangers; and the truth."""
        names, labels = np.unique(self.objects[trial.gallery], return_inverse=True)
        own, asked = self.described.subset(trial.gallery), np.r_[trial.known, trial.strangers]
        rows = np.arange(len(labels))
        classifier = Classifier.fit(
            self.recipe, list(own.signatures), labels, rows, own.appearances, self.background
        )
        found = self.described.subset(asked)
        distances, _, cues = classifier.cues(found.signatures[copy], found.appearances)
        values = np.stack(np.broadcast_arrays(*cues), axis=-1)
        if not classifier.reports_odds:  # only the nearest can be named
            values[distances > distances.min(axis=1, keepdims=True), 0] = -99
        return values, self.objects[asked, None] == names

    def answers(self, trial: Trial, copy: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each query is named, whether its first candidate is right, and its confidence."""
        cues, truth = self.cues(trial, copy)
        odds = verdict.log_odds(verdict.Cues(*np.moveaxis(cues, -1, 0)), self.recipe.appearance)
        right = truth[np.arange(len(odds)), odds.argmax(axis=1)]
        return odds.max(axis=1) >= verdict.NAMING_LOG_ODDS, right, verdict.confidences(odds).max(1)


def real_views(data: Path) -> list[View]:
    views = list(pcl_ga.load_dataset(data / "objects20"))
    for part in ("gallery", "queries"):
        for view in pcl_ga.load_dataset(data / "tuw" / part):
            views.append(View(view.source, f"tuw {view.object}", f"tuw {view.object}", part))
    views += [replace(view, recording=FIT) for view in pcl_ga.list_clouds([data / "strangers"])]
    scenes = pcl_ga.list_clouds([data / "mosd"])
    for source, half, frames in (
        ("mosd", FIT, scenes[::2]),
        ("mosd", REPORT, scenes[1::2]),
        ("realsense", REPORT, pcl_ga.list_clouds([data / "ycb/realsense"])),
    ):
        views += [View(piece, "", source, half) for piece in pieces_of(frames)]
    return views


def rates(world: World, half: str, views_each: int = 0) -> dict[str, list[float]]:
    """By source: the mean share named rightly, the mean of strangers named, and the worst."""
    found = defaultdict(list)
    for trial in world.trials(half, views_each):
        named, right, _ = world.answers(trial)
        count = len(trial.known)
        found[trial.source].append(((named & right)[:count].mean(), named[count:].mean()))
    return {
        source: [*(100 * np.mean(shares, axis=0)), 100 * np.max(shares, axis=0)[1]]
        for source, shares in found.items()
    }


def galleries(data: Path) -> None:
    views, rows = real_views(data), []
    evolved = pcl_ga.evolve(data / "ycb/scans", generations=4, random_start=True, test="none").best
    for name, descriptor, half, views_each in (
        ("`default`", "default", REPORT, 0),
        ("`default`, all 20 objects, half of them used for tuning", "default", ALL, 0),
        ("`default`, three views an object", "default", REPORT, 3),
        ("The same, of all 20 objects", "default", ALL, 3),
        ("`fast`", "fast", REPORT, 0),
        ("Evolved on the scans, from a random start", evolved, REPORT, 0),
        ("`shape`", "shape", REPORT, 0),
        ("`v4a`, with χ²", "v4a", REPORT, 0),
    ):
        found = rates(World(views, descriptor), half, views_each)
        pairs = zip(found["objects20"], found["tuw"], strict=True)
        rows.append((name, *(f"{first:.1f} / {second:.1f}" for first, second in pairs)))
    print_table("objects20 / tuw, % | Named rightly | Strangers named | In the worst gallery", rows)


def confidence(data: Path) -> None:
    world = World(real_views(data), "default")
    _, right, chances = map(
        np.concatenate, zip(*map(world.answers, world.trials(REPORT)), strict=True)
    )
    bands = [(0, 0.1), (0.1, 0.4), (0.4, 0.6), (0.6, 0.85), (0.85, 0.95), (0.95, 1)]
    within = [(low <= chances) & (chances <= high) for low, high in bands]
    print_table(
        "Confidence | " + " | ".join(f"{low} to {high}" for low, high in bands),
        [
            ("Answers", *(f"{chosen.sum():,}" for chosen in within)),
            ("Right, %", *(100 * right[chosen].mean() for chosen in within)),
        ],
    )


def fit(data: Path) -> None:
    """Prints the weights for recognition/verdict.py. The last weight stays."""
    views, batches = real_views(data), []
    for name in ("default", "fast", "shape"):
        world = World(views, name)
        for views_each in (0, 3):
            batches += [world.cues(trial) for trial in world.trials(FIT, views_each)]
        # Varied and partly hidden views too, so that no cue is trusted as on a turntable.
        batches += [
            world.cues(one._replace(strangers=one.strangers[::4]), 1) for one in world.trials(FIT)
        ]

    def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
        weights, total, slope = (
            np.r_[free, verdict.WEIGHTS[-1]],
            0.0,
            np.zeros(len(verdict.WEIGHTS)),
        )
        for cues, truth in batches:
            odds = np.pad(cues @ weights, ((0, 0), (0, 1)))
            total += logsumexp(odds, axis=1).sum() - odds[:, :-1][truth].sum()
            slope += np.tensordot(softmax(odds, axis=1)[:, :-1] - truth, cues, 2)
        return total / 1e4, slope[:-1] / 1e4

    bounds = [(None, None)] * 3 + [(None, 0)] * 5
    free = minimize(loss, verdict.WEIGHTS[:-1], jac=True, bounds=bounds).x
    weights = np.r_[free, verdict.WEIGHTS[-1]]
    print("WEIGHTS =", weights.round(2).tolist())


if __name__ == "__main__":
    run_part(__doc__, galleries, confidence, fit)
