"""From a frame to named poses. Geometry proposes, depth verifies, and the descriptor judges."""

from __future__ import annotations

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.voxels import Mask
from pcl_ga.detection.judging import Judged, judge, winners
from pcl_ga.detection.naming import Detection, Naming
from pcl_ga.detection.pieces import Layout, typical_diameter
from pcl_ga.detection.proposals import propose, shortlist
from pcl_ga.detection.settings import SEARCH, SWEEP, Sweep
from pcl_ga.detection.steps import Crew, Steps, finish
from pcl_ga.detection.sweep import sweep
from pcl_ga.pose.depth_image import DepthImage
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.scene.segmentation.pipeline import segment
from pcl_ga.scene.workspace import Workspace


def detect(scene: Cloud, naming: Naming, workspace: Workspace, crew: Crew) -> list[Detection]:
    """The gallery's objects in a scene, surest first, and then the pieces that stay unknown."""
    image = DepthImage.of(scene, typical_diameter(naming.gallery))
    inside = Layout.inside(image, workspace, image.camera.pose)
    layout = Layout.of(image, segment(scene, workspace=workspace), inside)
    taken = np.zeros(len(image.surfels), bool)
    found, rivals = finish(find_objects(naming.gallery, layout, taken, crew))
    return naming.detections(found, rivals, layout, crew)


def find_objects(
    gallery: Gallery, layout: Layout, taken: Mask, crew: Crew, breadth: Sweep = SWEEP
) -> Steps[tuple[list[Judged], list[Judged]]]:
    """The poses that win pixels which were not `taken`, and all that were judged."""
    found, rivals = list[Judged](), list[Judged]()

    # Most objects are a segment or two, and the descriptor can tell what to try there.
    for effort in SEARCH.rounds:
        layout.leave_out(taken)
        chosen = yield from shortlist(gallery, layout, effort, crew)
        fits = yield from propose(gallery, layout, chosen, crew)
        rivals += yield from judge(gallery, layout, fits, rivals, crew)
        found += winners(rivals, taken, SEARCH.sure)

    # The others are merged with a neighbour or with the table, so all that is left votes.
    layout.leave_out(taken)
    fits = yield from sweep(layout.candidates(gallery), layout.rest, crew, breadth)
    rivals += yield from judge(gallery, layout, fits, rivals, crew)

    # Poses compete, so that each pixel is explained once.
    found += winners(rivals, taken, 0)
    layout.leave_out(taken)
    return found, rivals
