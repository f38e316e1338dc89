#include "runtime/profile/collector.h"

#include <chrono>
#include <utility>

#include "runtime/command/describe.h"
#include "runtime/os/platform.h"

namespace ingot::detail {
namespace {

struct Registry {
  std::mutex mutex;
  // Replaced and never changed, so a command can go through it without the lock.
  std::shared_ptr<const Collectors> running = std::make_shared<const Collectors>();
};

Registry& registry() {
  static auto* only = new Registry();
  return *only;
}

void change_collectors(const auto& change) {
  const std::lock_guard lock(registry().mutex);
  Collectors changed = *registry().running;
  change(changed);
  any_profile_running.store(!changed.empty(), std::memory_order_relaxed);
  registry().running = std::make_shared<const Collectors>(std::move(changed));
}

}  // namespace

void add_collector(std::shared_ptr<Collector> collector) {
  change_collectors([&](Collectors& collectors) { collectors.push_back(std::move(collector)); });
}

void remove_collector(const Collector& collector) {
  change_collectors([&](Collectors& collectors) {
    std::erase_if(collectors, [&](const auto& running) { return running.get() == &collector; });
  });
}

std::shared_ptr<const Collectors> running_collectors() {
  const std::lock_guard lock(registry().mutex);
  return registry().running;
}

bool any_profile_asks(bool ProfileOptions::* option) {
  return std::ranges::any_of(*running_collectors(), [&](const auto& collector) { return collector->options.*option; });
}

Author::Author() : thread(platform::thread_id()), time(host_nanoseconds()) {
  const std::shared_ptr<const Collectors> collectors = running_collectors();
  for (const std::shared_ptr<Collector>& collector : *collectors) {
    if (collector->options.origin) origins.emplace_back(collector.get(), collector->options.origin());
  }
}

uint32_t Collector::name_index(std::string_view name) {
  if (const auto known = names_.find(name); known != names_.end()) return known->second;
  trace_.names.emplace_back(name);
  return names_.emplace(name, trace_.names.size() - 1).first->second;
}

std::optional<size_t> Collector::add(ProfiledStream& stream, const Command& command,
                                     const std::shared_ptr<const CapturedDispatch>& snapshot, const Author& author,
                                     Interval recorded) {
  const std::lock_guard lock(mutex_);
  if (closed_) return std::nullopt;
  const auto [entry, is_first] = last_activities_.try_emplace(&stream);
  std::optional<size_t>& last = entry->second;
  if (command.continued && !is_first) return last;
  if (trace_.activities.size() >= options.max_activities) {
    ++trace_.dropped;
    return last = std::nullopt;
  }
  if (options.timed) clocks_.try_emplace(stream.device.index, stream.device.timers);

  const auto origin = std::ranges::find(author.origins, this, &decltype(author.origins)::value_type::first);
  const CommandDescription about = describe(command);
  Activity activity{.kind = about.kind,
                    .name = name_index(about.name),
                    .device = stream.device.index,
                    .stream = stream.id,
                    .thread = author.thread,
                    .origin = origin != author.origins.end() ? origin->second : ActivityOrigin{},
                    .recorded = recorded,
                    .ran = {recorded.end, recorded.end},
                    .bytes = about.bytes,
                    .grid = about.grid,
                    .group = about.group};
  if (options.capture && about.kind == ActivityKind::Kernel) activity.dispatch = snapshot;
  ticks_.resize(trace_.activities.size() + 1);
  trace_.activities.push_back(std::move(activity));
  return last = trace_.activities.size() - 1;
}

void Collector::add_ticks(size_t index, uint64_t start, uint64_t end) {
  const std::lock_guard lock(mutex_);
  if (!options.timed || index >= trace_.activities.size()) return;
  Ticks& ticks = ticks_[index];
  if (!ticks.start) ticks.start = start;
  ticks.elapsed += std::max<int64_t>(clocks_.at(trace_.activities[index].device).ticks_between(start, end), 0);
}

void Collector::place_on_host_clock() {
  for (auto& [device, clock] : clocks_) clock.calibrate_again();
  const auto for_each_timed = [&](const auto& visit) {
    for (size_t i = 0; i < trace_.activities.size(); ++i) {
      Activity& activity = trace_.activities[i];
      if (ticks_[i].start) visit(activity, ticks_[i], clocks_.at(activity.device));
    }
  };
  for_each_timed([](const Activity& activity, const Ticks& ticks, DeviceClock& clock) {
    clock.note_not_before(*ticks.start, activity.recorded.end);
  });
  for_each_timed([](Activity& activity, const Ticks& ticks, const DeviceClock& clock) {
    activity.ran = {clock.to_host(*ticks.start, activity.recorded.end),
                    clock.to_host(*ticks.start + ticks.elapsed, activity.recorded.end)};
  });
}

Trace Collector::finish() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  lock.unlock();
  if (options.timed) {
    for (const auto& [stream, last] : last_activities_) stream->deliver_times();
  }

  lock.lock();
  place_on_host_clock();
  const int64_t to_unix =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() - host_nanoseconds();
  for (Activity& activity : trace_.activities) {
    for (Interval* interval : {&activity.recorded, &activity.ran}) {
      *interval = {interval->start + to_unix, interval->end + to_unix};
    }
  }
  return std::exchange(trace_, {});
}

}  // namespace ingot::detail
