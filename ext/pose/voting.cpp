// Point-pair voting. Each key and turn votes once for a reference (Hinterstoisser et al., 2016).
#include <algorithm>

#include "pose/pixels.h"

namespace pcl_ga {
namespace {

constexpr float kPi = 3.14159265f;
constexpr int kAngles = 11;  // odd, so that right angles, the commonest, lie mid-bin
constexpr int kTurns = 32, kMaxDistances = 40;
constexpr int kKeys = kMaxDistances * kAngles * kAngles * kAngles;

// Within 0.01 rad.
ALWAYS_INLINE float arc_cosine(float x) {
  const float size = std::min(std::abs(x), 1.f);
  const float angle = std::sqrt(1 - size) * (1.5707f - 0.1682f * size);
  return x < 0 ? kPi - angle : angle;
}

ALWAYS_INLINE int angle_bin(float cosine) { return int(arc_cosine(cosine) * (kAngles / 3.15f)); }

struct Columns {
  std::vector<float> x, y, z, nx, ny, nz;

  void push(const Surfel& s) {
    x.push_back(s.point.x), y.push_back(s.point.y), z.push_back(s.point.z);
    nx.push_back(s.normal.x), ny.push_back(s.normal.y), nz.push_back(s.normal.z);
  }
};

// Writes key · kTurns + turn for the pairs of `first` with those rows; -1 for a useless pair.
VECTORISED void describe_pairs(const Surfel& first, const Columns& others, int begin, int end,
                               float step, float reach, int* __restrict codes) {
  const Rigid frame = Rigid::facing(first.point, first.normal);
  const float *x = others.x.data(), *y = others.y.data(), *z = others.z.data();
  const float *nx = others.nx.data(), *ny = others.ny.data(), *nz = others.nz.data();
  for (int i = begin; i < end; ++i) {
    const Vec3 line = frame({x[i], y[i], z[i]}), normal = frame.turn({nx[i], ny[i], nz[i]});
    const float length = norm(line) + 1e-9f, across = norm({line.x, line.y, 1e-9f});
    int key = int(std::min(length, reach) / step);
    key = key * kAngles + angle_bin(line.z / length);
    key = key * kAngles + angle_bin(dot(line, normal) / length);
    key = key * kAngles + angle_bin(normal.z);
    const int half_turn = int(arc_cosine(line.x / across) * (kTurns / 6.3f));
    const int turn = line.y < 0 ? kTurns - 1 - half_turn : half_turn;
    const bool useful = (length < reach) & (across > step);
    codes[i - begin] = useful ? key * kTurns + turn : -1;
  }
}

// The codes of one surfel's pairs, each once.
struct DistinctPairs {
  std::vector<int> codes;
  std::vector<uint32_t> turns_seen = std::vector<uint32_t>(kKeys);

  void describe(const Surfel& first, const Columns& others, int begin, int end, float step,
                float reach) {
    codes.resize(end - begin);
    describe_pairs(first, others, begin, end, step, reach, codes.data());
    int kept = 0;
    for (const int code : codes) codes[kept] = code, kept += code >= 0;
    codes.resize(kept), kept = 0;
    for (const int code : codes) {
      const uint32_t bit = 1u << code % kTurns;
      codes[kept] = code, kept += !(turns_seen[code / kTurns] & bit);
      turns_seen[code / kTurns] |= bit;
    }
    codes.resize(kept);
    for (const int code : codes) turns_seen[code / kTurns] = 0;
  }
};

// Eight of the model's surfels, and their votes. Without AVX, vectors would misalign them.
struct alignas(32) Candidates {
  Vec3s point, tone;
  FloatLanes votes;
};

// A true turn falls between two bins, so neighbours count together.
ALWAYS_INLINE uint16_t votes_around(const uint16_t* row, int turn) {
  return row[turn] + row[(turn + 1) % kTurns];
}

// Each candidate's best turn. `tally` has a row for each, and one value to spare.
VECTORISED __attribute__((flatten)) void count_votes(const uint16_t* tally, Vec3 seen, float gain,
                                                     std::vector<Candidates>& candidates) {
  using Half = int16_t __attribute__((vector_size(kTurns)));
  using Quarter = int16_t __attribute__((vector_size(kTurns / 2)));
  auto larger = [](auto a, auto b) { return a > b ? a : b; };
  for (Candidates& some : candidates) {
    Quarter rows[kLanes];
    for (Quarter& row : rows) {
      Half next = load<Half>(tally + kTurns / 2 + 1);
      next[kTurns / 2 - 1] = tally[0];
      const Half most = larger(load<Half>(tally) + load<Half>(tally + 1), load<Half>(tally + kTurns / 2) + next);
      row = larger(__builtin_shufflevector(most, most, 0, 1, 2, 3, 4, 5, 6, 7),
                   __builtin_shufflevector(most, most, 8, 9, 10, 11, 12, 13, 14, 15));
      tally += kTurns;
    }
    for (int count = kLanes / 2; count; count /= 2) {  // each pass halves the lanes of a row
      for (int i = 0; i < count; ++i) {
        rows[i] = larger(__builtin_shufflevector(rows[i], rows[i + count], 0, 8, 1, 9, 2, 10, 3, 11),
                         __builtin_shufflevector(rows[i], rows[i + count], 4, 12, 5, 13, 6, 14, 7, 15));
      }
    }
    some.votes = __builtin_convertvector(rows[0], FloatLanes) * (1 + gain * likeness(some.tone, spread(seen)));
  }
}

// The row with most votes. Those within `reach` of it lose theirs, so the next is another place.
VECTORISED __attribute__((flatten)) int take_best(std::vector<Candidates>& candidates, float reach) {
  FloatLanes most = {};
  IntLanes blocks = {};
  for (int i = 0; i < int(candidates.size()); ++i) {
    const IntLanes wins = candidates[i].votes > most;
    most = wins ? candidates[i].votes : most, blocks = wins ? IntLanes{} + i : blocks;
  }
  int lane = 0;
  for (int other = 1; other < kLanes; ++other) lane = most[other] > most[lane] ? other : lane;
  const Vec3s best = spread(candidates[blocks[lane]].point[lane]);
  for (Candidates& some : candidates) {
    some.votes = where(dot(some.point - best, some.point - best) >= square(reach), some.votes);
  }
  return kLanes * blocks[lane] + lane;
}

}  // namespace

PairTable::PairTable(Surface model, float diameter, int max_pairs_per_key)
    : surfels_(model.surfels, model.surfels + std::min(model.count, kMaxSurfels)),
      step_(std::max(model.spacing, diameter / (kMaxDistances - 1))),
      reach_(diameter),
      starts_((int(reach_ / step_) + 1) * kAngles * kAngles * kAngles + 1) {
  Columns columns;
  for (const Surfel& surfel : surfels_) columns.push(surfel);
  DistinctPairs pairs;
  std::vector<std::vector<int>> codes;
  std::vector<int> sizes(starts_.size());
  for (const Surfel& first : surfels_) {
    pairs.describe(first, columns, 0, surfels_.size(), step_, reach_);
    for (const int code : pairs.codes) ++sizes[code / kTurns];
    codes.push_back(pairs.codes);
  }
  for (size_t key = 1; key < starts_.size(); ++key) {
    starts_[key] = starts_[key - 1] + std::min(sizes[key - 1], max_pairs_per_key);
  }
  // A crowded key says little and costs much, so it keeps an even choice of its pairs.
  entries_.resize(starts_.back());
  std::vector<int> met(sizes.size());
  for (size_t first = 0; first < codes.size(); ++first) {
    for (const int code : codes[first]) {
      const int key = code / kTurns, room = starts_[key + 1] - starts_[key];
      entries_[starts_[key] + int64_t(met[key]++) * room / sizes[key]] =
          first * kTurns + code % kTurns;
    }
  }
}

void PairTable::vote(Surface scene, const Surfel* references, int reference_count, int peaks,
                     float color_gain, double* poses) const {
  Columns columns;  // the scene comes sorted by x
  for (int i = 0; i < scene.count; ++i) columns.push(scene.surfels[i]);
  const int rows = surfels_.size();
  std::vector<Candidates> candidates((rows + kLanes - 1) / kLanes);
  for (int row = 0; row < rows; ++row) {
    auto put = [&](Vec3s& to, Vec3 v) { to.x[row % kLanes] = v.x, to.y[row % kLanes] = v.y, to.z[row % kLanes] = v.z; };
    put(candidates[row / kLanes].point, surfels_[row].point);
    put(candidates[row / kLanes].tone, tone(surfels_[row].color));
  }

  DistinctPairs pairs;
  std::vector<uint16_t> votes;
  for (int item = 0; item < reference_count; ++item) {
    const Surfel& reference = references[item];
    auto row_at = [&](float x) {
      return std::lower_bound(columns.x.begin(), columns.x.end(), x) - columns.x.begin();
    };
    pairs.describe(reference, columns, row_at(reference.point.x - reach_),
                          row_at(reference.point.x + reach_), step_, reach_);
    votes.assign(candidates.size() * kLanes * kTurns + 1, 0);
    uint16_t* tally = votes.data();
    for (const unsigned code : pairs.codes) {
      const uint16_t* entry = entries_.data() + starts_[code / kTurns];
      for (const uint16_t* end = entries_.data() + starts_[code / kTurns + 1]; entry < end; ++entry) {
        ++tally[(*entry & -kTurns) | (code - *entry) % kTurns];
      }
    }

    count_votes(tally, tone(reference.color), color_gain, candidates);
    const Rigid to_scene = Rigid::facing(reference.point, reference.normal).inverse();
    for (int slot = item * peaks; slot < (item + 1) * peaks; ++slot) {
      const int row = take_best(candidates, 2 * step_);
      const uint16_t* turns = tally + row * kTurns;
      int turn = 0;
      for (int other = 1; other < kTurns; ++other) {
        if (votes_around(turns, other) > votes_around(turns, turn)) turn = other;
      }
      const float between = turns[(turn + 1) % kTurns] / (votes_around(turns, turn) + 1e-9f);
      const Rigid roll = Rigid::rotation({0, 0, (turn + between) * 2 * kPi / kTurns});
      (to_scene * roll * Rigid::facing(surfels_[row].point, surfels_[row].normal))
          .write(poses + 16 * slot);
    }
  }
}

}  // namespace pcl_ga
