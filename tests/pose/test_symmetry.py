import numpy as np
import pytest
from things import BALL, BOX, CAN, STEPS

from pcl_ga.pose.model import ObjectModel
from pcl_ga.simulation import solids

PRISM, CUBE = solids.box((0.03, 0.03, 0.07)), solids.box((0.03, 0.03, 0.03))


@pytest.mark.parametrize(
    ("mesh", "count", "round_axes"),
    [(STEPS, 1, 0), (BOX, 4, 0), (PRISM, 8, 0), (CUBE, 24, 0), (CAN, 48, 1), (BALL, 97, 3)],
)
def test_counts_the_symmetries_of_solids_in_any_frame(mesh, count, round_axes):
    moved = solids.moved(mesh, (0.3, -0.1, 0.2), (0.4, 1, -0.7))
    symmetry = ObjectModel.from_mesh(moved).symmetry
    assert (len(symmetry.transforms), len(symmetry.axes)) == (count, round_axes)
    middle = np.r_[moved.vertices.mean(axis=0), 1]
    assert np.allclose(symmetry.transforms @ middle, middle, atol=0.003)
