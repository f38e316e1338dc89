#include "runtime/graph.h"

#include "runtime/api/device_state.h"
#include "runtime/device.h"
#include "runtime/graph/graph_executable.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/stream/stream_state.h"
#include "runtime/stream/transfer.h"

namespace ingot {

struct Graph::State {
  std::unique_lock<std::mutex> lock() {
    detail::require_driver();
    return std::unique_lock(mutex);
  }

  std::unique_lock<std::mutex> lock_finished(const char* op) {
    auto held = lock();
    if (!executable) {
      fail(ErrorKind::InvalidArgument,
           std::string(op) + (capture ? ": the graph's capture has not ended" : ": the graph has captured nothing"));
    }
    return held;
  }

  // Returns every stream of the capture to running its work.
  detail::CapturedWork close_capture() {
    for (const int id : capture->close()) {
      detail::StreamState& stream = device->stream(id).state();
      const std::lock_guard held(stream.stream_lock);
      stream.leave_capture();
    }
    services->captures.remove(capture);
    return capture->take_work();
  }

  void clear() {
    if (capture) close_capture();
    capture.reset();
    executable.reset();
    memory.reset();
  }

  std::mutex mutex;
  Device* device = nullptr;
  detail::DeviceServices* services = nullptr;
  std::shared_ptr<detail::GraphMemory> memory;
  std::shared_ptr<detail::StreamCapture> capture;
  std::shared_ptr<const detail::GraphExecutable> executable;
};

PoolId new_pool_id() {
  static std::atomic<PoolId> last = 0;
  return ++last;
}

Graph::Graph() : state_(std::make_unique<State>()) {}

Graph::~Graph() {
  if (detail::driver_is_usable()) state_->clear();
}

void Graph::begin_capture(Stream& stream, PoolId pool) {
  const auto lock = state_->lock();
  if (state_->memory) fail(ErrorKind::InvalidArgument, "capture: the graph is in use; reset it, or make another");
  if (pool == 0) fail(ErrorKind::InvalidArgument, "capture: 0 is not a pool");
  const auto stream_lock = stream.state().lock();
  if (stream.state().is_capturing()) fail(ErrorKind::InvalidArgument, "capture: the stream is already capturing");
  state_->device = &stream.device();
  state_->services = &stream.state().device;
  state_->memory = std::make_shared<detail::GraphMemory>(stream.state().device, pool);
  state_->capture = std::make_shared<detail::StreamCapture>(*this, stream.state().device, state_->memory);
  state_->services->captures.add(state_->capture);
  stream.state().join(state_->capture);
}

void Graph::end_capture() {
  const auto lock = state_->lock();
  if (!state_->capture) fail(ErrorKind::InvalidArgument, "end_capture: the graph is not capturing");
  try {
    state_->device->state().for_each_stream([](detail::StreamState& stream) {
      if (stream.is_capturing()) stream.lock().unlock();
    });
    detail::CapturedWork work = state_->close_capture();
    state_->services->context.require_alive();
    state_->executable = std::make_shared<const detail::GraphExecutable>(*state_->services, std::move(work));
    state_->capture.reset();
  } catch (...) {
    state_->clear();
    throw;
  }
}

void Graph::replay(Stream& stream) {
  const auto lock = state_->lock_finished("replay");
  if (&stream.device() != state_->device) {
    fail(ErrorKind::InvalidArgument, "replay: the graph was captured on device " +
                                         std::to_string(state_->device->index()) + ", and the stream is on device " +
                                         std::to_string(stream.device().index()));
  }
  const auto stream_lock = stream.state().lock();
  state_->memory->use_on(stream.state());
  stream.state().replay(state_->executable);
}

void Graph::reset() {
  const auto lock = state_->lock();
  state_->clear();
}

Device& Graph::device() const {
  const auto lock = state_->lock_finished("device");
  return *state_->device;
}

PoolId Graph::pool() const {
  const auto lock = state_->lock_finished("pool");
  return state_->memory->pool();
}

StreamCounters Graph::counters() const {
  const auto lock = state_->lock_finished("counters");
  StreamCounters counters;
  for (const auto& batch : state_->executable->batches()) {
    counters.commands += batch.commands;
    counters.barriers += batch.barriers;
    ++counters.submissions;
  }
  return counters;
}

std::string Graph::describe() const {
  const auto lock = state_->lock_finished("dump");
  return state_->executable->describe();
}

const Graph* capturing_graph(Stream& stream) {
  if (!stream.state().is_capturing()) return nullptr;
  const auto lock = stream.state().lock();
  return stream.state().capture() ? &stream.state().capture()->graph : nullptr;
}

void upload_constant(Stream& stream, Span destination, const void* source) {
  detail::upload(stream.state(), destination, source);
}

}  // namespace ingot
