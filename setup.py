"""Builds each folder of ext/ into one module of pcl_ga._native, against the system's PCL."""

import copy
import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PCL_MISSING = """
pcl_ga needs the Point Cloud Library 1.13 or newer, and found no headers under {prefixes}.
  Debian, Ubuntu:  sudo apt-get install libpcl-dev
  conda:           conda install -c conda-forge pcl eigen libboost-devel
  anywhere else:   set PCL_ROOT to the prefix that holds include/pcl-1.*
"""

# No -march: Eigen's alignment must match the installed PCL's. Kernels pick AVX2 at run time.
# No contraction into FMA, so that every processor gives the same bits.
COMPILE_FLAGS = [
    "-std=c++17", "-O3", "-g0", "-DNDEBUG", "-fopenmp", "-fvisibility=hidden",
    "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv", "-Wno-psabi",
]  # fmt: skip


def find_pcl() -> Path:
    """The folder of PCL's headers. pkg-config would also link a second HDF5, beside h5py's."""
    chosen = os.environ.get("PCL_ROOT")
    prefixes = [chosen] if chosen else [os.environ.get("CONDA_PREFIX"), "/usr/local", "/usr"]
    prefixes = list(filter(None, prefixes))
    for prefix in prefixes:
        if found := sorted(Path(prefix).glob("include/pcl-1.1[3-9]")):
            return found[-1]
    sys.exit(PCL_MISSING.format(prefixes=", ".join(prefixes)))


class BuildWithPcl(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or min(os.cpu_count() or 1, 4)
        if self.editable_mode:
            # pip offers a new folder each time; a lasting one spares the unchanged modules.
            self.build_lib = "build/editable"

    def build_extension(self, extension: Extension) -> None:
        headers = find_pcl()
        prefix = headers.parents[1]
        includes = [headers, headers.parent / "eigen3", Path("/usr/include/eigen3")]
        if prefix != Path("/usr"):
            includes.insert(1, headers.parent)
            extension.library_dirs.append(str(prefix / "lib"))
            extension.runtime_library_dirs.append(str(prefix / "lib"))
        extension.extra_compile_args += [f"-isystem{folder}" for folder in includes]
        # Modules build side by side and share sources, so each needs its own object files.
        private = copy.copy(self)
        private.build_temp = str(Path(self.build_temp, extension.name))
        build_ext.build_extension(private, extension)


def native_module(binding: Path) -> Extension:
    """Libraries and shared sources are named by `# distutils:` lines in the binding."""
    shared = [*Path("ext/common").glob("*.h"), *Path("ext/render").glob("raster.h")]
    headers = sorted({*binding.parent.glob("*.h"), *shared})
    return Extension(
        f"pcl_ga._native.{binding.stem}",
        sources=[str(path) for path in [binding, *sorted(binding.parent.glob("*.cpp"))]],
        depends=["setup.py", *map(str, headers)],
        include_dirs=["ext"],
        language="c++",
        extra_compile_args=list(COMPILE_FLAGS),
        extra_link_args=["-fopenmp", "-Wl,--as-needed"],
    )


setup(
    cmdclass={"build_ext": BuildWithPcl},
    ext_modules=cythonize(
        [native_module(binding) for binding in sorted(Path("ext").glob("*/*.pyx"))],
        build_dir="build/cython",
        include_path=["ext"],
        compiler_directives={"language_level": 3, "boundscheck": False, "wraparound": False},
    ),
)
