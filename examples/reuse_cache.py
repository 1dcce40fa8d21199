"""Features and evaluated chromosomes outlive a run. Run this twice to see.

Usage: python reuse_cache.py [DATASET]. Without a folder, the objects are simulated.
"""

import sys

import pcl_ga

CACHE = "runs/cache"

data = pcl_ga.load_dataset(sys.argv[1]) if sys.argv[1:] else pcl_ga.simulate_dataset(6, frames=4)

# Features are keyed by a cloud's content, so another split finds them all.
for test in (None, "each"):
    result = pcl_ga.evaluate(data, "v4a", test=test, cache=CACHE)
    print(f"{result} in {result.seconds:.2f} s")

# A longer search evaluates only what the shorter one didn't.
for generations in (3, 6):
    run = pcl_ga.evolve(data, "v1", generations=generations, cache=CACHE)
    print(f"{generations} generations: {run.evaluated} chromosomes evaluated, {run.reused} reused")

print(f"{CACHE} holds {pcl_ga.cache(CACHE)['bytes']:,} bytes")
