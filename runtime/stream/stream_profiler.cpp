#include "runtime/stream/stream_profiler.h"

namespace ingot::detail {
namespace {

constexpr uint32_t kTimersPerPage = 2 * BatchLimits::kMaxCommands;
// As many commands as the host can be ahead by.
constexpr size_t kMaxPages = Batcher::kMaxPendingBatches + 1;

}  // namespace

vulkan::TimerPool StreamProfiler::deliver_oldest() {
  Page& page = pages_.front();
  std::vector<uint64_t> ticks(page.used);
  device.timers.read(page.pool.get(), 0, ticks);
  for (const Delivery& delivery : page.deliveries) {
    if (const std::shared_ptr<Collector> collector = delivery.collector.lock()) {
      collector->add_ticks(delivery.activity, ticks[delivery.first_timer], ticks[delivery.first_timer + 1]);
    }
  }
  vulkan::TimerPool pool = std::move(page.pool);
  pages_.pop_front();
  return pool;
}

StreamProfiler::Page& StreamProfiler::page_with_room() {
  if (!pages_.empty() && pages_.back().used < kTimersPerPage) return pages_.back();
  // The oldest of so many was submitted long ago.
  if (pages_.size() == kMaxPages) stream_.timeline.wait(pages_.front().last_batch);
  const bool reusable = !pages_.empty() && stream_.has_finished(pages_.front().last_batch);
  Page page{.pool = reusable ? deliver_oldest() : device.timers.create_pool(kTimersPerPage)};
  return pages_.emplace_back(std::move(page));
}

void StreamProfiler::add(const Command& command, const std::shared_ptr<const CapturedDispatch>& snapshot,
                         const Author* earlier) {
  const Author author = earlier != nullptr ? *earlier : Author();
  Page* page = any_profile_asks(&ProfileOptions::timed) && device.timers.exist() ? &page_with_room() : nullptr;
  const auto stamp = [&] {
    if (page == nullptr) return;
    stream_.append(
        Timestamp{.pool = page->pool.get(), .index = page->used, .reset_count = page->used == 0 ? kTimersPerPage : 0});
    ++page->used;
    page->last_batch = stream_.end();
  };
  // A command that overlapped another would be charged for some of its time, or the other way round.
  const Command alone{.operation = command.operation, .uses = {&kUnknownUse, 1}};
  stream_.order(page != nullptr ? alone : command);
  stamp();
  stream_.append(command);
  stamp();

  const Interval recorded{author.time, earlier != nullptr ? author.time + 1 : host_nanoseconds()};
  const std::shared_ptr<const Collectors> collectors = running_collectors();
  for (const std::shared_ptr<Collector>& collector : *collectors) {
    const std::optional<size_t> activity = collector->add(*this, command, snapshot, author, recorded);
    if (activity && page != nullptr) page->deliveries.push_back({collector, *activity, page->used - 2});
  }
}

void StreamProfiler::finish_command() {
  if (!any_profile_asks(&ProfileOptions::wait_for_each)) return stream_.submit_if_due();
  stream_.submit();
  const uint64_t batch = stream_.submitted();
  lock_.while_released([&] { device.streams.wait(stream_, batch, Wait::Implicit); });
}

void StreamProfiler::deliver_times() {
  device.context.require_alive();
  const std::lock_guard held(lock_);
  stream_.submit();
  const uint64_t batch = stream_.submitted();
  lock_.while_released([&] { device.streams.wait(stream_, batch, Wait::Requested); });
  // For another profile, more may have been timed meanwhile.
  while (!pages_.empty()) {
    stream_.submit_and_wait(pages_.front().last_batch);
    deliver_oldest();
  }
}

}  // namespace ingot::detail
