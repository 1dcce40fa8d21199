"""What speaks for and against a hypothesis. docs/detector.md explains each cue."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from pcl_ga.core.cloud import Colors, Floats
from pcl_ga.core.transforms import norms
from pcl_ga.detection.layout import Group, Layout
from pcl_ga.detection.targets import Targets
from pcl_ga.detection.verdict import Cues
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.verification import Comparison

LEAST_POINTS = 20  # that a descriptor needs
PLAIN, PRINTED = 6, 25  # contrasts of a drawing: from which it has a texture, and a print
CLEAR = 0.3  # the correlation of a texture that is surely there
CUT_RIM = 0.06  # of a view's outline, where the sensor lost a surface that goes on
COLOR, PAINT = ("color", "tint gap"), ("paint", "paint gap")
PALETTE_VIEWS = 24
LEAST_LEAD = -0.3  # with less, a look is not worth weighing
_palettes: WeakKeyDictionary[ObjectModel, Floats] = WeakKeyDictionary()


def cues_of_drawing(model: ObjectModel, comparison: Comparison) -> Cues:
    seen, frame = comparison.evidence, comparison.frame
    cues = {
        "seen": math.log(seen.area / model.area + 0.01),
        "size": math.log(len(comparison.pixels) + 1),
        "visible": seen.visible,
        "violating": seen.violating / seen.exposed,
        "misfit": seen.misfit,
        "residual": math.log(seen.misfit * comparison.slack / model.diameter + 0.001),
        "steps": seen.steps,
        "relief": math.sqrt(min(max(seen.relief, 0), 0.3)),
        "seamless": math.sqrt(max(seen.seamless - CUT_RIM * model.is_one_sided, 0)),
        "poor model": float(model.is_poor),
    }
    if frame.picture is not None:
        # Where the depth shows the whole outline, surroundings of its own colour prove nothing.
        cues |= {"outline": seen.edges, "region": max(seen.region, 0.4 - cues["seamless"])}
    if frame.has_color and model.shows_color and seen.contrast > 0:
        if seen.contrast > PLAIN:
            cues["texture"] = seen.texture
        # A faint texture is often a scan's glints, so it can speak only for the model.
        if seen.contrast > PRINTED or cues.get("texture", 0) >= CLEAR:
            printed = min(max((seen.contrast - PRINTED) / 30, 0), 1)
            cues["print"] = min(seen.texture, 0.45)
            cues["lacks print"] = printed * max(CLEAR - seen.texture, 0)
        names = PAINT if model.is_painted else COLOR
        cues |= zip(names, (math.log(seen.color), math.log1p(seen.tint_gap)), strict=True)
    return cues


def cues_of_descriptor(model: ObjectModel, comparison: Comparison, targets: Targets) -> Cues:
    """The observed pixels against the drawn ones and, in a gallery, against its views."""
    if not (comparison.frame.has_color and model.shows_color) or model.is_painted:
        return {}
    drawn, observed = comparison.clouds()
    if len(drawn) < LEAST_POINTS:
        return {}
    if compared := targets.compare(drawn, observed):
        likeness, matches = compared
        log_odds = matches.log_odds[0, targets.objects.index(model.name)]
        # No allowance is made for a poor model here, as its segment can name it instead.
        return {"likeness": likeness, "recognition": float(log_odds.clip(-15, 5)), "poor model": 0}
    ours, theirs = targets.signature(drawn), targets.signature(observed)
    if ours is None or theirs is None:
        return {}
    return {"look gap": math.log(norms(np.sqrt(ours) - np.sqrt(theirs)) + 0.1)}


def cues_of_segments(group: Group, number: int, layout: Layout, targets: Targets) -> Cues:
    """For the object of that number, without a pose."""
    from pcl_ga.core.masks import grown, shrunk

    model, picture = targets.model(targets.objects[number]), layout.frame.picture
    cues = {
        "recognition": float(group.matches.log_odds[0, number].clip(-10, 10)),
        "poor model": float(model is None or model.is_poor),
        "parts": math.log(len(group.labels)),
    }
    rows, columns = np.divmod(group.pixels, layout.segments.shape[1])
    top, left = max(rows.min() - 4, 0), max(columns.min() - 4, 0)
    area = np.s_[top : rows.max() + 5, left : columns.max() + 5]
    mask = np.zeros(layout.segments[area].shape, bool)
    mask[rows - top, columns - left] = True
    cues["cut off"] = float(mask[[0, 1, -2, -1]].any() or mask[:, [0, 1, -2, -1]].any())
    sides = mask > shrunk(mask, 3), grown(mask, 3) > mask
    if picture is not None and all(side.any() for side in sides):
        inner, outer = (_palette(picture[area][side]) for side in sides)
        cues["region"] = 1 - float(inner @ outer)
    if group.cloud.colors is not None and len(own := _palettes_of(number, targets)):
        # Against how much the object's own views differ, which tells how steady the light is.
        usual = (
            1 - np.median((own @ own.T - np.eye(len(own))).max(axis=1)) if len(own) > 1 else 0.15
        )
        gap = 1 - (own @ _palette(group.cloud.colors)).max()
        cues["palette gap"] = math.log((gap + 0.03) / (usual + 0.03))
    return cues


def cues_of_looks(group: Group, layout: Layout, targets: Targets) -> dict[int, Cues]:
    """By number, for the two objects of labelled frames that it looks most like."""
    if (leads := targets.leads(layout.frame, group.pixels)) is None:
        return {}
    odds, parts = group.matches.log_odds[0].clip(-10, 10), math.log(len(group.labels))
    return {
        number: {"lead": float(leads[number]), "recognition": float(odds[number]), "parts": parts}
        for number in np.argsort(-leads[:-1], kind="stable")[:2].tolist()
        if leads[number] > LEAST_LEAD
    }


def _palettes_of(number: int, targets: Targets) -> Floats:
    """A row for each of some of the object's views."""
    gallery, name = targets.gallery, targets.objects[number]
    assert gallery is not None
    if (model := targets.model(name)) is not None and model in _palettes:
        return _palettes[model]
    views = [row for row, view in enumerate(gallery.views) if view.object == name]
    colors = (gallery.view(row).colors for row in views[:: 1 + len(views) // PALETTE_VIEWS])
    rows = np.array([_palette(one) for one in colors if one is not None], np.float32)
    return rows if model is None else _palettes.setdefault(model, rows)


def _palette(colors: Colors) -> Floats:
    """The root of a soft histogram, so that a dot product is Bhattacharyya's coefficient."""
    import cv2

    from pcl_ga.scene.cutouts import tones_of

    lightness, *tints = tones_of(colors[None, :: 1 + len(colors) // 1500])[0].T
    bins = [8 + 7.9 * tint / (np.abs(tint) + 1) for tint in tints] + [(lightness - 2.9) / 0.35]
    counts = np.bincount([128, 8, 1] @ np.array(bins).clip(0).astype(int), minlength=2048)
    counts = cv2.GaussianBlur(counts.reshape(16, 16, 8).astype(np.float32), (3, 3), 0.5).ravel()
    return np.sqrt(counts / counts.sum())
