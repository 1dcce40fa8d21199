"""One frame's estimates against its true poses, by the protocol of the BOP Challenge 2019."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from pcl_ga.core.camera import Camera
from pcl_ga.core.transforms import Poses, Vectors, norms, transform_points
from pcl_ga.datasets.bop import BopFrame, BopModel, Instance
from pcl_ga.scoring.pose_errors import DepthScene, mspd
from pcl_ga.scoring.references import Reference
from pcl_ga.scoring.scores import BOP_ERRORS, RIGHT_MSSD, Estimate, FrameScore, Target
from pcl_ga.simulation.frames import outline_area

STEPS = np.linspace(0.05, 0.5, 10)  # the thresholds of MSSD and VSD, and VSD's tolerances
MSPD_UNIT = 100 / 640  # image widths; makes those 5 to 50 pixels of 640
LEAST_VISIBLE = 0.1  # the rule by which BOP's lists of targets are made
NEAR = 1.5  # diameters, within which a wrong pose is taken to mean this instance

Known = Mapping[BopModel, tuple[str, Reference]]
"""The gallery's objects, with their names there"""


def score_frame(
    frame: BopFrame, estimates: Iterable[Estimate], seconds: float, known: Known
) -> FrameScore:
    ranked = sorted(estimates, key=lambda estimate: -estimate.confidence)
    scene = DepthScene(frame.depth(), frame.intrinsics, frame.hiding_depth)
    found = {}
    for model in dict.fromkeys(instance.model for instance in frame.instances):
        truths = [instance for instance in frame.instances if instance.model is model]
        visible = np.array([_visible_share(truth, scene) for truth in truths])
        count = int(np.count_nonzero(visible >= LEAST_VISIBLE))
        count = count if frame.targets is None else frame.targets.get(model.id, 0)
        wanted = np.argsort(-visible, kind="stable")[:count]
        name, reference = known.get(model, (model.name, None))
        own = [one for one in ranked if one.object == name]
        errors, recalls = np.empty((0, len(truths))), np.zeros((len(truths), len(BOP_ERRORS)))
        if own and reference:
            errors = np.array([[reference.mssd(one.pose, t.pose) for t in truths] for one in own])
            poses = [one.pose for one in own[:count]], [truths[column].pose for column in wanted]
            if count:
                recalls[wanted] = _recalls(*poses, errors[:count, wanted], model, scene)
        # From strict to lax, so that no poor pose displaces a good one.
        rows = _matched(errors / model.diameter, RIGHT_MSSD, STEPS[-1], NEAR)
        for column, (truth, row) in enumerate(zip(truths, rows.tolist(), strict=True)):
            estimate, mssd, add = None, np.inf, np.inf
            if row >= 0 and reference:
                estimate, mssd = own[row], float(errors[row, column])
                add = reference.add(estimate.pose, truth.pose)
            found[truth] = Target(
                frame,
                truth,
                name,
                float(visible[column]),
                is_wanted=column in wanted,
                is_known=reference is not None,
                estimate=estimate,
                mssd=mssd / model.diameter,
                add=add / model.diameter,
                recalls=dict(zip(BOP_ERRORS, recalls[column].tolist(), strict=True)),
            )
    paired = {id(target.estimate) for target in found.values()}
    centres = {name: reference.mesh.centre for name, reference in known.values()}
    for one in (one for one in ranked[::-1] if id(one) not in paired):
        place = transform_points(one.pose, centres.get(one.object, np.zeros(3))[None])
        for truth, target in found.items():
            if target.is_known and one.object != target.object and _is_at(place, truth):
                target.taken_for = one.object
    return FrameScore(frame, tuple(ranked), tuple(map(found.__getitem__, frame.instances)), seconds)


def _recalls(
    poses: list[Poses], truths: list[Poses], mssds: Vectors, model: BopModel, scene: DepthScene
) -> Vectors:
    """For each truth and each of `BOP_ERRORS`, the share of the thresholds at which it is found."""
    shape = model.mesh.vertices, scene.intrinsics, model.symmetries
    mspds = np.array([[mspd(pose, truth, *shape) for truth in truths] for pose in poses])
    tables = (
        scene.vsd(model.mesh, poses, truths, STEPS * model.diameter),
        [mssds / model.diameter],
        [mspds / (MSPD_UNIT * scene.distances.shape[1])],
    )
    hits = ([_matched(errors, limit) >= 0 for errors in some for limit in STEPS] for some in tables)
    return np.column_stack([np.mean(each, axis=0) for each in hits])


def _matched(errors: Vectors, *limits: float) -> NDArray[np.int_]:
    """Each column's row, or −1. Row after row takes the nearest free column under a limit."""
    rows = np.full(errors.shape[1], -1)
    for limit in limits:
        for row in np.flatnonzero(errors.min(axis=1) < limit):
            free = np.where(rows < 0, errors[row], np.inf)
            if free.min() < limit and row not in rows:
                rows[free.argmin()] = row
    return rows


def _is_at(place: Vectors, truth: Instance) -> bool:
    mesh = truth.model.mesh
    return bool(norms(place - transform_points(truth.pose, mesh.centre[None])) < 0.6 * mesh.radius)


def _visible_share(truth: Instance, scene: DepthScene) -> float:
    if truth.visible is not None:
        return truth.visible
    camera = Camera(scene.intrinsics, scene.distances.shape)
    area = outline_area(truth.model.mesh, truth.pose, camera)
    return min(1.0, float(scene.draw(truth.model.mesh, truth.pose)[1].sum()) / max(area, 1))
