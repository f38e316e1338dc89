// Records a stream's commands while a profile runs: tells the collectors of each, and puts timestamps around it.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/profiler.h"
#include "runtime/stream/recorder.h"

namespace ingot::detail {

class StreamState;

inline std::atomic<bool> any_profile_running = false;

struct CommandDescription {
  ActivityKind kind;
  std::string_view name;
  uint64_t bytes = 0;
  Size3 grid = {};
  Size3 group = {};
  std::function<std::shared_ptr<const CapturedDispatch>()> capture = {};
};

// As CUDA's profilers name them, which tools that read traces rely on.
inline const char* copy_name(bool from_host, bool to_host) {
  if (from_host) return to_host ? "Memcpy HtoH" : "Memcpy HtoD";
  return to_host ? "Memcpy DtoH" : "Memcpy DtoD";
}

class Observer {
 public:
  explicit Observer(StreamState& stream) : stream_(stream) {}

  // The caller holds the stream's lock.
  void record(const Command& command, const CommandDescription& description,
              const std::function<void(VkCommandBuffer)>& write);
  // Waits for the commands timed so far, and hands their times to the collectors.
  void drain();

 private:
  struct Delivery {
    std::weak_ptr<Collector> collector;
    size_t activity;
    uint32_t first_query;
  };

  // The timestamps of a run of commands, two for each.
  struct Block {
    vulkan::Handle<VkQueryPool> pool;
    uint32_t queries = 0;
    uint64_t last_batch = 0;
    std::vector<Delivery> deliveries;
  };

  Block& block_with_room();
  vulkan::Handle<VkQueryPool> deliver_oldest();

  StreamState& stream_;
  std::deque<Block> blocks_;
};

}  // namespace ingot::detail
