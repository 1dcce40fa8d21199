// ESF draws triangles with C's rand(), which all threads share and which it reseeds from the
// clock, and it draws for ever if they are all thin. So it is compiled here from PCL's headers,
// where these two functions in PCL's namespace take the place of C's.
#include <random>

namespace {

constexpr int kMaxDraws = 20'000 * 3 * 500;  // 500 tries for each triangle that ESF wants
struct TooThin {};

thread_local std::minstd_rand generator;
thread_local int draws;

}  // namespace

namespace pcl {

static void srand(unsigned) { generator.seed(), draws = 0; }

static int rand() {
  if (++draws > kMaxDraws) throw TooThin();
  return generator();
}

}  // namespace pcl

#define PCL_NO_PRECOMPILE
#include <pcl/features/esf.h>

#include "baselines/baselines.h"
#include "common/pcl_arrays.h"

namespace pcl_ga {
namespace {

// PCL scales the cloud to touch the walls of its voxel grid, and reads past them when rounding
// pushes a point through. These are its own steps, with a margin.
struct Esf : pcl::ESFEstimation<pcl::PointXYZ> {
  std::vector<float> describe(PointCloudIn& cloud) {
    constexpr double kReach = GRIDSIZE_H * 0.99999;
    auto points = cloud.getMatrixXfMap(3, 4, 0);
    const Eigen::Vector3f centroid = points.cast<double>().rowwise().mean().cast<float>();
    points.colwise() -= centroid;
    const float farthest = points.colwise().norm().maxCoeff();
    if (farthest == 0) throw TooThin();
    points *= float(kReach / farthest);

    std::vector<float> histogram;
    voxelize9(cloud);
    computeESF(cloud, histogram);
    return histogram;
  }
};

}  // namespace

std::vector<float> describe_esf(const Points& surface) {
  try {
    return Esf().describe(*to_pcl<pcl::PointXYZ>(surface.xyz, surface.count));
  } catch (TooThin) {
    return {};
  }
}

}  // namespace pcl_ga
