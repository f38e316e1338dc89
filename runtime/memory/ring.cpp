#include "runtime/memory/ring.h"

#include "runtime/base/bytes.h"
#include "runtime/device/device_state.h"

namespace ingot::detail {

Ring::Piece Ring::take(uint64_t size) {
  if (used_ + size > chunk_size_) {
    // Not noted at each piece, because making room can end a batch between a piece and its command.
    chunks_[current_].last_batch = recorder_.end();
    const size_t next = (current_ + 1) % chunks_.size();
    recorder_.wait_on_host(chunks_[next].last_batch);
    current_ = next;
    used_ = 0;
  }
  Chunk& chunk = chunks_[current_];
  if (!chunk.buffer) chunk.buffer = device_.allocate_internal(kind_, chunk_size_);
  recorder_.open();

  const uint64_t offset = used_;
  used_ = align_up(offset + size, kAlignment);
  return {chunk.buffer->host() + offset, chunk.buffer->span().address + offset, chunk.buffer->at(offset)};
}

}  // namespace ingot::detail
