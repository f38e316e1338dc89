// Collects the commands of the streams that a graph is capturing. They form one list in the order of the calls that
// made them, which satisfies every event between those streams; barriers then separate only those that conflict.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "runtime/graph/graph_memory.h"
#include "runtime/memory/ring.h"
#include "runtime/profile/observer.h"
#include "runtime/stream/error_reports.h"

namespace ingot::detail {

// A Command and its CommandDescription, with all that they refer to.
struct CapturedCommand {
  Command command() const { return {stage, uses, work, continued, pipeline ? &pipeline : nullptr}; }
  CommandDescription description() const { return {kind, name, bytes, grid, group}; }

  Stage stage;
  std::vector<Use> uses;
  uint64_t work;
  bool continued;
  std::shared_ptr<const Pipeline> pipeline;
  std::function<void(VkCommandBuffer)> write;

  ActivityKind kind;
  std::string name;
  uint64_t bytes;
  Size3 grid;
  Size3 group;
};

struct CapturedWork {
  std::vector<CapturedCommand> commands;
  std::vector<UniqueAllocation> constants;  // in place of the streams' rings
  std::shared_ptr<ErrorReports> reports;    // null unless a kernel can make one
};

// A thread may take this lock while it holds a stream's, and never the other way round.
class StreamCapture : public std::enable_shared_from_this<StreamCapture> {
 public:
  StreamCapture(const Graph& owner, DeviceState& device, std::shared_ptr<GraphMemory> memory);

  // The caller of these holds the lock of a stream, which has joined or is about to.
  void join(StreamState& stream);
  void add(const Command& command, const CommandDescription& description, std::function<void(VkCommandBuffer)> write);
  Ring::Piece take(uint64_t size);
  auto with_reports(const auto& use) {
    const std::lock_guard lock(mutex_);
    if (!work_.reports) work_.reports = std::make_shared<ErrorReports>(device_);
    return use(*work_.reports);
  }

  // Returns every stream to running its work.
  CapturedWork close();

  const Graph& graph;
  const std::thread::id thread = std::this_thread::get_id();  // that began it

 private:
  DeviceState& device_;
  std::mutex mutex_;
  std::shared_ptr<GraphMemory> memory_;
  std::vector<StreamState*> streams_;
  bool closed_ = false;
  CapturedWork work_;
  uint64_t used_ = 0;  // of the last of the constants
};

}  // namespace ingot::detail
