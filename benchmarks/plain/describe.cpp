// The plain C++ peer: v4a and PCL's 13 descriptors as a PCL user would write them, with PCL's
// reader and default searches, one cloud per thread. It shares no code with pcl_ga.
//
//   describe NAME THINNING THREADS FILE_LIST OUT.bin
//
// THINNING is the search surface's leaf in metres, or 0. OUT.bin gets one float32 signature per
// file: means, then deviations. The seconds for reading and describing go to stdout.
#include <omp.h>
#include <pcl/features/3dsc.h>
#include <pcl/features/cvfh.h>
#include <pcl/features/esf.h>
#include <pcl/features/fpfh.h>
#include <pcl/features/intensity_gradient.h>
#include <pcl/features/normal_3d_omp.h>
#include <pcl/features/pfh.h>
#include <pcl/features/pfhrgb.h>
#include <pcl/features/ppf.h>
#include <pcl/features/principal_curvatures.h>
#include <pcl/features/rift.h>
#include <pcl/features/shot.h>
#include <pcl/features/usc.h>
#include <pcl/features/vfh.h>
#include <pcl/filters/filter.h>
#include <pcl/filters/voxel_grid.h>
#include <pcl/io/pcd_io.h>
#include <pcl/kdtree/kdtree_flann.h>

#include <fstream>
#include <iostream>

using Point = pcl::PointXYZRGBA;
using Normal = pcl::Normal;
using Cloud = pcl::PointCloud<Point>;
using Normals = pcl::PointCloud<Normal>;
using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double kKeypointLeaf = 0.02, kNormalRadius = 0.01, kRadius = 0.05;

Cloud::Ptr voxel_grid(const Cloud::Ptr& cloud, float leaf) {
  pcl::VoxelGrid<Point> grid;
  grid.setLeafSize(leaf, leaf, leaf);
  grid.setInputCloud(cloud);
  Cloud::Ptr centroids(new Cloud);
  grid.filter(*centroids);
  return centroids;
}

Normals::Ptr normals_at(const Cloud::Ptr& places, const Cloud::Ptr& cloud) {
  pcl::NormalEstimationOMP<Point, Normal> estimator(1);
  estimator.setInputCloud(places);
  estimator.setSearchSurface(cloud);
  estimator.setRadiusSearch(kNormalRadius);
  Normals::Ptr normals(new Normals);
  estimator.compute(*normals);
  return normals;
}

void drop_missing_normals(Cloud::Ptr& points, Normals::Ptr& normals) {
  Cloud::Ptr kept_points(new Cloud);
  Normals::Ptr kept_normals(new Normals);
  for (size_t i = 0; i < points->size(); ++i)
    if (std::isfinite((*normals)[i].normal_x))
      kept_points->push_back((*points)[i]), kept_normals->push_back((*normals)[i]);
  points = kept_points, normals = kept_normals;
}

pcl::IndicesPtr nearest_rows(const Cloud& keypoints, const Cloud::Ptr& surface) {
  pcl::KdTreeFLANN<Point> tree;
  tree.setInputCloud(surface);
  pcl::IndicesPtr rows(new pcl::Indices);
  pcl::Indices nearest(1);
  std::vector<float> squared(1);
  for (const Point& keypoint : keypoints) {
    tree.nearestKSearch(keypoint, 1, nearest, squared);
    rows->push_back(nearest[0]);
  }
  return rows;
}

int joint_color_bin(const Point& p, int divisions) {
  const int high = std::max({p.r, p.g, p.b}), spread = high - std::min({p.r, p.g, p.b});
  if (spread == 0) return 0;
  const int sixths = high == p.r   ? (p.g - p.b + 6 * spread) % (6 * spread)
                     : high == p.g ? p.b - p.r + 2 * spread
                                   : p.r - p.g + 4 * spread;
  const int hue = sixths * divisions / (6 * spread);
  return hue * divisions + std::min(spread * divisions / high, divisions - 1);
}

Rows v4a(const Cloud::Ptr& surface, const Normals& normals, const Cloud& keypoints,
         const Normals& keypoint_normals) {
  constexpr int kBins = 59, kDivisions = 6, kColors = kDivisions * kDivisions;
  constexpr double kInner = 0.013, kOuter = 0.036;
  pcl::KdTreeFLANN<Point> tree;
  tree.setInputCloud(surface);
  pcl::Indices neighbours;
  std::vector<float> squared;
  Rows rows = Rows::Zero(keypoints.size(), 2 * (kBins + kColors));
  for (size_t k = 0; k < keypoints.size(); ++k) {
    const int count = tree.radiusSearch(keypoints[k], kOuter, neighbours, squared);
    for (int i = 0; i < count; ++i) {
      const int ring = squared[i] >= float(kInner * kInner);
      const float cosine = keypoint_normals[k].getNormalVector3fMap().dot(
          normals[neighbours[i]].getNormalVector3fMap());
      if (std::isfinite(cosine)) {
        const double degrees = std::acos(std::clamp(cosine, -1.f, 1.f)) * 180 / M_PI;
        rows(k, ring * kBins + int(degrees * kBins / 360)) += 1;
      }
      const int color = joint_color_bin((*surface)[neighbours[i]], kDivisions);
      rows(k, 2 * kBins + ring * kColors + color) += 1;
    }
    int start = 0;
    for (const int length : {kBins, kBins, kColors, kColors}) {
      auto histogram = rows.row(k).segment(start, length);
      histogram /= std::max(histogram.sum(), 1.f);
      start += length;
    }
  }
  return rows;
}

template <typename In, typename Out>
pcl::PointCloud<Out> output_of(const pcl::Feature<In, Out>&) {
  return {};
}

template <typename Estimator>
Rows finite_rows(Estimator& estimator, int length) {
  auto output = output_of(estimator);
  estimator.compute(output);
  Rows rows(output.size(), length);
  int count = 0;
  for (const auto& feature : output) {
    const Eigen::Map<const Eigen::RowVectorXf> row(reinterpret_cast<const float*>(&feature), length);
    if (row.allFinite()) rows.row(count++) = row;
  }
  return rows.topRows(count);
}

Rows rift(const Cloud::Ptr& surface, const Normals::Ptr& normals, const Cloud& keypoints) {
  pcl::PointCloud<pcl::PointXYZI>::Ptr grey(new pcl::PointCloud<pcl::PointXYZI>);
  for (const Point& p : *surface)
    grey->emplace_back(p.x, p.y, p.z, 0.299f * p.r + 0.587f * p.g + 0.114f * p.b);
  pcl::IntensityGradientEstimation<pcl::PointXYZI, Normal, pcl::IntensityGradient> slopes;
  slopes.setNumberOfThreads(1);
  slopes.setInputCloud(grey);
  slopes.setInputNormals(normals);
  slopes.setRadiusSearch(kRadius / 5);
  const auto gradients = pcl::make_shared<pcl::PointCloud<pcl::IntensityGradient>>();
  slopes.compute(*gradients);
  for (auto& gradient : *gradients)
    if (!std::isfinite(gradient.gradient_x)) gradient = {0, 0, 0};

  pcl::RIFTEstimation<pcl::PointXYZI, pcl::IntensityGradient, pcl::Histogram<32>> estimator;
  estimator.setInputCloud(grey);
  estimator.setIndices(nearest_rows(keypoints, surface));
  estimator.setInputGradient(gradients);
  estimator.setRadiusSearch(kRadius);
  estimator.setNrDistanceBins(4);
  estimator.setNrGradientBins(8);
  return finite_rows(estimator, 32);
}

Rows describe(const std::string& name, const Cloud::Ptr& cloud, float thinning) {
  Cloud::Ptr surface = thinning > 0 ? voxel_grid(cloud, thinning) : cloud, keypoints;
  Normals::Ptr normals, keypoint_normals;
  const bool is_global = name == "esf" || name == "vfh" || name == "cvfh";
  const bool uses_normals = name != "esf" && name != "usc";
  if (!is_global) keypoints = voxel_grid(cloud, kKeypointLeaf);
  if (!is_global && uses_normals) {
    keypoint_normals = normals_at(keypoints, cloud);
    drop_missing_normals(keypoints, keypoint_normals);
  }
  if (uses_normals && name != "ppf") normals = normals_at(surface, cloud);
  if (name == "v4a") return v4a(surface, *normals, *keypoints, *keypoint_normals);
  if (normals) drop_missing_normals(surface, normals);

  const auto local = [&](auto&& estimator, int length) {
    estimator.setInputCloud(keypoints);
    estimator.setSearchSurface(surface);
    estimator.setRadiusSearch(kRadius);
    return finite_rows(estimator, length);
  };
  const auto shape_context = [&](auto&& estimator, int length) {
    estimator.setMinimalRadius(kRadius / 10);
    estimator.setPointDensityRadius(kRadius / 5);
    return local(estimator, length);
  };
  const auto global = [&](auto&& estimator, int length) {
    estimator.setInputCloud(surface);
    return finite_rows(estimator, length);
  };
  const auto with_normals = [&](auto estimator) {
    estimator.setInputNormals(normals);
    return estimator;
  };

  if (name == "pfhrgb") return local(with_normals(pcl::PFHRGBEstimation<Point, Normal>()), 250);
  if (name == "pfh") return local(with_normals(pcl::PFHEstimation<Point, Normal>()), 125);
  if (name == "fpfh") return local(with_normals(pcl::FPFHEstimation<Point, Normal>()), 33);
  if (name == "shot") return local(with_normals(pcl::SHOTEstimation<Point, Normal>()), 352);
  if (name == "shotcolor") {
    for (const auto& points : {surface, keypoints})
      for (Point& p : *points)  // pure white reads past PCL's Lab table
        if (p.r == 255 && p.g == 255 && p.b == 255) p.b = 254;
    return local(with_normals(pcl::SHOTColorEstimation<Point, Normal>()), 1344);
  }
  if (name == "usc") {
    pcl::UniqueShapeContext<Point> estimator;
    estimator.setLocalRadius(kRadius);
    return shape_context(estimator, 1960);
  }
  if (name == "3dsc")
    return shape_context(with_normals(pcl::ShapeContext3DEstimation<Point, Normal>()), 1980);
  if (name == "rift") return rift(surface, normals, *keypoints);
  if (name == "pce") {
    auto estimator = with_normals(pcl::PrincipalCurvaturesEstimation<Point, Normal>());
    estimator.setIndices(nearest_rows(*keypoints, surface));
    estimator.setRadiusSearch(kRadius);
    return global(estimator, 5);
  }
  if (name == "ppf") {
    surface = keypoints, normals = keypoint_normals;
    return global(with_normals(pcl::PPFEstimation<Point, Normal, pcl::PPFSignature>()), 5);
  }
  if (name == "esf") return global(pcl::ESFEstimation<Point>(), 640);
  if (name == "vfh") return global(with_normals(pcl::VFHEstimation<Point, Normal>()), 308);
  if (name == "cvfh") return global(with_normals(pcl::CVFHEstimation<Point, Normal>()), 308);
  throw std::invalid_argument("unknown descriptor " + name);
}

Eigen::RowVectorXf pool(const Rows& rows) {
  const double count = rows.rows();
  Eigen::RowVectorXd means = Eigen::RowVectorXd::Zero(rows.cols()), squares = means;
  for (int k = 0; k < count; ++k) means += rows.row(k).cast<double>() / count;
  for (int k = 0; k < count; ++k) squares += (rows.row(k).cast<double>() - means).cwiseAbs2();
  Eigen::RowVectorXd signature(2 * rows.cols());
  signature << means, (squares / std::max(count - 1, 1.)).cwiseSqrt();
  return signature.cast<float>();
}

int main(int argc, char** argv) {
  if (argc != 6) {
    std::cerr << "usage: describe NAME THINNING THREADS FILE_LIST OUT.bin\n";
    return 2;
  }
  pcl::console::setVerbosityLevel(pcl::console::L_ALWAYS);
  const float thinning = std::stof(argv[2]);
  const int threads = std::stoi(argv[3]);
  std::vector<std::string> files;
  std::ifstream list(argv[4]);
  for (std::string line; std::getline(list, line);) files.push_back(line);

  std::vector<Eigen::RowVectorXf> signatures(files.size());
  const double start = omp_get_wtime();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (size_t i = 0; i < files.size(); ++i) {
    Cloud::Ptr cloud(new Cloud);
    if (pcl::io::loadPCDFile(files[i], *cloud) < 0)
      throw std::runtime_error("cannot read " + files[i]);
    pcl::Indices finite;
    pcl::removeNaNFromPointCloud(*cloud, *cloud, finite);
    signatures[i] = pool(describe(argv[1], cloud, thinning));
  }
  std::cout << omp_get_wtime() - start << "\n";

  std::ofstream out(argv[5], std::ios::binary);
  for (const auto& signature : signatures)
    out.write(reinterpret_cast<const char*>(signature.data()), signature.size() * sizeof(float));
  return out.flush() ? 0 : 1;
}
