#include <pcl/features/3dsc.h>
#include <pcl/features/cvfh.h>
#include <pcl/features/fpfh.h>
#include <pcl/features/intensity_gradient.h>
#include <pcl/features/pfh.h>
#include <pcl/features/pfhrgb.h>
#include <pcl/features/ppf.h>
#include <pcl/features/principal_curvatures.h>
#include <pcl/features/rift.h>
#include <pcl/features/shot.h>
#include <pcl/features/shot_lrf.h>
#include <pcl/features/usc.h>
#include <pcl/features/vfh.h>
#include <pcl/kdtree/kdtree_flann.h>

#include <cmath>
#include <limits>

#include "baselines/baselines.h"
#include "baselines/surface_search.h"
#include "common/pcl_arrays.h"

namespace pcl_ga {
namespace {

using Point = pcl::PointXYZRGBA;  // every build of PCL precompiles its descriptors for this one
using Normal = pcl::Normal;
using Rows = std::vector<float>;

// The shares of the radius that PCL's own tests use; its defaults suit buildings.
constexpr double kInnerShare = 0.1, kDensityShare = 0.2;
constexpr double kCvfhRadius = 0.015;  // these two are CVFH's defaults
constexpr int kCvfhMinCluster = 50;

// One cloud as PCL takes it, and the steps that descriptors share.
struct Job {
  Job(const Points& surface_rows, const Points& keypoint_rows, double radius, double max_pairs)
      : surface(to_pcl<Point>(surface_rows.xyz, surface_rows.count, surface_rows.colors)),
        keypoints(to_pcl<Point>(keypoint_rows.xyz, keypoint_rows.count, keypoint_rows.colors)),
        grids(surface_rows),
        radius(radius),
        pairs_left(max_pairs) {
    for (int row = 0; surface_rows.normals && row < surface_rows.count; ++row) {
      const float* normal = surface_rows.normals + 4 * row;
      normals->emplace_back(normal[0], normal[1], normal[2], normal[3]);
    }
  }

  void plan(double pairs) {
    if ((pairs_left -= pairs) < 0) throw std::overflow_error("too many pairs");
  }

  // Each keypoint visits its neighbours, or (power 2) each pair of them.
  void plan_keypoint_visits(int power = 1) {
    for (const Point& keypoint : *keypoints)
      plan(std::pow(grids.count(keypoint.data, radius), power));
  }

  // Each surface point visits its neighbours. A sample is enough to tell how many.
  void plan_surface_visits(double reach) {
    const size_t stride = 1 + surface->size() / 64;
    for (size_t row = 0; row < surface->size(); row += stride)
      plan(double(stride) * grids.count((*surface)[row].data, reach));
  }

  template <typename Searched = Point>
  auto search() {
    return pcl::make_shared<SurfaceSearch<Searched>>(grids);
  }

  template <typename Estimator>
  void aim_at_keypoints(Estimator& estimator) {
    estimator.setInputCloud(keypoints);
    estimator.setSearchSurface(surface);
    estimator.setSearchMethod(search());
    estimator.setRadiusSearch(radius);
  }

  // For the classes that look a keypoint up in the surface by its row.
  pcl::IndicesPtr rows_nearest_keypoints() const {
    pcl::KdTreeFLANN<Point> tree(/*sorted=*/false);
    tree.setInputCloud(surface);
    const auto rows = pcl::make_shared<pcl::Indices>();
    pcl::Indices nearest(1);
    std::vector<float> squared(1);
    for (const Point& keypoint : *keypoints) {
      tree.nearestKSearch(keypoint, 1, nearest, squared);
      rows->push_back(nearest[0]);
    }
    return rows;
  }

  // What SHOT and USC would compute themselves, with a slower search.
  pcl::PointCloud<pcl::ReferenceFrame>::Ptr frames() {
    pcl::SHOTLocalReferenceFrameEstimation<Point> estimator;
    aim_at_keypoints(estimator);
    const auto result = pcl::make_shared<pcl::PointCloud<pcl::ReferenceFrame>>();
    estimator.compute(*result);
    return result;
  }

  const pcl::PointCloud<Point>::Ptr surface, keypoints;
  const pcl::PointCloud<Normal>::Ptr normals = pcl::make_shared<pcl::PointCloud<Normal>>();
  SurfaceGrids grids;
  const double radius;
  double pairs_left;
};

template <typename In, typename Out>
pcl::PointCloud<Out> output_of(const pcl::Feature<In, Out>&) {
  return {};
}

// Every output type of PCL starts with its values; some add a frame after them.
template <int length, typename Estimator>
Rows rows_of(Estimator& estimator) {
  auto output = output_of(estimator);
  static_assert(sizeof output[0] >= length * sizeof(float));
  estimator.compute(output);
  if (output.empty()) throw std::runtime_error("PCL refused the descriptor's settings");
  Rows rows(output.size() * length);
  for (size_t row = 0; row < output.size(); ++row)
    std::memcpy(&rows[row * length], &output[row], length * sizeof(float));
  return rows;
}

template <int length, typename Estimator>
Rows from_normals(Job& job, Estimator estimator) {
  job.aim_at_keypoints(estimator);
  estimator.setInputNormals(job.normals);
  return rows_of<length>(estimator);
}

template <int length, typename Estimator>
Rows pair_histograms(Job& job) {
  job.plan_keypoint_visits(/*power=*/2);
  return from_normals<length>(job, Estimator());
}

Rows fpfh(Job& job) {
  job.plan_keypoint_visits();
  job.plan_surface_visits(job.radius);
  return from_normals<33>(job, pcl::FPFHEstimation<Point, Normal>());
}

template <int length, typename Estimator>
Rows shot(Job& job) {
  job.plan_keypoint_visits();
  Estimator estimator;
  estimator.setInputReferenceFrames(job.frames());
  return from_normals<length>(job, estimator);
}

Rows shot_color(Job& job) {
  for (const auto& cloud : {job.surface, job.keypoints})
    for (Point& point : *cloud)  // pure white reads past the end of PCL's Lab table
      if (point.r == 255 && point.g == 255 && point.b == 255) point.b = 254;
  return shot<1344, pcl::SHOTColorEstimation<Point, Normal>>(job);
}

// PCL's last bin edges can round to just short of 180° and of the radius, and a neighbour beyond
// them is written outside the row.
template <typename Estimator>
struct WithOpenLastBins : Estimator {
  bool initCompute() override {
    if (!Estimator::initCompute()) return false;
    for (auto* edges : {&this->radii_interval_, &this->theta_divisions_, &this->phi_divisions_})
      edges->back() = std::numeric_limits<float>::infinity();
    return true;
  }
};

template <int length, typename Estimator>
Rows shape_context(Job& job, Estimator& estimator) {
  const double density_radius = kDensityShare * job.radius;
  job.plan_surface_visits(density_radius);
  job.aim_at_keypoints(estimator);
  estimator.setSearchMethod(
      pcl::make_shared<DensitySearch<Point>>(job.grids, job.surface->size(), density_radius));
  estimator.setMinimalRadius(kInnerShare * job.radius);
  estimator.setPointDensityRadius(density_radius);
  return rows_of<length>(estimator);
}

Rows usc(Job& job) {
  job.plan_keypoint_visits();
  WithOpenLastBins<pcl::UniqueShapeContext<Point>> estimator;
  estimator.setLocalRadius(job.radius);
  estimator.setInputReferenceFrames(job.frames());
  return shape_context<1960>(job, estimator);
}

Rows shape_context_3d(Job& job) {
  job.plan_keypoint_visits();
  for (Normal& normal : *job.normals)  // PCL divides by any component but zero, then asserts
    for (float& component : normal.normal)
      if (std::abs(component) < 1e-12f) component = 0;
  WithOpenLastBins<pcl::ShapeContext3DEstimation<Point, Normal>> estimator;  // its seed is fixed
  estimator.setInputNormals(job.normals);
  return shape_context<1980>(job, estimator);
}

Rows rift(Job& job) {
  using Grey = pcl::PointXYZI;
  const double gradient_radius = kDensityShare * job.radius;
  job.plan_keypoint_visits();
  job.plan_surface_visits(gradient_radius);
  const auto grey = pcl::make_shared<pcl::PointCloud<Grey>>();
  for (const Point& p : *job.surface)
    grey->emplace_back(p.x, p.y, p.z, 0.299f * p.r + 0.587f * p.g + 0.114f * p.b);

  pcl::IntensityGradientEstimation<Grey, Normal, pcl::IntensityGradient> slopes;
  slopes.setNumberOfThreads(1);
  slopes.setInputCloud(grey);
  slopes.setInputNormals(job.normals);
  slopes.setSearchMethod(job.search<Grey>());
  slopes.setRadiusSearch(gradient_radius);
  const auto gradients = pcl::make_shared<pcl::PointCloud<pcl::IntensityGradient>>();
  slopes.compute(*gradients);
  for (auto& slope : *gradients)  // one NaN would spoil the row of every keypoint near it
    if (!std::isfinite(slope.gradient_x + slope.gradient_y + slope.gradient_z)) slope = {0, 0, 0};

  pcl::RIFTEstimation<Grey, pcl::IntensityGradient, pcl::Histogram<32>> estimator;
  estimator.setInputCloud(grey);
  estimator.setIndices(job.rows_nearest_keypoints());
  estimator.setInputGradient(gradients);
  estimator.setSearchMethod(job.search<Grey>());
  estimator.setRadiusSearch(job.radius);
  estimator.setNrDistanceBins(4);
  estimator.setNrGradientBins(8);
  Rows rows = rows_of<32>(estimator);
  for (float& value : rows) value = std::max(value, 0.f);  // rounding leaves some just below zero
  return rows;
}

template <int length, typename Estimator>
Rows whole_surface(Job& job, Estimator estimator) {
  estimator.setInputCloud(job.surface);
  estimator.setInputNormals(job.normals);
  estimator.setSearchMethod(job.search());
  return rows_of<length>(estimator);
}

Rows principal_curvatures(Job& job) {
  job.plan_keypoint_visits();
  pcl::PrincipalCurvaturesEstimation<Point, Normal> estimator;
  estimator.setIndices(job.rows_nearest_keypoints());
  estimator.setRadiusSearch(job.radius);
  return whole_surface<5>(job, estimator);
}

Rows cvfh(Job& job) {
  job.plan(std::pow(job.surface->size(), 2) / kCvfhMinCluster);  // each cluster visits every point
  job.plan_surface_visits(kCvfhRadius);
  return whole_surface<308>(job, pcl::CVFHEstimation<Point, Normal>());
}

Rows vfh(Job& job) { return whole_surface<308>(job, pcl::VFHEstimation<Point, Normal>()); }

Rows ppf(Job& job) {
  return whole_surface<5>(job, pcl::PPFEstimation<Point, Normal, pcl::PPFSignature>());
}

const std::map<std::string, Rows (*)(Job&)> kDescriptors = {
    {"pfhrgb", pair_histograms<250, pcl::PFHRGBEstimation<Point, Normal>>},
    {"shotcolor", shot_color},
    {"pfh", pair_histograms<125, pcl::PFHEstimation<Point, Normal>>},
    {"fpfh", fpfh},
    {"shot", shot<352, pcl::SHOTEstimation<Point, Normal>>},
    {"usc", usc},
    {"3dsc", shape_context_3d},
    {"rift", rift},
    {"cvfh", cvfh},
    {"ppf", ppf},
    {"pce", principal_curvatures},
    {"vfh", vfh},
};

}  // namespace

Rows describe(const std::string& name, const Points& surface, const Points& keypoints,
              double radius, double max_pairs) {
  if (name == "esf") return describe_esf(surface);
  Job job(surface, keypoints, radius, max_pairs);
  return kDescriptors.at(name)(job);
}

}  // namespace pcl_ga
