// Collects the commands of the streams that a graph is capturing. They form one list in the order of the calls that
// made them, which satisfies every event between those streams; barriers then separate only those that conflict.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/base/interval_set.h"
#include "runtime/command/command_list.h"
#include "runtime/errors/report_buffers.h"
#include "runtime/graph/graph_memory.h"
#include "runtime/memory/mapped_bytes.h"

namespace ingot {
class Graph;
}

namespace ingot::detail {

struct CapturedWork {
  CommandList commands;
  std::vector<UniqueBlock> constants;  // in place of the streams' rings
  std::shared_ptr<KernelLog> kernel_log;
};

// Safe from any thread. A thread may take its lock while it holds a stream's, and never the other way round.
class StreamCapture {
 public:
  StreamCapture(const Graph& owner, DeviceResources& resources, std::shared_ptr<GraphMemory> memory);

  // False if the capture is ending.
  bool add_stream(int id);
  // The memory of a command comes first, while it is allocated.
  void declare(std::span<const Use> uses);
  void add(Command command, int stream);
  // Memory that the graph keeps, for the bytes of an argument or an upload.
  MappedBytes allocate_bytes(uint64_t size);

  // A command outside the capture runs now and once, and those inside run later and many times. So neither side may
  // touch what the other has written since the capture began, and the outside may not change what the inside has read.
  // This and `declare` fail for a command that would.
  void check_outside(std::span<const Use> uses);
  void on_free(Span span);

  // Refuses further streams, and returns those that have joined. Once they have left, the work can be taken.
  std::vector<int> close();
  bool is_closed();
  CapturedWork take_work();

  const Graph& graph;
  DeviceResources& device;
  const PoolId pool;
  const std::thread::id thread = std::this_thread::get_id();  // that began it
  ReportBuffers reports;

 private:
  std::mutex mutex_;
  std::shared_ptr<GraphMemory> memory_;
  std::vector<int> streams_;
  bool closed_ = false;
  int last_stream_ = -1;
  CapturedWork work_;
  uint64_t used_ = 0;  // of the last of the constants
  IntervalSet read_;
  IntervalSet written_;
  IntervalSet written_outside_;
};

// The captures that are under way on a device. Safe from any thread.
class OpenCaptures {
 public:
  bool any() const { return any_.load(std::memory_order_relaxed); }
  void add(const std::shared_ptr<StreamCapture>& capture);
  void remove(const std::shared_ptr<StreamCapture>& capture);
  std::vector<std::shared_ptr<StreamCapture>> list();

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<StreamCapture>> open_;
  std::atomic<bool> any_ = false;
};

}  // namespace ingot::detail
