// Vector code is plain C++ compiled twice, and the processor picks a copy at load time.
// Never include this beside PCL or Eigen.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
#define ALWAYS_INLINE inline __attribute__((always_inline))

namespace pcl_ga {

constexpr int kLanes = 8;
using FloatLanes = float __attribute__((vector_size(4 * kLanes)));
using IntLanes = int32_t __attribute__((vector_size(4 * kLanes)));

template <typename Lanes, typename Value>
ALWAYS_INLINE Lanes load(const Value* values) {
  Lanes lanes;
  std::memcpy(&lanes, values, sizeof lanes);
  return lanes;
}

inline const char* vector_path() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2") ? "AVX2" : "SSE2";
#elif defined(__aarch64__)
  return "NEON";
#else
  return "scalar";
#endif
}

}  // namespace pcl_ga
