"""The whole story on simulated objects: evolve a descriptor, and find them in clutter with it."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from pcl_ga.api.detecting import locate_objects
from pcl_ga.api.evolving import evolve
from pcl_ga.core.keywords import accepts_options
from pcl_ga.datasets.rendered import render_dataset
from pcl_ga.evolution.run import Run
from pcl_ga.io.outputs import SEAL, require_output_folder, write_sealed
from pcl_ga.io.source import PathLike
from pcl_ga.recognition.gallery import Gallery
from pcl_ga.runtime.options import RunOptions
from pcl_ga.scoring.references import Reference
from pcl_ga.scoring.scores import RIGHT_MSSD
from pcl_ga.simulation.random_objects import random_object
from pcl_ga.simulation.scenes import cluttered_frame

OBJECTS, VIEWS, GENERATIONS = 12, 24, 3
BUDGET = 0.43  # milliseconds a view; about half of `default`'s to describe it
PICTURE = "scene.png"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Demo(Run):
    """A run, and what its winner makes of a cluttered frame."""

    present: int
    """The objects in the frame"""
    found: int
    right: int
    """Of those found, the ones with the right name and pose"""

    @property
    def scene_summary(self) -> str:
        return (
            f"In a simulated frame of {self.present} objects the detector places {self.found}, "
            f"{self.right} of them with the right name and pose."
        )

    def to_dict(self) -> dict[str, Any]:
        scene = {"present": self.present, "found": self.found, "right": self.right}
        return super().to_dict() | {"scene": scene}


@accepts_options
def demo(out: PathLike | None = "runs/demo", **options: Unpack[RunOptions]) -> Demo:
    """Evolve a faster descriptor for simulated objects, and find them in clutter with it.

    The folder `out` gets what `evolve` writes, and scene.png, which the report shows too.
    """
    if out is not None:
        require_output_folder(Path(out), PICTURE)
    meshes = [random_object(number) for number in range(OBJECTS)]
    views, peers = render_dataset(meshes, views=VIEWS), ["v4a", "shotcolor"]
    run = evolve(
        views, out=out, generations=GENERATIONS, budget=BUDGET, compare_with=peers, **options
    )
    gallery = Gallery.build(meshes, run.best, **options)
    frame = cluttered_frame(meshes, 10, support="table")
    with TemporaryDirectory() as scratch:
        picture = Path(scratch, PICTURE)
        located = locate_objects(gallery, frame.cloud, picture=picture, **options)
        drawn = picture.read_bytes()
    found = [one for one in located if one.found]
    right = sum(
        any(
            Reference.of(truth.model, None).mssd(one.transform, truth.pose)
            < RIGHT_MSSD * truth.model.diameter
            for truth in frame.objects
            if truth.name == one.object and one.transform is not None
        )
        for one in found
    )
    result = Demo(**vars(run), present=len(frame.objects), found=len(found), right=right)
    if out is not None:
        from pcl_ga.report.pages import write_evolution_report

        write_sealed(Path(out, PICTURE), drawn + SEAL.encode())  # viewers ignore what follows a PNG
        write_evolution_report(result, out, (drawn, result.scene_summary))
    return result
