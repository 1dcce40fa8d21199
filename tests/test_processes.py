import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pcl_ga.runtime.processes import Processes


@pytest.fixture
def busy():
    """With this process taken, so that calls go to another."""
    has_begun, may_end = threading.Event(), threading.Event()
    with closing(Processes(2)) as processes, ThreadPoolExecutor() as threads:
        threads.submit(processes.call, lambda: has_begun.set() or may_end.wait())
        has_begun.wait()
        yield processes
        may_end.set()


def test_a_lone_caller_starts_no_process():
    assert Processes(4).call(os.getpid) == os.getpid()


def test_results_and_errors_come_back_from_one_lasting_process(busy):
    child = busy.call(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        busy.call(int, "x")
    assert busy.call(os.getpid) == child != os.getpid()
    busy.close()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_a_process_that_dies_is_explained(busy):
    with pytest.raises(OSError, match="worker process died"):
        busy.call(signal.raise_signal, signal.SIGKILL)


def test_a_script_runs_once_and_leaves_nothing_when_it_is_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os\n"
        "from pcl_ga.runtime.processes import Processes\n"
        "print('began', flush=True)\n"
        "processes = Processes(2)\n"
        "assert processes.call(processes.call, os.getpid) != os.getpid()\n"
        "os.kill(os.getpid(), 9)\n"
    )
    # This waits for all that hold its output.
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGKILL, "began\n", "")
