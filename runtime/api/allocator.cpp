#include "runtime/allocator.h"

#include <cstring>

#include "runtime/os/settings.h"
#include "runtime/stream.h"
#include "runtime/stream/transfer.h"

namespace ingot {
namespace {

constexpr uint8_t kPoison = 0xff;  // NaN in every float type

void require_on(const detail::DeviceResources& device, Stream& stream) {
  if (&stream.state().device != &device) fail(ErrorKind::InvalidArgument, "the stream belongs to another device");
}

Allocation* hand_out(Allocator& allocator, detail::Block* block, detail::StreamState* stream) {
  block->allocator = &allocator;
  static const bool poisons = detail::debug_options().poison;
  if (!poisons || detail::is_poison_paused) [[likely]]
    return block;
  detail::UniqueBlock owner(block);
  if (stream != nullptr) {
    detail::fill(*stream, {block->span.address, block->size}, kPoison);
  } else if (block->host != nullptr) {
    std::memset(block->host, kPoison, block->size);
  }
  return owner.release();
}

}  // namespace

Allocation* Allocator::allocate(uint64_t bytes, Stream& stream) {
  require_on(device_, stream);
  if (&blocks_ != &device_.tensors) {
    fail(ErrorKind::InvalidArgument, "pinned memory belongs to no stream, because the host does not follow one");
  }
  return bytes != 0 ? hand_out(*this, blocks_.allocate(bytes, &stream.state()), &stream.state()) : nullptr;
}

Allocation* Allocator::allocate(uint64_t bytes) {
  return bytes != 0 ? hand_out(*this, blocks_.allocate(bytes), nullptr) : nullptr;
}

void Allocator::free(void* allocation) noexcept {
  if (allocation != nullptr) detail::BlockDeleter()(static_cast<detail::Block*>(static_cast<Allocation*>(allocation)));
}

void Allocator::record_stream(Allocation& allocation, Stream& stream) {
  require_on(allocation.allocator->device_, stream);
  allocation.allocator->blocks_.record_stream(static_cast<detail::Block&>(allocation), stream.state());
}

Allocation* Allocator::find(uint64_t address) const {
  return blocks_.find(address);
}

Allocation* Allocator::find_host(const void* pointer) const {
  return blocks_.find_host(pointer);
}

void Allocator::empty_cache() {
  blocks_.empty_cache(detail::Wait::Requested);
}

void Allocator::set_limit(uint64_t bytes) {
  blocks_.set_limit(bytes);
}

uint64_t Allocator::limit() const {
  return blocks_.limit();
}

uint64_t Allocator::available_device_bytes() const {
  return device_.tensors.available_bytes();
}

MemoryStats Allocator::stats() const {
  return blocks_.stats();
}

std::vector<SegmentInfo> Allocator::segments() const {
  return blocks_.segments();
}

void Allocator::reset_peak_stats() {
  blocks_.reset_peak_stats();
}

void Allocator::reset_accumulated_stats() {
  blocks_.reset_accumulated_stats();
}

}  // namespace ingot
