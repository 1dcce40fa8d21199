import pytest
from things import BALL, BOX, CAN, STEPS, blotched

import pcl_ga
from pcl_ga.simulation import solids


@pytest.fixture(scope="session")
def meshes():
    return {
        "steps": solids.tinted(STEPS, (0.2, 0.4, 0.9)),
        "box": blotched(BOX),
        "red can": solids.tinted(CAN, (0.8, 0.1, 0.1)),
        "green can": solids.tinted(CAN, (0.1, 0.7, 0.2)),
        "ball": solids.tinted(BALL, (0.9, 0.5, 0.8)),
    }


@pytest.fixture(scope="session")
def known(meshes):
    return pcl_ga.Gallery.build(meshes)
