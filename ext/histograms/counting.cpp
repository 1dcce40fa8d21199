#include "histograms/counting.h"

#include <climits>
#include <numeric>

#include "common/vector.h"

namespace pcl_ga {
namespace {

// A tally holds a count in its upper bits and, for soft bins, the sum of the shares that belong to
// the next bin in its lower ones: one addition serves both, and no result depends on point order.
using Tally = uint64_t;
constexpr int kShareBits = 8, kCountShift = 36;
constexpr Tally kOnePair = Tally(1) << kCountShift;

// Neighbours mostly fall in one bin. Copies of the tallies keep the additions from queueing.
constexpr int kCopies = 4;

template <typename Add>
ALWAYS_INLINE void over_copies(Tally* tallies, int stride, int count, Add add) {
  int i = 0;
  for (; i + kCopies <= count; i += kCopies)
    for (int copy = 0; copy < kCopies; ++copy) add(tallies + copy * stride, i + copy);
  for (; i < count; ++i) add(tallies, i);
}

int cells_of(const Histogram& histogram) {
  return measures().at(histogram.measure).joint ? histogram.bins * histogram.bins : histogram.bins;
}

// Sums the copies and clears them. Gives each cell's count, and how much of it is the next bin's.
VECTORISED void take_tallies(Tally* __restrict tallies, int length, int* __restrict counts,
                             float* __restrict moved) {
  constexpr int kLowBits = 24;  // AVX2 converts no 64-bit integers, so shares go in two halves
  for (int cell = 0; cell < length; ++cell) {
    Tally sum = 0;
    for (int copy = 0; copy < kCopies; ++copy) sum += tallies[copy * length + cell];
    const int high = sum % kOnePair >> kLowBits, low = sum % (1 << kLowBits);
    counts[cell] = sum >> kCountShift;
    moved[cell] = (float(high) * (1 << kLowBits) + low) / (1 << kShareBits);
  }
  std::fill_n(tallies, kCopies * length, 0);
}

VECTORISED void add_moments(const float* row, int length, double* sums, double* squares) {
  for (int i = 0; i < length; ++i) sums[i] += row[i], squares[i] += double(row[i]) * row[i];
}

class Counter {
 public:
  Counter(const Pairs& pairs, const Histogram& histogram, float* out)
      : pairs_(pairs),
        histogram_(histogram),
        rings_(histogram.shells.size() - 1),
        cells_(cells_of(histogram)),
        stride_(cells_ + 1),  // the last cell takes missing values
        remembered_(pairs.remembered(histogram.measure)),
        tallies_(kCopies * rings_ * stride_),
        counts_(rings_ * stride_),
        moved_(rings_ * stride_ + 1),
        row_(rings_ * cells_),
        out_(out) {
    if (measures()[histogram.measure].exact)
      bins_of_points_ = pairs.bins_of_points(histogram.measure, histogram.bins);
    if (histogram.output == Output::kMeanAndDeviation)
      sums_ = squares_ = {row_.begin(), row_.end()};
  }

  void add_keypoint(int keypoint, Pairs::Reader& reader, std::vector<Code>& scratch) {
    const auto start = [&](int ring) { return pairs_.start(keypoint, histogram_.shells[ring]); };
    const int first = start(0), last = start(rings_);
    const Code* codes = remembered_ ? remembered_ + first : nullptr;
    if (!codes && bins_of_points_.empty()) {
      scratch.resize(std::max<size_t>(scratch.size(), last - first + kCodeLanes));
      reader.encode(histogram_.measure, first, last, scratch.data());
      codes = scratch.data();
    }
    for (int ring = 0; ring < rings_; ++ring) {
      const int begin = start(ring), count = start(ring + 1) - begin;
      if (!bins_of_points_.empty())
        add_points(tallies_of(ring), pairs_.neighbours() + begin, count);
      else
        add_codes(tallies_of(ring), codes + (begin - first), count);
    }

    if (histogram_.output == Output::kAllPairs) return;
    take_row();
    if (histogram_.output == Output::kRows)
      out_ = std::copy(row_.begin(), row_.end(), out_);
    else
      add_moments(row_.data(), row_.size(), sums_.data(), squares_.data());
  }

  void finish() {
    if (histogram_.output == Output::kAllPairs) {
      take_row();
      std::copy(row_.begin(), row_.end(), out_);
    }
    const int keypoints = pairs_.keypoint_count(), length = sums_.size();
    for (int i = 0; i < length; ++i) {
      const double mean = sums_[i] / std::max(keypoints, 1);
      const double scatter = std::max(squares_[i] - mean * sums_[i], 0.);
      out_[i] = mean;
      out_[length + i] = keypoints > 1 ? std::sqrt(scatter / (keypoints - 1)) : 0;
    }
  }

 private:
  Tally* tallies_of(int ring) { return &tallies_[ring * stride_]; }

  void add_points(Tally* tallies, const int* neighbours, int count) {
    const uint16_t* bins = bins_of_points_.data();
    over_copies(tallies, rings_ * stride_, count,
                [=](Tally* copy, int i) { copy[bins[neighbours[i]]] += kOnePair; });
  }

  void add_codes(Tally* tallies, const Code* codes, int count) {
    // Soft bins are centred on evenly spaced values, the first on 0 and the last on 1.
    const uint32_t spans = histogram_.soft ? cells_ - 1 : cells_;
    if (histogram_.soft)
      over_copies(tallies, rings_ * stride_, count, [=](Tally* copy, int i) {
        const uint32_t place = (codes[i] + 1) * spans;
        copy[place >> 16] += kOnePair | uint8_t(place >> (16 - kShareBits));
      });
    else
      over_copies(tallies, rings_ * stride_, count,
                  [=](Tally* copy, int i) { copy[(codes[i] + 1) * spans >> 16] += kOnePair; });
  }

  // Turns the tallies into normalised histograms in row_. An empty one stays zero.
  void take_row() {
    take_tallies(tallies_.data(), counts_.size(), counts_.data(), &moved_[1]);
    for (int ring = 0; ring < rings_; ++ring) {
      const int missing = ring * stride_ + cells_ - histogram_.soft;
      counts_[missing] = moved_[missing + 1] = 0;
    }
    const int span = histogram_.rings_together ? counts_.size() : stride_;
    for (int ring = 0; ring < rings_; ++ring) {
      const int* counts = &counts_[ring * stride_];
      const float* moved = &moved_[ring * stride_];
      const int* first = histogram_.rings_together ? counts_.data() : counts;
      const float total = std::accumulate(first, first + span, 0), scale = total ? 1 / total : 0;
      for (int cell = 0; cell < cells_; ++cell)
        row_[ring * cells_ + cell] =
            std::max((counts[cell] + moved[cell] - moved[cell + 1]) * scale, 0.f);
    }
  }

  const Pairs& pairs_;
  const Histogram& histogram_;
  const int rings_, cells_, stride_;
  const Code* remembered_;
  std::vector<uint16_t> bins_of_points_;
  std::vector<Tally> tallies_;
  std::vector<int> counts_;
  std::vector<float> moved_;  // into each cell from the one before
  std::vector<float> row_;
  std::vector<double> sums_, squares_;
  float* out_;
};

}  // namespace

int64_t output_length(const Histogram& histogram, int keypoint_count) {
  const int64_t rows = histogram.output == Output::kRows       ? keypoint_count
                       : histogram.output == Output::kAllPairs ? 1
                                                               : 2;
  return rows * (histogram.shells.size() - 1) * cells_of(histogram);
}

void count(const Pairs& pairs, const std::vector<Histogram>& histograms, float* out) {
  std::vector<Counter> counters;
  counters.reserve(histograms.size());
  int first_shell = INT_MAX, last_shell = 0;
  for (const Histogram& histogram : histograms) {
    counters.emplace_back(pairs, histogram, out);
    out += output_length(histogram, pairs.keypoint_count());
    first_shell = std::min(first_shell, histogram.shells.front());
    last_shell = std::max(last_shell, histogram.shells.back());
  }

  // Keypoint by keypoint, so that its pairs stay in the processor's cache for every histogram.
  Pairs::Reader reader(pairs);
  std::vector<Code> scratch;
  for (int keypoint = 0; keypoint < pairs.keypoint_count(); ++keypoint) {
    reader.select(keypoint, pairs.start(keypoint, first_shell), pairs.start(keypoint, last_shell));
    for (Counter& counter : counters) counter.add_keypoint(keypoint, reader, scratch);
  }
  for (Counter& counter : counters) counter.finish();
}

}  // namespace pcl_ga
