"""setup.py on a tiny module, run.sh on a stand-in for Python, and what the real build links."""

import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pcl_ga._native

ROOT = Path(__file__).parents[1]

# Answers run.sh's questions, makes an environment out of itself, and notes each install.
STAND_IN_PYTHON = r"""#!/bin/sh
case "$*" in
*sysconfig*) dirname "$0" ;;
*"-m venv"*) mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
*--editable*)
    echo chatter
    echo install >>installs
    printf '#!/bin/sh\npwd\nprintf "%%s\\n" "$@"\n' >.venv/bin/pcl-ga
    chmod +x .venv/bin/pcl-ga
    eval "$DURING_INSTALL" ;;
esac
"""


def run(*command, cwd, **variables):
    return subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        start_new_session=True,
    )


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "a project"
    for folder in ("ext/common", "ext/tiny", "pcl_ga/_native"):
        (root / folder).mkdir(parents=True)
    for name in ("setup.py", "pyproject.toml", "run.sh", ".python-version", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, root)
    (root / "ext/common/answer.h").write_text("#define ANSWER 1\n")
    (root / "ext/tiny/answer.cpp").write_text(
        '#include "common/answer.h"\nint answer() { return ANSWER; }\n'
    )
    (root / "ext/tiny/tiny.pyx").write_text(
        'cdef extern from *:\n    "int answer();"\n    int answer()\nprint(answer())\n'
    )
    return root


def build(project, **variables):
    return run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=project, **variables)


@pytest.mark.parametrize("installed", ["include", "include/pcl-1.12"])
def test_a_missing_or_old_pcl_says_how_to_get_it(project, tmp_path, installed):
    (tmp_path / installed).mkdir(parents=True)
    result = build(project, PCL_ROOT=str(tmp_path))
    assert result.returncode != 0
    assert "1.13 or newer" in result.stderr
    assert "apt-get install libpcl-dev" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_changed_common_header_is_compiled_in(project):
    for answer in "12":
        (project / "ext/common/answer.h").write_text(f"#define ANSWER {answer}\n")
        assert build(project).returncode == 0
        imported = run(sys.executable, "-c", "import tiny", cwd=project / "pcl_ga/_native")
        assert imported.stdout.strip() == answer


def test_native_modules_load_neither_vtk_nor_a_second_hdf5(tmp_path):
    modules = pkgutil.iter_modules(pcl_ga._native.__path__, "pcl_ga._native.")
    program = f"import {', '.join(m.name for m in modules)}; print(open('/proc/self/maps').read())"
    loaded = run(sys.executable, "-c", program, cwd=tmp_path).stdout
    assert "libpcl_features" in loaded
    assert [name for name in ("libpcl_io", "libvtk", "libhdf5") if name in loaded] == []


@pytest.fixture
def run_sh(project, tmp_path):
    """Calls run.sh from another folder, and gives its result and the installs so far."""
    tools = tmp_path / "tools"
    (tools / "include/pcl-1.13").mkdir(parents=True)
    (tools / "Python.h").touch()
    python = tools / f"python{(project / '.python-version').read_text().strip()}"
    python.write_text(STAND_IN_PYTHON)
    python.chmod(0o755)
    machine = {"PATH": f"{tools}:{os.environ['PATH']}", "PCL_ROOT": str(tools), "CXX": "true"}

    def call(*arguments, **variables):
        result = run(project / "run.sh", *arguments, cwd=tmp_path, **machine, **variables)
        return result, len((project / "installs").read_text().split())

    return call


def test_run_sh_sets_up_once_and_keeps_stdout_clean(run_sh, tmp_path):
    for chatter in (True, False):
        result, installs = run_sh("info", "my mug.pcd")
        assert result.stdout.splitlines() == [str(tmp_path), "info", "my mug.pcd"]
        assert (bool(result.stderr), installs) == (chatter, 1)
        assert "chatter" not in result.stderr


def test_run_sh_shows_the_log_of_a_failure(run_sh):
    assert "chatter" in run_sh(DURING_INSTALL="exit 1")[0].stderr


@pytest.mark.parametrize("name", ["ext/common/answer.h", "ext/new.h", "setup.py", "pyproject.toml"])
def test_run_sh_builds_again_after_a_change(run_sh, project, name):
    run_sh()
    (project / name).touch()
    assert [run_sh()[1], run_sh()[1]] == [2, 2]


@pytest.mark.parametrize(
    ("mishap", "keeps_the_build"),
    [("exit 1", True), ("kill -KILL $$", False), ("kill -KILL 0", False), ("kill -TERM 0", False)],
)
def test_run_sh_heals_an_unfinished_set_up(run_sh, project, mishap, keeps_the_build):
    (project / "build").mkdir()
    result, _ = run_sh(DURING_INSTALL=mishap)
    assert result.returncode != 0
    assert result.stdout == ""
    result, installs = run_sh()
    assert (result.returncode, installs) == (0, 2)
    assert (project / "build").exists() == keeps_the_build
