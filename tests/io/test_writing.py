import errno
import stat

import numpy as np
import pytest
from cloud_files import COLORS, POINTS, assert_is_the_cloud

from pcl_ga.core.cloud import Cloud
from pcl_ga.errors import InputError
from pcl_ga.io import read, read_fields, write
from pcl_ga.io.atomic import written_whole

CLOUD = Cloud.from_arrays(POINTS, COLORS, viewpoint=(0.1, 2, -3))


@pytest.mark.parametrize("name", ["a.pcd", "new/folder/a.PLY"])
def test_a_cloud_comes_back_as_it_was(tmp_path, name):
    write(tmp_path / name, CLOUD, labels=[3, 0, 70_000, 1])
    cloud = read(tmp_path / name)
    assert_is_the_cloud(cloud)
    np.testing.assert_array_equal(cloud.viewpoint, CLOUD.viewpoint)
    assert read_fields(tmp_path / name)["label"].tolist() == [3, 0, 70_000, 1]
    write(tmp_path / name, Cloud.from_arrays(POINTS))
    assert list(read_fields(tmp_path / name)) == ["x", "y", "z"]


def test_a_labelled_pcd_matches_its_source_row_for_row(tmp_path):
    grid = np.insert(POINTS, [1, 4], np.nan, axis=0).reshape(2, 3, 3)
    write(tmp_path / "a.pcd", Cloud.from_arrays(grid), labels=[1, 2, 3, 4])
    assert read_fields(tmp_path / "a.pcd")["label"].tolist() == [1, 0, 2, 3, 4, 0]
    cloud = read(tmp_path / "a.pcd")
    assert (cloud.source_shape, cloud.source_index.tolist()) == ((2, 3), [0, 2, 3, 4])


@pytest.mark.parametrize(
    ("name", "labels"),
    [("a.txt", None), ("a.pcd", [1, 2]), ("a.pcd", [-1, 0, 0, 0]), ("a.ply", [0.5] * 4)],
)
def test_bad_arguments_write_nothing(tmp_path, name, labels):
    with pytest.raises(InputError):
        write(tmp_path / name, CLOUD, labels=labels)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("failure", "seen", "message"),
    [
        (OSError(errno.ENOSPC, "full"), InputError, r"out\.txt: No space.*free some space"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, failure, seen, message):
    path = saved(b"old", "out.txt")
    with pytest.raises(seen, match=message), written_whole(path) as temporary:
        temporary.write_bytes(b"half")
        raise failure
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"old")


def test_permissions_and_links_are_as_after_a_plain_write(tmp_path, saved):
    plain, private = saved(b"", "plain"), saved(b"", "private")
    private.chmod(0o600)
    (tmp_path / "link").symlink_to(private)
    for name in ("new", "link"):
        with written_whole(tmp_path / name) as temporary:
            temporary.write_bytes(b"new")
    assert (tmp_path / "new").stat().st_mode == plain.stat().st_mode
    assert (private.read_bytes(), stat.S_IMODE(private.stat().st_mode)) == (b"new", 0o600)


def test_an_impossible_target_is_named(tmp_path, saved):
    for target in (tmp_path, saved(b"", "file") / "under-a-file"):
        with pytest.raises(InputError, match=target.name), written_whole(target):
            pass
