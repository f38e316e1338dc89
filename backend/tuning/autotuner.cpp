#include "backend/tuning/autotuner.h"

#include <ATen/Context.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <unordered_map>

#include "backend/device/graph.h"
#include "backend/launch/launch.h"
#include "runtime/event.h"
#include "runtime/os/disk_cache.h"

namespace ingot {
namespace {

using Clock = std::chrono::steady_clock;
using Run = c10::function_ref<void(size_t)>;

// The time budgets for one problem and for the whole process. Most of the time goes on compiling.
constexpr double kProblemSeconds = 3;
constexpr double kProcessSeconds = 60;
constexpr int kRounds = 3;
// A short launch is repeated, to outlast the noise of timestamps.
constexpr double kTimedMilliseconds = 0.3;
constexpr double kMaxRepeats = 16;
constexpr size_t kMaxRemembered = 4096;

double milliseconds(Run run, size_t candidate, int repeats) {
  Event start(/*timed=*/true);
  Event end(/*timed=*/true);
  // The first half keeps the device busy while the host records the second.
  for (Event* event : {&start, &end}) {
    for (int i = 0; i < repeats; ++i) run(candidate);
    event->record(current_stream());
  }
  return start.milliseconds_until(end) / repeats;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

size_t measure(size_t count, Run run, Clock::time_point start) {
  const auto has_time = [&] { return seconds_since(start) < kProblemSeconds; };
  size_t compiled = 0;
  while (compiled < count && (compiled < 2 || has_time())) {
    run(compiled++);
    current_stream().synchronize();
  }

  // Candidates are interleaved, since a device's clock rises as it works.
  const int repeats = static_cast<int>(std::clamp(kTimedMilliseconds / milliseconds(run, 0, 1), 1.0, kMaxRepeats));
  std::vector<double> times(compiled, INFINITY);
  for (int round = 0; round < kRounds && (round == 0 || repeats > 1 || has_time()); ++round) {
    for (size_t candidate = 0; candidate < compiled; ++candidate)
      times[candidate] = std::min(times[candidate], milliseconds(run, candidate, repeats));
  }
  return std::ranges::min_element(times) - times.begin();
}

std::optional<size_t> load_or_measure(const std::string& key, size_t count, Run run) {
  if (const auto stored = detail::disk_cache::load(key); stored && stored->size() == 1) {
    if (const size_t candidate = static_cast<uint8_t>(stored->front()); candidate < count) return candidate;
  }
  if (is_capturing()) return std::nullopt;
  static std::atomic<double> seconds_spent = 0;
  if (seconds_spent > kProcessSeconds) return 0;
  try {
    current_stream().synchronize();
    const Clock::time_point start = Clock::now();
    const size_t candidate = measure(count, run, start);
    seconds_spent += seconds_since(start);
    detail::disk_cache::store(key, std::string(1, static_cast<char>(candidate)));
    return candidate;
  } catch (const c10::OutOfMemoryError&) {
    return 0;  // the real launch may still fit
  }
}

}  // namespace

bool autotuning_is_enabled() {
  const at::Context& settings = at::globalContext();
  return settings.benchmarkCuDNN() && !settings.deterministicCuDNN() && !settings.deterministicAlgorithms();
}

size_t fastest_candidate(const std::string& problem, size_t count, Run run) {
  if (count == 1) return 0;
  static std::mutex mutex;
  static auto& known = *new std::unordered_map<std::string, size_t>;
  const std::string key =
      "autotuner\n" + current_properties().name + "\n" + current_properties().driver + "\n" + problem;
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  const std::optional<size_t> candidate = load_or_measure(key, count, run);
  if (!candidate) return 0;
  const std::lock_guard lock(mutex);
  if (known.size() == kMaxRemembered) known.clear();
  return known.try_emplace(key, *candidate).first->second;
}

}  // namespace ingot
