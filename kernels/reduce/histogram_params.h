#pragma once

#include "kernels/common/shared.h"

namespace ingot {

enum : uint32_t { kMaxLocalBins = 4096, kMaxHistogramAxes = 63 };

struct HistogramParams {
  uint64_t samples;
  int64_t bins;
  uint32_t chunk;   // samples that a threadgroup counts
  uint32_t copies;  // of a weighted histogram; a power of two
};

template <typename T>
struct Interval {
  T low;
  T high;
};

struct HistogramAxes {
  uint32_t count;
  uint32_t bins[kMaxHistogramAxes];
};

}  // namespace ingot
