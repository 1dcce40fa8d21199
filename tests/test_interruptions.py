"""Kills, a full disk, rivals and lost workers. PCL_GA_KILLS=100 makes the first test thorough."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import h5py
import pytest
import small_background as small
from commands import document, failure, output_of, start

import pcl_ga
from pcl_ga.runtime.batch import BATCH_SIZE
from pcl_ga.runtime.options import open_workers

pytestmark = pytest.mark.usefixtures("small_background")
KILLS = int(os.environ.get("PCL_GA_KILLS", 6))
SEARCH = ("--generations", 2, "--population", 3, "--random-start")


def stored(path):
    """Every array in a file, but for timings."""
    arrays = {}
    if path.exists():
        with h5py.File(path) as file:
            file.visititems(
                lambda name, item: arrays.update(
                    {name: item[:].tobytes()} if hasattr(item, "shape") else {}
                )
            )
    return {name: content for name, content in arrays.items() if "seconds" not in name}


def chromosomes_in(path):
    """Without their padding, which grows with the longest."""
    if not path.exists():
        return []
    with h5py.File(path) as file:
        return [row[row >= 0].tolist() for row in file.get("chromosomes/codes", ())]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def shared_folder(shared_folder, tmp_path_factory):
    """Half of the objects, since each test here runs the same command several times."""
    root = tmp_path_factory.mktemp("few")
    for own in sorted(shared_folder.glob("*/*"))[::2]:
        shutil.copytree(own, root / own.relative_to(shared_folder))
    return root


@pytest.fixture
def cache_in(session_cache):
    """A folder's own cache. It shares only the backgrounds."""

    def made(folder):
        if not (cache := folder / "cache").exists():
            cache.mkdir(parents=True)
            (cache / "backgrounds").symlink_to(session_cache / "backgrounds")
        return cache

    return made


@pytest.mark.parametrize("verb", ["evolve", "index", "evaluate"])
def test_kills_at_random_moments_lose_nothing(verb, shared_folder, cache_in, tmp_path):
    def arguments(place):
        own = {
            "evolve": ("--out", place, *SEARCH),
            "index": ("--out", place / "run.h5"),
            "evaluate": (),
        }
        return verb, shared_folder, *own[verb], "--cache", cache_in(place)

    began = time.monotonic()
    expected = document(*arguments(tmp_path / "calm"))
    duration, draw = time.monotonic() - began, random.Random(0)
    kills, attempt = 0, 0
    while kills < KILLS / 3:
        place, saved = tmp_path / str(attempt := attempt + 1), []
        for is_first in (True, False):
            process, began = start(*arguments(place)), time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=draw.uniform(0.2, 1) * duration)
                if is_first:  # the backgrounds are cached by now, or the machine is less busy
                    duration = time.monotonic() - began
            process.kill()
            process.communicate()
            kills += process.returncode == -signal.SIGKILL
            chromosomes = chromosomes_in(place / "run.h5")
            assert chromosomes[: len(saved)] == saved
            saved = chromosomes
        assert all(stored(path) for path in place.glob("cache/*/*/[0-9a-f]*.h5"))
        assert document(*arguments(place)).get("object_error") == expected.get("object_error")
        assert stored(place / "run.h5") == stored(tmp_path / "calm" / "run.h5")


def test_ctrl_c_says_how_to_resume(shared_folder, tmp_path):
    def heed_ctrl_c():  # shells switch it off for jobs in the background
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = ("--out", tmp_path, "--generations", 999, "--patience", 999, "-q")
    process = start("evolve", shared_folder, *options, preexec_fn=heed_ctrl_c)
    wait_for((tmp_path / "run.h5").exists)
    process.send_signal(signal.SIGINT)
    assert "same command again to resume" in process.communicate(timeout=60)[1]
    assert process.returncode == 130


def test_a_failed_write_is_explained_and_leaves_the_store_intact(shared_folder, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    gallery = tmp_path / "out" / "g.h5"
    document("index", shared_folder, "--out", gallery, "--every", 2)
    before = gallery.read_bytes()
    arguments = ("index", shared_folder, "--out", gallery, "-q")
    assert "--no-cache" in failure(*arguments, preexec_fn=little_room)
    assert f"can't write {gallery}" in failure(*arguments, "--no-cache", preexec_fn=little_room)
    assert gallery.read_bytes() == before
    assert not list(gallery.parent.glob(".partial*"))


def test_four_processes_share_one_cache(shared_folder):
    arguments = ("evaluate", shared_folder, "-d", "v1a", "--json")
    processes = [start(*arguments) for _ in range(4)]
    errors = {json.loads(output_of(process))["object_error"] for process in processes}
    assert errors == {pcl_ga.evaluate(shared_folder, "v1a", cache=False).object_error}


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes on loopback."""
    distributed = pytest.importorskip("distributed")
    contact, processes = tmp_path / "scheduler.json", []

    (tmp_path / "pcl_ga.py").write_text("raise ImportError('the scheduler has no pcl_ga')")

    def launch(*arguments):
        common = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        place = tmp_path if arguments[0] == "scheduler" else None
        command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", contact]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=place))

    try:
        launch("scheduler", "--port", "0")
        for _ in range(2):
            launch("worker", "--nthreads", "1", "--no-nanny", "--preload", small.__file__)
        with distributed.Client(scheduler_file=contact, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_result_though_a_worker_dies(
    cluster, shared_folder, cache_in, tmp_path
):
    address, (_, *workers) = cluster
    data = pcl_ga.Dataset(pcl_ga.load_dataset(shared_folder).views[: BATCH_SIZE + 2])
    remote = pcl_ga.describe(data, "shot", scheduler=address, cache=False, memory=0)
    assert (remote == pcl_ga.describe(data, "shot", cache=False)).all()

    def arguments(name):
        cache = cache_in(tmp_path / "caches" / name)
        return "evolve", shared_folder, *SEARCH, "--cache", cache, "--out", tmp_path / name

    process = start(*arguments("remote"), "--scheduler", address)
    wait_for((tmp_path / "remote" / "run.h5").exists)
    workers[0].kill()
    output_of(process)
    document(*arguments("local"))
    assert stored(tmp_path / "remote" / "run.h5") == stored(tmp_path / "local" / "run.h5")


@pytest.mark.parametrize(("lost", "cause"), [(slice(1), "was lost"), (slice(1, 3), "no workers")])
def test_a_failing_cluster_is_one_line(cluster, lost, cause, monkeypatch):
    address, processes = cluster
    monkeypatch.setattr("pcl_ga.runtime.cluster.WORKERLESS_SECONDS", 1)
    with (
        pytest.raises(pcl_ga.InputError, match=cause),
        open_workers({"scheduler": address}) as pool,
    ):
        results = pool.map(time.sleep, [pool.hold(60)])
        for process in processes[lost]:
            process.kill()
        list(results)


def test_termination_is_answered(shared_folder, tmp_path):
    process = start("evolve", shared_folder, "--family", "v4", "--patience", 999, "--out", tmp_path)
    wait_for((tmp_path / "run.h5").exists)
    process.terminate()
    assert (process.communicate()[1].splitlines()[-1], process.returncode) == (
        "pcl-ga: terminated",
        143,
    )
