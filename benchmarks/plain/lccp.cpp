// PCL's LCCP segmentation of one scene, as its example program runs it.
// Usage: lccp SCENE.pcd LABELS.bin. Prints the seconds, without reading.
#include <pcl/io/pcd_io.h>
#include <pcl/segmentation/lccp_segmentation.h>
#include <pcl/segmentation/supervoxel_clustering.h>

#include <chrono>
#include <fstream>
#include <iostream>

using Point = pcl::PointXYZRGBA;

constexpr float kLeaf = 0.005, kSeedSize = 0.015, kConcavityDegrees = 10;

int main(int argc, char** argv) {
  const auto cloud = pcl::make_shared<pcl::PointCloud<Point>>();
  if (argc != 3 || pcl::io::loadPCDFile(argv[1], *cloud) != 0) return 1;
  const auto start = std::chrono::steady_clock::now();

  pcl::SupervoxelClustering<Point> supervoxels(kLeaf, kSeedSize);
  supervoxels.setUseSingleCameraTransform(false);
  supervoxels.setInputCloud(cloud);
  supervoxels.setColorImportance(0);
  supervoxels.setSpatialImportance(1);
  supervoxels.setNormalImportance(4);
  std::map<uint32_t, pcl::Supervoxel<Point>::Ptr> clusters;
  supervoxels.extract(clusters);
  std::multimap<uint32_t, uint32_t> adjacency;
  supervoxels.getSupervoxelAdjacency(adjacency);

  pcl::LCCPSegmentation<Point> lccp;
  lccp.setConcavityToleranceThreshold(kConcavityDegrees);
  lccp.setSanityCheck(true);
  lccp.setSmoothnessCheck(true, kLeaf, kSeedSize, 0.1);
  lccp.setKFactor(1);
  lccp.setMinSegmentSize(3);
  lccp.setInputSupervoxels(clusters, adjacency);
  lccp.segment();
  const auto labelled = supervoxels.getLabeledCloud();
  lccp.relabelCloud(*labelled);

  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cout << seconds.count() << '\n';
  std::ofstream labels(argv[2], std::ios::binary);
  for (const auto& point : *labelled)
    labels.write(reinterpret_cast<const char*>(&point.label), sizeof point.label);
}
