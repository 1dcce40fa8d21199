from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import pcl_ga
from pcl_ga import Dataset, InputError, View
from pcl_ga.datasets.splits import make_splits, thesis_trials, trials_across_groups


def understood(root, *names, **options):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    views = pcl_ga.load_dataset(root, **options)
    return [f"{view.category}|{view.object}|{view.recording}" for view in views]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("cell_phone/cell_phone_1/cell_phone_1_4_9.pcd", "cell_phone|cell_phone_1|4"),
        ("apple_1_2_3.pcd apple_2_1_3.PCD", "apple|apple_1|2 apple|apple_2|1"),
        ("bowl/a.ply mug/scan_1_2_3.pcd", "bowl|bowl| mug|mug|"),
        ("bowl/1/a.pcd mug/2024-05-01/a.pcd", "bowl|bowl|1 mug|mug|2024-05-01"),
        ("bowl/desk/a.pcd mug/desk/a.pcd", "bowl|bowl|desk mug|mug|desk"),
        ("bowl/a.pcd mug/take2/a.pcd", "bowl|bowl| mug|mug|take2"),
        ("fruit/pear/a.pcd tool/saw/a.pcd", "fruit|pear| tool|saw|"),
        ("fruit/pear/1/a.pcd tool/saw/a.pcd", "fruit|pear|1 tool|saw|"),
        ("fruit/pear/1/a.pcd saw/1/a.pcd", "fruit|pear|1 saw|saw|1"),
        ("bowl/red/1/a.pcd mug/red/1/a.pcd", "bowl|bowl/red|1 mug|mug/red|1"),
        ("mug/a.pcd mug/._a.pcd mug/notes.txt .trash/x/a.pcd", "mug|mug|"),
        ("test/mug/a.pcd train/mug/a.pcd", "mug|mug|test mug|mug|train"),
        ("test/cups/mug/a.pcd train/cups/mug/a.pcd", "cups|mug|test cups|mug|train"),
        ("mug/mug-high/a.pcd mug/mug-low/a.pcd", "mug|mug|mug-high mug|mug|mug-low"),
        ("mug/mug_1/a.pcd mug/mug_2/a.pcd", "mug|mug_1| mug|mug_2|"),
        ("mug/rgb/1.png mug/depth/1.png", "mug|mug|"),
    ],
)
def test_layouts(names, labels, tmp_path):
    assert understood(tmp_path, *names.split()) == labels.split()


def test_an_ambiguous_layout_is_asked_about(tmp_path):
    with pytest.raises(InputError, match="layout="):
        understood(tmp_path, "mug/1/a.pcd", "mug/blue/a.pcd")
    assert understood(tmp_path, layout="category/object") == ["mug|1|", "mug|blue|"]


def test_a_folder_can_be_one_object(tmp_path):
    assert understood(tmp_path / "mug", "a.pcd") == ["mug|mug|"]
    assert understood(tmp_path / "cup", "1/a.pcd", layout="recording") == ["cup|cup|1"]


def test_numbered_folders_are_recordings_only_if_that_shows(tmp_path):
    with pytest.raises(InputError, match="layout='recording'"):
        understood(tmp_path / "banana", "1/a.pcd", "2/a.pcd")
    assert understood(tmp_path / "lime", "1/a.pcd", "4/a.pcd") == ["lime|lime|1", "lime|lime|4"]
    assert understood(tmp_path / "x/mug", "7/0000.pcd", "8/0000.pcd") == ["mug|mug|7", "mug|mug|8"]


@pytest.mark.parametrize("test", ["each", "none"])
def test_a_copied_recording_changes_no_error(folder, test):
    before = pcl_ga.evaluate(folder, "v1a", test=test)
    for recording in list(folder.glob("*/*/2")):
        recording.with_name("latest").symlink_to(recording)
    with pytest.warns(UserWarning, match="24 copies"):
        assert pcl_ga.evaluate(folder, "v1a", test=test).object_error == before.object_error > 0
    (folder / "can" / "twin").symlink_to(folder / "can" / "can_1")
    with pytest.raises(InputError, match="same cloud"):
        pcl_ga.evaluate(folder, "v1a")


def test_frames_come_in_natural_order_and_can_be_thinned(tmp_path):
    understood(tmp_path, *(f"mug/{take}/f{n}.pcd" for take in (1, 2) for n in (1, 2, 10, 11, 9)))
    frames = [view.source.stem for view in pcl_ga.load_dataset(tmp_path, every=2)]
    assert frames == ["f1", "f9", "f11"] * 2


def test_a_link_back_up_is_not_followed(tmp_path):
    (tmp_path / "mug").mkdir()
    (tmp_path / "mug" / "loop").symlink_to(tmp_path)
    assert understood(tmp_path, "mug/a.pcd") == ["mug|mug|"]


def test_empty_and_missing_folders_are_named(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path} holds no clouds"):
        pcl_ga.load_dataset(tmp_path)
    with pytest.raises(InputError, match="nowhere is not a folder"):
        pcl_ga.load_dataset(tmp_path / "nowhere")


def dataset_of(*objects):
    """Each object is a list of its recordings' lengths."""
    return Dataset(
        View(Path("x"), f"o{number}", "", str(recording + 1))
        for number, lengths in enumerate(objects)
        for recording, length in enumerate(lengths)
        for _ in range(length)
    )


@pytest.mark.parametrize(
    ("lengths", "test", "groups"),
    [
        ([2, 2, 2], [2, 3], [0, 0, 1, 1]),
        ([6, 2], [6, 7], [0, 0, 1, 1, 2, 2]),
        ([6], [2, 3], [0, 0, 1, 1]),
        ([2], [], [-1, -1]),
    ],
)
def test_the_default_split(lengths, test, groups):
    (split,) = make_splits(dataset_of(lengths))
    assert (split.test.tolist(), split.groups.tolist()) == (test, groups)


@given(
    st.lists(st.lists(st.integers(1, 7), min_size=1, max_size=6), min_size=1, max_size=4),
    st.sampled_from([None, "each", "none", "1"]),
)
def test_no_query_meets_its_own_recording_or_lacks_its_own_object(objects, test):
    dataset = dataset_of(*objects)
    for split in make_splits(dataset, test):
        assert sorted([*split.train, *split.test]) == list(range(len(dataset)))
        across = [(split.train[q], split.train[g]) for q, g in trials_across_groups(split.groups)]
        for queries, gallery in [(split.test, split.train), *across]:
            known = {(dataset[row].object, dataset[row].recording) for row in gallery}
            assert {dataset[row].object for row in queries} <= {name for name, _ in known}
            for view in dataset.subset(queries) if len(queries) else ():
                if len(objects[int(view.object[1:])]) >= 3:
                    assert (view.object, view.recording) not in known


def test_an_unknown_recording_lists_the_choices():
    with pytest.raises(InputError, match="takes 1, 2, each, none"):
        make_splits(dataset_of([3, 3]), "7")


def test_the_thesis_split_quarters_and_halves_each_object():
    labels = np.repeat([0, 1], 16)
    (queries, gallery), (validation, both) = thesis_trials(labels, seed=1)
    counts = [np.bincount(labels[part]).tolist() for part in (queries, gallery, validation, both)]
    assert counts == [[6, 6], [6, 6], [4, 4], [12, 12]]
    assert sorted([*queries, *gallery, *validation]) == list(range(32))
