import numpy as np
import pytest

from pcl_ga.errors import InputError
from pcl_ga.scene.scores import score

TRUTH = [0, 1, 1, 1, 1, 20, 20, 20, 20, 30, 30]
FOUND = [9, 5, 5, 8, 6, 6, 6, 6, 6, 7, 5]


def test_a_case_worked_on_paper():
    scores = score(FOUND, TRUTH, found_background=[5], true_background=[1], min_part_points=1)
    assert scores.part_ious == (4 / 5, 1 / 2)
    assert scores.found_share == 1 / 2
    assert scores.unmatched_share == 1 / 3
    assert scores.under_segmentation_error == 2 / 10
    assert (scores + scores).mean_iou == pytest.approx(0.65)


def test_small_parts_and_empty_scenes_have_no_score():
    assert np.isnan(score(FOUND, TRUTH).mean_iou)
    assert np.isnan(score([1], [0]).under_segmentation_error)


def test_refuses_labels_of_another_length():
    with pytest.raises(InputError, match="can't be scored"):
        score([1], [1, 2])
