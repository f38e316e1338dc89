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
#include "runtime/shader/disk_cache.h"

namespace ingot {
namespace {

using Clock = std::chrono::steady_clock;
using Run = c10::function_ref<void(size_t)>;

// Past the first, a task tries no further way; past the second, a process tries no further task. Most of the time
// goes on compiling.
constexpr double kTaskSeconds = 3;
constexpr double kProcessSeconds = 60;
constexpr int kRounds = 3;
constexpr size_t kMaxRemembered = 4096;

double milliseconds(Run run, size_t way, int repeats) {
  Event start(/*timed=*/true);
  Event end(/*timed=*/true);
  // The first half keeps the device busy while the host records the second.
  for (Event* event : {&start, &end}) {
    for (int i = 0; i < repeats; ++i) run(way);
    event->record(current_stream());
  }
  return start.milliseconds_until(end) / repeats;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

size_t measure(size_t ways, Run run, Clock::time_point start) {
  const auto has_time = [&] { return seconds_since(start) < kTaskSeconds; };
  size_t compiled = 0;
  while (compiled < ways && (compiled < 2 || has_time())) {
    run(compiled++);
    current_stream().synchronize();
  }

  // Ways take turns, since a device's clock rises as it works.
  const int repeats = static_cast<int>(std::clamp(0.3 / milliseconds(run, 0, 1), 1.0, 16.0));
  std::vector<double> times(compiled, INFINITY);
  for (int round = 0; round < kRounds && (round == 0 || repeats > 1 || has_time()); ++round) {
    for (size_t way = 0; way < compiled; ++way) times[way] = std::min(times[way], milliseconds(run, way, repeats));
  }
  return std::ranges::min_element(times) - times.begin();
}

std::optional<size_t> load_or_measure(const std::string& key, size_t ways, Run run) {
  if (const auto stored = detail::disk_cache::load(key); stored && stored->size() == 1) {
    if (const size_t way = static_cast<uint8_t>(stored->front()); way < ways) return way;
  }
  if (is_capturing()) return std::nullopt;
  static std::atomic<double> seconds_spent = 0;
  if (seconds_spent > kProcessSeconds) return 0;
  try {
    current_stream().synchronize();
    const Clock::time_point start = Clock::now();
    const size_t way = measure(ways, run, start);
    seconds_spent += seconds_since(start);
    detail::disk_cache::store(key, std::string(1, static_cast<char>(way)));
    return way;
  } catch (const c10::OutOfMemoryError&) {
    return 0;  // the task itself may still fit
  }
}

}  // namespace

bool trials_are_wanted() {
  const at::Context& settings = at::globalContext();
  return settings.benchmarkCuDNN() && !settings.deterministicCuDNN() && !settings.deterministicAlgorithms();
}

size_t autotune(const std::string& task, size_t ways, Run run) {
  if (ways == 1) return 0;
  static std::mutex mutex;
  static auto& known = *new std::unordered_map<std::string, size_t>;
  const std::string key =
      "fastest way\n" + current_properties().name + "\n" + current_properties().driver + "\n" + task;
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  const std::optional<size_t> way = load_or_measure(key, ways, run);
  if (!way) return 0;
  const std::lock_guard lock(mutex);
  if (known.size() == kMaxRemembered) known.clear();
  return known.try_emplace(key, *way).first->second;
}

}  // namespace ingot
