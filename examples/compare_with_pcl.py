"""Compare pcl_ga's default with PFHRGB and SHOTCOLOR.

Usage: python compare_with_pcl.py [DATASET]. Without a folder, the objects are simulated.
"""

import sys

import pcl_ga

data = pcl_ga.load_dataset(sys.argv[1]) if sys.argv[1:] else pcl_ga.simulate_dataset(6, frames=3)
print(data)

for result in pcl_ga.compare(data, ["default", "shotcolor", "pfhrgb"], out="runs/with-pcl"):
    print(f"{result}, {1000 * result.seconds_per_cloud:.1f} ms a cloud")
print("Report: runs/with-pcl/report.html")
