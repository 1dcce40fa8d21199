#pragma once

#include <cstdint>

namespace pcl_ga {

enum class Distance { kChiSquared, kManhattan, kEuclidean };

constexpr int kRowMultiple = 16;  // rows are padded with zeros to a multiple of this

// For each query and each object, writes the distance to the object's nearest gallery row and
// that row's number; infinity and -1 for an object with no rows. Ties go to the first row.
void nearest_per_object(Distance kind, const float* queries, int query_count, const float* gallery,
                        const int* labels, int gallery_count, int length, int object_count,
                        float* distances, int* rows);

}  // namespace pcl_ga
