#include "runtime/graph/stream_capture.h"

#include "runtime/base/bytes.h"
#include "runtime/device/device_state.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {
namespace {

constexpr uint64_t kConstantsChunk = 64 * kKiB;

}  // namespace

StreamCapture::StreamCapture(const Graph& owner, DeviceState& device, std::shared_ptr<GraphMemory> memory)
    : graph(owner), device_(device), memory_(std::move(memory)) {}

void StreamCapture::join(StreamState& stream) {
  const std::lock_guard lock(mutex_);
  if (closed_ || stream.capture().get() == this) return;
  if (&stream.device != &device_ || stream.is_capturing()) {
    fail(ErrorKind::InvalidArgument, "an event that a graph has captured cannot be waited for by a stream of another " +
                                         std::string(stream.is_capturing() ? "capture" : "device"));
  }
  streams_.push_back(&stream);
  stream.set_capture(shared_from_this(), memory_->pool());
}

void StreamCapture::add(const Command& command, const CommandDescription& description,
                        std::function<void(VkCommandBuffer)> write) {
  const std::lock_guard lock(mutex_);
  for (const Use& use : command.uses) memory_->hold(use.span);
  work_.commands.push_back({.stage = command.stage,
                            .uses = {command.uses.begin(), command.uses.end()},
                            .work = command.work,
                            // Another stream's command may have come between the pieces.
                            .continued = command.continued && streams_.size() == 1 && !closed_,
                            .pipeline = command.pipeline != nullptr ? *command.pipeline : nullptr,
                            .write = std::move(write),
                            .kind = description.kind,
                            .name = std::string(description.name),
                            .bytes = description.bytes,
                            .grid = description.grid,
                            .group = description.group});
}

Ring::Piece StreamCapture::take(uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (work_.constants.empty() || used_ + size > work_.constants.back()->span.size) {
    work_.constants.emplace_back(device_.tables.allocate(std::max(size, kConstantsChunk)));
    used_ = 0;
  }
  const Allocation& chunk = *work_.constants.back();
  const uint64_t offset = std::exchange(used_, align_up(used_ + size, Ring::kAlignment));
  const Span span = chunk.span.subspan(offset, size);
  return {chunk.host + offset, span.address, device_.memory.locate(span, "capture")};
}

CapturedWork StreamCapture::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const std::vector<StreamState*> streams = std::exchange(streams_, {});
  lock.unlock();
  for (StreamState* stream : streams) stream->set_capture(nullptr, 0);
  lock.lock();
  memory_.reset();
  return std::move(work_);
}

}  // namespace ingot::detail
