"""Compiles the plain C++ programs of benchmarks/plain on demand, and runs them."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pcl_ga.core.cloud import Floats
from pcl_ga.core.geometry import PCL_VERSION

SOURCES = Path(__file__).parent / "plain"
BINARIES = Path(__file__).parents[1] / "build" / "plain"
FLAGS = ["-std=c++17", "-O3", "-DNDEBUG", "-fopenmp"]
LIBRARIES = [
    "pcl_io",
    "pcl_segmentation",
    "pcl_octree",
    "pcl_features",
    "pcl_filters",
    "pcl_search",
    "pcl_kdtree",
    "pcl_common",
]


def compiled(name: str) -> Path:
    """The program built from plain/NAME.cpp, against the PCL that pcl_ga was built with."""
    source = SOURCES / f"{name}.cpp"
    headers = "include/pcl-" + ".".join(PCL_VERSION.split(".")[:2])
    prefixes = [os.environ.get("PCL_ROOT"), os.environ.get("CONDA_PREFIX"), "/usr/local", "/usr"]
    prefix = next(Path(p) for p in prefixes if p and Path(p, headers).is_dir())
    options = [*FLAGS, f"-isystem{prefix / headers}", f"-isystem{prefix}/include/eigen3"]
    if prefix != Path("/usr"):
        options += [f"-isystem{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        options += ["-isystem/usr/include/eigen3"]
    options += [f"-l{library}" for library in [*LIBRARIES, "lz4"]]

    digest = hashlib.sha256(source.read_bytes() + " ".join(options).encode()).hexdigest()
    binary = BINARIES / f"{name}-{digest[:12]}"
    if not binary.exists():
        BINARIES.mkdir(parents=True, exist_ok=True)
        unfinished = binary.with_suffix(f".{os.getpid()}")
        compiler = os.environ.get("CXX", "c++")
        subprocess.run([compiler, source, *options, "-o", unfinished], check=True)
        unfinished.replace(binary)
    return binary


def plain_describe(
    name: str, files: Sequence[Path], thinning: float = 0, threads: int = 1
) -> tuple[Floats, float]:
    """One signature per PCD file, and the seconds that reading and describing them took."""
    with tempfile.TemporaryDirectory() as folder:
        listing, signatures = Path(folder, "files.txt"), Path(folder, "signatures.bin")
        listing.write_text("".join(f"{file}\n" for file in files))
        arguments = map(str, [compiled("describe"), name, thinning, threads, listing, signatures])
        seconds = float(subprocess.check_output(list(arguments)))
        return np.fromfile(signatures, np.float32).reshape(len(files), -1), seconds
