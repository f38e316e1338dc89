// Adds a stream's commands while a profile runs: tells the collectors of each, and puts timestamps around it.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "runtime/profile/collector.h"
#include "runtime/stream/batcher.h"
#include "runtime/stream/stream_lock.h"

namespace ingot::detail {

class StreamProfiler final : public ProfiledStream {
 public:
  StreamProfiler(Batcher& stream, StreamLock& lock)
      : ProfiledStream(stream.device, stream.id), stream_(stream), lock_(lock) {}

  // In place of the Batcher's steps. The caller holds the stream's lock, and is the author unless one is given.
  void add(const Command& command, const std::shared_ptr<const CapturedDispatch>& snapshot, const Author* earlier);
  void finish_command();

  void deliver_times() override;

 private:
  struct Delivery {
    std::weak_ptr<Collector> collector;
    size_t activity;
    uint32_t first_timer;
  };

  // The timers of a run of commands, two for each.
  struct Page {
    vulkan::TimerPool pool;
    uint32_t used = 0;
    uint64_t last_batch = 0;
    std::vector<Delivery> deliveries;
  };

  Page& page_with_room();
  vulkan::TimerPool deliver_oldest();

  Batcher& stream_;
  StreamLock& lock_;
  std::deque<Page> pages_;
};

}  // namespace ingot::detail
