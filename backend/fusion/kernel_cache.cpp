#include "backend/fusion/kernel_cache.h"

#include <bit>
#include <mutex>
#include <tuple>
#include <unordered_map>

#include "backend/fusion/source.h"
#include "backend/tuning/profile.h"
#include "runtime/api/kernel_code.h"
#include "runtime/shader/compile_queue.h"
#include "runtime/shader_library.h"

namespace ingot::fusion {
namespace {

// A chain is hot once it has come up this often, and its kernel would have saved this much.
constexpr int64_t kHotSightings = 2;
constexpr double kHotSeconds = 200e-6;
constexpr int64_t kMaxKernels = 1024;
constexpr size_t kMaxColdChains = 4096;

struct ChainHash {
  size_t operator()(const Chain& chain) const {
    uint64_t hash = std::bit_cast<uint64_t>(chain.shape) ^ reinterpret_cast<uintptr_t>(chain.host);
    const auto mix = [&](uint64_t word) { hash = std::rotl(hash ^ word, 23) * 0x9E3779B97F4A7C15U; };
    for (const Chain::Slot& slot : chain.slots) mix(static_cast<uint64_t>(slot.pattern));
    for (const Node& node : chain.nodes) {
      mix(reinterpret_cast<uintptr_t>(node.functor));
      for (const Term& term : node.all()) mix(std::bit_cast<uint64_t>(term));
    }
    return hash;
  }
};

struct Entry {
  int64_t sightings = 0;
  double seconds_saved = 0;
  std::optional<detail::CompileJob<bool>> job;
  CachedKernel result;
};

// Never freed: background compiles may outlast static destructors.
struct Cache {
  std::mutex mutex;
  std::unordered_map<Chain, Entry, ChainHash> entries;
  CacheStatistics statistics;
};

Cache& cache() {
  static auto& only = *new Cache;
  return only;
}

// Builds the pipeline that a launch will use. A kernel that spills more than the one that it replaces would be slower.
Kernel* compile(const Chain& chain, const Grid& grid) {
  Device& owner = device(chain.shape.device);
  KernelSource source = write_source(chain);
  auto library = std::make_unique<ShaderLibrary>(ShaderLibrary::generated(std::move(source.text)));
  Kernel& kernel = library->kernel(source.name);
  const int64_t any_size = std::min<int64_t>(device_profile(chain.shape.device).runtime.default_group_threads,
                                             std::bit_floor(kernel.properties(owner).max_threads_per_threadgroup));
  const Size3 group = grid.unit == Grid::Unit::ThreadsInAnyGroup ? any_size : grid.group;
  const auto spills = [&](Kernel& of) {
    return kernel_statistics(of, owner, group).value_or(KernelStatistics{}).spilled();
  };
  if (const uint32_t own = spills(kernel); own > 0 && (chain.host == nullptr || own > spills(*chain.host)))
    return nullptr;
  std::ignore = library.release();
  return &kernel;
}

detail::CompileJob<bool> make_job(const Chain& chain, Entry& entry, const Grid& grid) {
  return detail::CompileJob<bool>([&chain, &entry, grid] {
    Kernel* kernel = nullptr;
    std::string error;
    try {
      kernel = compile(chain, grid);
    } catch (const std::exception& failure) {
      error = failure.what();  // the plain kernels give the same results
    }
    const std::lock_guard lock(cache().mutex);
    entry.result = {.kernel = kernel, .has_failed = kernel == nullptr};
    if (!error.empty()) {
      ++cache().statistics.failures;
      cache().statistics.last_error = error;
    }
    return true;
  });
}

}  // namespace

CachedKernel find_kernel(const Sighting& sighting) {
  auto& [mutex, entries, statistics] = cache();
  std::unique_lock lock(mutex);
  auto found = entries.find(sighting.chain);
  if (found == entries.end()) {
    if (entries.size() >= kMaxColdChains + statistics.kernels) {
      std::erase_if(entries, [](const auto& each) { return !each.second.job; });
    }
    found = entries.try_emplace(sighting.chain).first;
  }
  Entry& entry = found->second;
  if (entry.result.kernel != nullptr || entry.result.has_failed) return entry.result;

  if (!entry.job) {
    entry.seconds_saved += sighting.seconds_saved;
    const bool is_hot = ++entry.sightings >= kHotSightings && entry.seconds_saved >= kHotSeconds;
    const bool has_room = statistics.kernels < kMaxKernels;
    if (entry.sightings < kHotSightings && has_room) ++statistics.unsettled_launches;
    if (!(is_hot || sighting.may_wait) || !has_room) return {};
    ++statistics.kernels;
    entry.job = make_job(found->first, entry, sighting.grid);
    if (!sighting.may_wait) entry.job->start_in_background();
  }
  if (!sighting.may_wait) {
    ++statistics.unsettled_launches;
    return {};
  }
  lock.unlock();
  entry.job->wait();
  return entry.result;
}

CacheStatistics cache_statistics() {
  const std::lock_guard lock(cache().mutex);
  return cache().statistics;
}

}  // namespace ingot::fusion
