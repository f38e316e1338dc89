// Keeps the addresses in a graph valid: it has a claim on its pool, and on every other block that its commands touch.
#pragma once

#include <map>
#include <set>

#include "runtime/device/device_resources.h"

namespace ingot::detail {

// Not thread-safe.
class GraphMemory {
 public:
  GraphMemory(DeviceResources& device, PoolId pool);
  ~GraphMemory();
  GraphMemory(const GraphMemory&) = delete;
  GraphMemory& operator=(const GraphMemory&) = delete;

  PoolId pool() const { return pool_; }
  void hold(Span span);
  // Once they are released, the blocks wait for this stream.
  void use_on(StreamProgress& stream) { streams_.insert(&stream); }

 private:
  DeviceResources& device_;
  const PoolId pool_;
  std::map<uint64_t, Block*, std::greater<>> held_;  // by address
  std::set<StreamProgress*> streams_;
};

}  // namespace ingot::detail
