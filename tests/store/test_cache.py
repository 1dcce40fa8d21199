import os
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pcl_ga
from pcl_ga.descriptors.engine import Plan
from pcl_ga.store.cache import MAX_SMALL_FILES, CacheTable, key_of


@pytest.fixture
def described(monkeypatch):
    """The names of the clouds that are really computed."""
    names, run = [], Plan.run
    monkeypatch.setattr(Plan, "run", lambda plan, g: names.append(g.cloud.name) or run(plan, g))
    return names


def test_a_repeat_computes_nothing_and_keeps_the_measured_time(folder, described):
    cold = pcl_ga.evaluate(folder)
    described.clear()
    warm = pcl_ga.evaluate(folder.rename(folder.with_name("moved")))
    assert described == []
    assert (warm.object_error, warm.seconds_per_cloud) == (
        cold.object_error,
        cold.seconds_per_cloud,
    )


def test_a_changed_file_is_computed_again_even_with_its_old_size_and_date(folder, described):
    data = pcl_ga.load_dataset(folder)
    before, path = pcl_ga.describe(data, "v4a"), data[3].source
    cloud, stat = data[3].load(), path.stat()
    pcl_ga.write(path, pcl_ga.Cloud.from_arrays(cloud.points, 255 - cloud.colors))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    described.clear()
    after = pcl_ga.describe(data, "v4a")
    assert (described, path.stat().st_size) == ([str(path)], stat.st_size)
    assert np.flatnonzero((before != after).any(axis=1)).tolist() == [3]


def test_the_unit_is_part_of_the_key(folder):
    files = [view.source for view in pcl_ga.load_dataset(folder)][:2]
    assert not np.array_equal(
        pcl_ga.describe(files, "v2a"), pcl_ga.describe(files, "v2a", unit="cm")
    )


def test_no_cut_or_flipped_bit_gives_a_wrong_row(tmp_path):
    rows = {key_of(str(n)): np.arange(4.0) + n for n in range(3)}
    table, draw = CacheTable(tmp_path), random.Random(0)
    table.put(rows)
    (path,) = tmp_path.iterdir()
    intact, lost = path.read_bytes(), 0
    for trial in range(300):
        content, place = bytearray(intact), draw.randrange(len(intact))
        content[place] ^= 1 << draw.randrange(8)
        path.write_bytes(content if trial % 10 else intact[:place])
        found = table.get()
        lost += not found
        for key, row in found.items():
            assert_array_equal(row, rows[key])
    assert lost > 30


def test_small_files_merge_and_lose_nothing(tmp_path):
    table = CacheTable(tmp_path)
    for n in range(2 * MAX_SMALL_FILES):
        table.put({key_of(str(n)): np.array([n])})
    assert len(list(tmp_path.iterdir())) <= MAX_SMALL_FILES
    assert sorted(row[0] for row in table.get().values()) == list(range(2 * MAX_SMALL_FILES))


def test_pruning_drops_the_least_recently_used_and_none_of_the_users_files(
    dataset, tmp_path, described
):
    mine = tmp_path / "features" / "mine" / "keep.h5"
    mine.parent.mkdir(parents=True)
    mine.touch()
    for name in ("v1a", "v1b", "v1a"):
        pcl_ga.describe(dataset, name, cache=tmp_path)
    size = pcl_ga.cache(tmp_path)["bytes"]
    assert pcl_ga.cache(tmp_path, prune_to=0.7 * size / 1e9)["features"]["tables"] == 1
    described.clear()
    pcl_ga.describe(dataset, "v1a", cache=tmp_path)
    assert described == []
    assert pcl_ga.cache(tmp_path, prune_to=0)["bytes"] == 0
    assert mine.exists()
