#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace pcl_ga {

// Calls work(item, scratch) for each item below `count`; each thread has a Scratch of its own.
// These are plain threads, since OpenMP's hang in a program that forks afterwards.
template <typename Scratch, typename Work>
void parallel_for(int count, int threads, Work work) {
  std::atomic<int> next{0};
  auto run = [&] {
    Scratch scratch;
    for (int item; (item = next++) < count;) work(item, scratch);
  };
  std::vector<std::future<void>> helpers;
  for (int i = 1; i < std::min(threads, count); ++i) {
    helpers.push_back(std::async(std::launch::async, run));
  }
  run();
  for (auto& helper : helpers) helper.get();
}

}  // namespace pcl_ga
