#include "runtime/stream/ring.h"

#include "runtime/base/bytes.h"

namespace ingot::detail {

MappedBytes Ring::take(uint64_t size) {
  if (used_ + size > chunk_size_) {
    // Not noted at each take, because making room can end a batch between a take and its command.
    chunks_[current_].last_batch = stream_.end();
    stream_.submit_and_wait(chunks_[next()].last_batch);
    current_ = next();
    used_ = 0;
  }
  Chunk& chunk = chunks_[current_];
  if (!chunk.buffer) chunk.buffer = stream_.device.allocate_internal(kind_, chunk_size_);
  stream_.open();

  const uint64_t offset = used_;
  used_ = align_up(offset + size, MappedBytes::kAlignment);
  return {chunk.buffer->host() + offset, chunk.buffer->at(offset)};
}

}  // namespace ingot::detail
