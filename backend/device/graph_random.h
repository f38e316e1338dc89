// The random ops of one graph. Capturing them leaves their generators alone. A replay then takes from each generator
// what the same ops would have taken without a graph, so both give the same numbers.
#pragma once

#include <ATen/core/Generator.h>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/allocator.h"
#include "runtime/graph.h"

namespace ingot {

class GraphRandom {
 public:
  // The instance for the graph that is capturing the device's current stream, or null. This never opens the device.
  static std::shared_ptr<GraphRandom> capturing(c10::DeviceIndex index);
  // Register and unregister a capture's instance, for `capturing` to find.
  static std::shared_ptr<GraphRandom> begin(const Graph& graph, Device& device);
  static void end(const Graph& graph);

  explicit GraphRandom(Device& device) : device_(device) {}

  // Reserves the device memory from which the next op on this generator reads its seed and offset at each replay.
  Span take(const at::Generator& generator);

  // A generator's state during a capture. Its seed and offset are known only at replay, so this counts captured ops.
  struct Mark {
    uint64_t track;
    uint64_t position;
  };
  Mark mark(const c10::GeneratorImpl& generator);
  // False if the mark is of another generator or another capture.
  bool rewind(const c10::GeneratorImpl& generator, Mark mark);

  void prepare_replay(Stream& stream);

 private:
  struct Track {
    uint64_t id = 0;
    at::Generator generator;
    uint64_t position = 0;
    uint64_t length = 0;  // the furthest position
    std::vector<UniqueAllocation> pages;
  };

  Track& track_of(const c10::GeneratorImpl& generator);

  Device& device_;
  std::mutex mutex_;
  std::map<const c10::GeneratorImpl*, Track> tracks_;
};

}  // namespace ingot
