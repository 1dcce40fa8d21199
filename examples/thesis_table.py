"""Rebuild the results table of the thesis (Węgrzyn, 2013), published beside measured.

Usage: python thesis_table.py [DATASET]. Without a folder, the objects are simulated.
The published errors are for the thesis's own 48 Washington objects, so only their order compares.
"""

import sys

import pcl_ga

# Object and category error, %.
PUBLISHED = {
    "v1a": (64.84, 21.68),
    "v1b": (64.42, 22.32),
    "v2a": (42.31, 25.47),
    "v2b": (41.89, 25.05),
    "v3a": (34.52, 17.26),
    "v3b": (33.68, 17.68),
    "v4a": (29.05, 15.37),
    "v4b": (32.21, 12.63),
    "v5a": (32.42, 18.74),
    "v5b": (32.00, 18.74),
    "v6a": (30.10, 17.05),
    "v6b": (29.89, 13.68),
    "v7": (27.16, 14.74),
    "pfhrgb": (20.25, 5.27),
    "shotcolor": (26.58, 9.28),
    "pfh": (44.51, 11.76),
    "fpfh": (52.74, 13.92),
    "shot": (53.16, 11.81),
    "usc": (54.22, 17.97),
    "3dsc": (59.49, 21.94),
    "esf": (62.66, 18.35),
    "rift": (75.95, 33.68),
    "cvfh": (80.59, 48.95),
    "ppf": (82.91, 47.68),
    "pce": (83.55, 52.74),
    "vfh": (94.73, 78.27),
}

data = pcl_ga.load_dataset(sys.argv[1]) if sys.argv[1:] else pcl_ga.simulate_dataset(4, frames=2)
results = pcl_ga.compare(data, PUBLISHED)

print(f"{data}\nObject / category error, %; {results[0].split}\n")
print(f"{'':10}{'published':>15}{'measured':>15}")
for result in results:
    errors = (*PUBLISHED[result.descriptor], result.object_error, result.category_error)
    print("{:10}{:8.1f} /{:5.1f}{:8.1f} /{:5.1f}".format(result.descriptor, *errors))
