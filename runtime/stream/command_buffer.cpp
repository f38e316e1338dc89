#include "runtime/command_buffer.h"

#include "runtime/stream/stream_state.h"

namespace ingot {

CommandBuffer::CommandBuffer(Stream& stream) : stream_(stream), lock_(stream.state().lock()) {
  stream.state().begin_command_buffer();
}

CommandBuffer::~CommandBuffer() {
  stream_.state().end_command_buffer();
}

}  // namespace ingot
