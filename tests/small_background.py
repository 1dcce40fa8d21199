"""A tenth of the simulated background, for tests that assert nothing about its quality.

The whole of it takes ten seconds or more for each descriptor, and again in each open search.
As a program, this file is the command line with that background.
"""

import runpy

from pcl_ga.evolution.open import background_exam
from pcl_ga.recognition import background


def shrink(assign=setattr):
    assign(background, "BACKGROUND_VERSION", "small")  # apart from the whole in any cache
    assign(background, "OBJECTS", 12)
    assign(background_exam, "OBJECTS", 8)


def dask_setup(_worker):
    """For `dask worker --preload`."""
    shrink()


if __name__ == "__main__":
    shrink()
    runpy.run_module("pcl_ga", run_name="__main__")
