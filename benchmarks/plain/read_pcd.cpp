// read_pcd LISTING THREADS: loads each listed file with PCL's own reader.
// Prints the seconds that took, and the number of points.
#include <pcl/io/pcd_io.h>
#include <pcl/point_types.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) return std::cerr << "usage: read_pcd LISTING THREADS\n", 2;
  std::vector<std::string> files;
  std::ifstream listing(argv[1]);
  for (std::string line; std::getline(listing, line);) files.push_back(line);

  size_t points = 0;
  const auto start = std::chrono::steady_clock::now();
#pragma omp parallel for schedule(dynamic) num_threads(std::stoi(argv[2])) reduction(+ : points)
  for (size_t file = 0; file < files.size(); ++file) {
    pcl::PointCloud<pcl::PointXYZRGB> cloud;
    pcl::io::loadPCDFile(files[file], cloud);
    points += cloud.size();
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cout << seconds.count() << ' ' << points << '\n';
}
