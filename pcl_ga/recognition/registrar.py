"""Registers an object's stored views, or finds the result in the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcl_ga.core.cloud import Cloud
from pcl_ga.core.transforms import Poses, Vectors
from pcl_ga.datasets.dataset import View
from pcl_ga.datasets.placement import Placement
from pcl_ga.descriptors.sampling import object_view
from pcl_ga.errors import InputError
from pcl_ga.pose.model import ObjectModel
from pcl_ga.pose.registration import register
from pcl_ga.pose.surfels import surfels_of
from pcl_ga.recognition.packing import as_stored
from pcl_ga.runtime.processes import Processes
from pcl_ga.store.cache import Cache, key_of

REGISTRATION_VERSION = 3  # raise it when registering gives other results
WORTH_A_PROCESS = 20  # views, which take as long to register as a process does to start


@dataclass(frozen=True)
class Registrar:
    cache: Cache
    processes: Processes | None = None

    def model_of(
        self, name: str, views: Sequence[View], old: Poses, placements: Sequence[Placement | None]
    ) -> ObjectModel | None:
        """As `register`, but None if the views show too little surface."""
        table = self.cache.table("models", key := _key(views, old, placements))
        if (row := table.get([key]).get(key)) is None:
            job = clouds_of(views), [view.recording for view in views], name, old, placements
            try:
                if self.processes and len(views) >= WORTH_A_PROCESS:
                    row = self.processes.call(_registered_row, *job)
                else:
                    row = _registered_row(*job)
            except InputError:
                return None
            table.put({key: row})
        (spacing, has_color), poses, surfels = np.split(row, [2, 2 + 16 * len(views)])
        surfels = surfels.astype(np.float32).reshape(-1, 9)
        return ObjectModel(surfels, float(spacing), bool(has_color), name, poses.reshape(-1, 4, 4))


def clouds_of(views: Sequence[View]) -> list[Cloud]:
    return [object_view(view.load()) for view in views]


def rounded(model: ObjectModel) -> ObjectModel:
    """As a file keeps it, so that a gallery answers alike before and after it is saved."""
    surfels = surfels_of(model.points, model.normals, model.colors)
    return replace(model, surfels=surfels, mesh=model.mesh and as_stored(model.mesh))


def _key(views: Sequence[View], old: Poses, placements: Sequence[Placement | None]) -> bytes:
    labels = [part for view in views for part in (view.digest(), ascii(view.recording))]
    runs = [one and one.run for one in placements]  # by number, as folders may be moved
    for one in placements:
        noted = one and one._replace(run=str(runs.index(one.run)))
        labels.append(str([np.asarray(part).tolist() for part in noted or ()]))
    return key_of(str(REGISTRATION_VERSION), old.tobytes(), *labels)


def _registered_row(*job: Any) -> Vectors:
    model = rounded(register(*job))
    parts = [model.spacing, model.has_color], model.view_poses, model.surfels
    return np.concatenate(parts, axis=None)
