"""A part of the simulated background, for tests that assert nothing about its quality.

The whole of it takes ten seconds or more for each descriptor, and again in each open search.
As a program, this file is the command line with that background.
"""

import runpy

from pcl_ga.recognition import background

OBJECTS = 16


def dask_setup(_worker):
    """For `dask worker --preload`."""
    background.OBJECTS = OBJECTS


if __name__ == "__main__":
    background.OBJECTS = OBJECTS
    runpy.run_module("pcl_ga", run_name="__main__")
