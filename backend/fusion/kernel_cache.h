// The fused kernels of a process. A chain is compiled in the background once it has proved hot, and there is a bound on
// how many are. Safe from any thread.
#pragma once

#include "backend/fusion/chain.h"
#include "backend/launch/launch.h"

namespace ingot::fusion {

struct Sighting {
  const Chain& chain;
  const Grid& grid;
  double seconds_saved;  // by the fused kernel, this once
  bool may_wait;         // for the compiler, and then the chain need not be hot
};

struct CachedKernel {
  Kernel* kernel = nullptr;  // it lives as long as the process
  bool has_failed = false;
};

CachedKernel find_kernel(const Sighting& sighting);

struct CacheStatistics {
  int64_t kernels = 0;
  int64_t failures = 0;
  int64_t unsettled_launches = 0;  // of chains that were new, or being compiled
  std::string last_error;
};

CacheStatistics cache_statistics();

}  // namespace ingot::fusion
