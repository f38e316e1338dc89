#include "runtime/command_buffer.h"

#include "runtime/stream/stream_state.h"

namespace ingot {

CommandBuffer::CommandBuffer(Stream& stream) : stream_(stream), state_(stream.state()) {
  auto held = state_.lock();
  state_.stream_lock.reset_encoders();
  held.release();
}

CommandBuffer::~CommandBuffer() {
  state_.stream_lock.unlock();
}

}  // namespace ingot
