"""A part of the simulated background, and of the blocks that a search screens, for tests that
assert nothing about their quality.

The whole of either takes ten seconds or more for each descriptor or open search.
As a program, this file is the command line with those parts.
"""

import runpy
import sys

from pcl_ga.recognition import background

OBJECTS, FIRST_OFFER, LATER_OFFER = 8, 20, 8


def shrink(assign=setattr, with_search=True):
    assign(background, "OBJECTS", OBJECTS)
    if with_search:  # slow to import
        from pcl_ga.evolution.open import search

        assign(search, "FIRST_OFFER", FIRST_OFFER)
        assign(search, "LATER_OFFER", LATER_OFFER)


def dask_setup(_worker):
    """For `dask worker --preload`."""
    shrink(with_search=False)


if __name__ == "__main__":
    shrink(with_search=bool({"evolve", "demo"} & set(sys.argv)))
    runpy.run_module("pcl_ga", run_name="__main__")
