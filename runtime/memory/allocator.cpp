#include <bit>
#include <cstring>

#include "runtime/base/bytes.h"
#include "runtime/device/device_state.h"
#include "runtime/memory/allocator_impl.h"
#include "runtime/os/settings.h"
#include "runtime/stream/stream_state.h"

namespace ingot {
namespace {

using detail::align_up;
using detail::describe_bytes;
using detail::kMiB;

// Small blocks have segments of their own, so that they neither pin nor fragment large ones.
constexpr uint64_t kLargestSmall = kMiB;
constexpr uint64_t kPage = 2 * kMiB;
constexpr uint64_t kSharedSegment = 16 * kMiB;
constexpr uint64_t kCacheAllowance = 128 * kMiB;  // a cache this small is never trimmed
constexpr uint8_t kPoison = 0xff;                 // NaN in every float type

uint64_t min_remainder(uint64_t size) {
  return size <= kLargestSmall ? Allocator::kAlignment : kLargestSmall + 1;
}

void for_each_bit(uint64_t bits, const auto& visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

uint64_t bit(int index) {
  return uint64_t{1} << index;
}

bool has_finished(detail::StreamState& stream, uint64_t batch) {
  return batch <= stream.recorder.submitted() && stream.recorder.timeline().reached(batch);
}

std::unique_lock<std::mutex> acquire(std::mutex& mutex) {
  detail::require_not_forked();
  return std::unique_lock(mutex);
}

}  // namespace

Allocator::Impl::Impl(detail::DeviceState& device, vulkan::MemoryKind kind)
    : device_(device),
      kind_(kind),
      separate_(detail::debug_options().separate),
      poison_(detail::debug_options().poison) {}

void Allocator::Impl::open_pool(PoolId id) {
  const auto lock = acquire(mutex_);
  GraphPool& opened = graph_pools_[id];
  ++opened.graphs;
  for (detail::BlockPool& pool : opened.pools) pool.graph_pool = id;
}

void Allocator::Impl::close_pool(PoolId id) {
  const std::lock_guard lock(mutex_);
  GraphPool& closed = graph_pools_.at(id);
  if (--closed.graphs == 0 && closed.segments == 0) graph_pools_.erase(id);
}

detail::Block* Allocator::Impl::hold(uint64_t address, PoolId except) {
  const auto lock = acquire(mutex_);
  const auto found = segments_.upper_bound(address);
  if (found == segments_.end() || found->second.pool->graph_pool == except) return nullptr;
  const uint64_t start = found->second.buffer->span().address;
  Block* block = address >= start ? find_in(found->second, address - start) : nullptr;
  if (block != nullptr) ++block->holds;
  return block;
}

void Allocator::Impl::let_go(Block& block, const std::set<detail::StreamState*>& users) {
  const std::lock_guard lock(mutex_);
  for (detail::StreamState* user : users) {
    if (user != block.segment->pool->stream) add_user(block, *user);
  }
  if (--block.holds == 0 && block.status == Block::Status::Held) recycle(&block);
}

Allocator::Impl::Pools& Allocator::Impl::pools_for(Stream* stream) {
  if (stream == nullptr) return pools_.back();
  if (const PoolId id = stream->state().pool(); id != 0) [[unlikely]] {
    if (const auto found = graph_pools_.find(id); found != graph_pools_.end()) return found->second.pools;
  }
  return pools_.at(stream->id());
}

detail::Block* Allocator::Impl::allocate(uint64_t bytes, Stream* stream) {
  Block* block = try_allocate(bytes, stream, Bound::Budget);
  if (block == nullptr) {
    if (kind_ == vulkan::MemoryKind::Device) empty_cache();
    device_.make_room();
    block = try_allocate(bytes, stream, Bound::Heap);
    auto lock = acquire(mutex_);
    ledger_.count_retry();
    if (block == nullptr) {
      ledger_.count_failure();
      lock.unlock();
      fail(ErrorKind::OutOfMemory, describe_shortage(bytes));
    }
  }
  if (!poison_) [[likely]]
    return block;
  const auto give_back = [this](Block* unused) { free(unused); };
  std::unique_ptr<Block, decltype(give_back)> owner(block, give_back);
  if (stream != nullptr) {
    stream->fill({block->span.address, block->size}, kPoison);
  } else if (block->host != nullptr) {
    std::memset(block->host, kPoison, block->size);
  }
  return owner.release();
}

detail::Block* Allocator::Impl::try_allocate(uint64_t bytes, Stream* stream, Bound bound) {
  if (bytes > device_.context.adapter().properties.total_memory) return nullptr;
  const uint64_t size = align_up(bytes, kAlignment);
  const auto lock = acquire(mutex_);
  if (draining_streams_ != 0) collect_drained();

  detail::BlockPool& pool = pools_for(stream).at(size > kLargestSmall ? 1 : 0);
  pool.stream = stream != nullptr ? &stream->state() : nullptr;
  Block* block = pool.take(size, min_remainder(size));
  if (block == nullptr) block = take_from_new_segment(pool, size, bound);
  if (block == nullptr) return nullptr;

  const vulkan::Buffer& buffer = *block->segment->buffer;
  block->span.size = bytes;
  block->host = buffer.host() != nullptr ? buffer.host() + (block->span.address - buffer.span().address) : nullptr;
  ledger_.allocate(*block);
  peak_active_bytes_ = std::max(peak_active_bytes_, ledger_.stats().active_bytes.current);
  return block;
}

uint64_t Allocator::Impl::budget_left() const {
  const vulkan::Adapter& adapter = device_.context.adapter();
  const uint64_t heap = adapter.properties.total_memory;
  return std::min(heap - std::min(heap, ledger_.stats().reserved_bytes.current), adapter.memory_left().value_or(heap));
}

// Some drivers never refuse: RADV spills to the host's memory, and lavapipe overcommits. So we keep the count
// ourselves.
uint64_t Allocator::Impl::room(Bound bound) const {
  const uint64_t reserved = ledger_.stats().reserved_bytes.current;
  const auto left_of = [&](uint64_t total) { return total - std::min(total, reserved); };
  if (kind_ != vulkan::MemoryKind::Device) return left_of(limit_);
  if (bound == Bound::Budget) return std::min(left_of(limit_), budget_left());
  return left_of(limit_ != UINT64_MAX ? limit_ : device_.context.adapter().properties.total_memory);
}

// A tensor that grows step by step fits none of the segments that it leaves behind, and their sum is quadratic.
bool Allocator::Impl::is_outgrowing_cache(uint64_t size) const {
  const MemoryStats& stats = ledger_.stats();
  const uint64_t needed = std::max(peak_active_bytes_, stats.active_bytes.current + size);
  return stats.reserved_bytes.current + size > needed + needed / 2 + kCacheAllowance;
}

detail::Block* Allocator::Impl::take_from_new_segment(detail::BlockPool& pool, uint64_t size, Bound bound) {
  device_.context.require_alive();
  const bool shares = size > kLargestSmall && size <= kSharedSegment / 2;
  // Only segments that are smaller than the new one go, so a loop that repeats its sizes soon stops missing.
  const bool grows = size > kSharedSegment / 2 && is_outgrowing_cache(size) && release_idle_of(&pool) != 0;
  const uint64_t most = room(bound);
  const auto try_size = [&](uint64_t bytes) {
    return bytes <= most ? device_.memory.try_allocate(kind_, bytes) : nullptr;
  };
  std::unique_ptr<vulkan::Buffer> buffer;
  if (grows) buffer = try_size(align_up(size + size / 4, kPage));  // geometric growth, so that such misses are few
  if (shares && !separate_) buffer = try_size(kSharedSegment);
  if (!buffer && !separate_) buffer = try_size(align_up(size, kPage));
  if (!buffer && (separate_ || size > kLargestSmall)) buffer = try_size(size);
  if (!buffer) return nullptr;

  const Span span = buffer->span();
  Segment& segment = segments_[span.end()];
  if (buffer->host() != nullptr) segments_by_host_end_[buffer->host() + span.size] = &segment;
  segment.buffer = std::move(buffer);
  segment.large = size > kLargestSmall;
  ledger_.add_segment(segment);
  if (pool.graph_pool != 0) ++graph_pools_.at(pool.graph_pool).segments;
  return pool.take_from(segment, size, min_remainder(size));
}

void Allocator::Impl::free(Block* block) {
  const std::lock_guard lock(mutex_);
  ledger_.free(*block);
  if (block->holds == 0) return recycle(block);
  block->status = Block::Status::Held;
}

void Allocator::Impl::recycle(Block* block) {
  if (detail::StreamState* own = block->segment->pool->stream) {
    block->segment->last_batch = own->recorder.end();
    if (separate_) add_user(*block, *own);
  }
  for_each_bit(block->other_streams, [&](int id) {
    Drain& drain = drains_.at(id);
    const uint64_t batch = drain.stream->recorder.end();
    if (drain.stream->recorder.timeline().known_reached(batch)) {
      block->other_streams &= ~bit(id);
    } else {
      drain.blocks.emplace_back(batch, block);
      draining_streams_ |= bit(id);
    }
  });
  block->status = Block::Status::Draining;
  if (block->other_streams != 0) return;
  if (detail::BlockPool& pool = *block->segment->pool; pool.stream != nullptr && !separate_) {
    ledger_.retire(*block);
    pool.give_back_soon(block);
  } else {
    reclaim(block);
  }
}

void Allocator::Impl::add_user(Block& block, detail::StreamState& stream) {
  drains_.at(stream.id).stream = &stream;
  block.other_streams |= bit(stream.id);
}

void Allocator::Impl::collect_drained() {
  for_each_bit(draining_streams_, [&](int id) {
    Drain& drain = drains_.at(id);
    while (!drain.blocks.empty()) {
      const auto [batch, block] = drain.blocks.front();
      if (!has_finished(*drain.stream, batch)) return;
      drain.blocks.pop_front();
      block->other_streams &= ~bit(id);
      if (block->other_streams == 0) reclaim(block);
    }
    draining_streams_ &= ~bit(id);
  });
}

void Allocator::Impl::reclaim(Block* block) {
  Segment& segment = *block->segment;
  ledger_.retire(*block);
  segment.pool->give_back(block);
  if (separate_ && segment.pool->graph_pool == 0) release(segment);
}

std::unique_ptr<vulkan::Buffer> Allocator::Impl::release(Segment& segment) {
  const Span span = segment.buffer->span();
  segment.pool->forget(segment);
  ledger_.remove_segment(segment);
  if (segment.buffer->host() != nullptr) segments_by_host_end_.erase(segment.buffer->host() + span.size);
  return std::move(segments_.extract(span.end()).mapped().buffer);
}

std::vector<std::unique_ptr<vulkan::Buffer>> Allocator::Impl::release_closed_pools() {
  const auto lock = acquire(mutex_);
  collect_drained();
  std::vector<std::unique_ptr<vulkan::Buffer>> buffers;
  for (auto it = segments_.begin(); it != segments_.end();) {
    Segment& segment = (it++)->second;
    const auto owner = graph_pools_.find(segment.pool->graph_pool);
    if (owner == graph_pools_.end() || owner->second.graphs != 0) continue;
    segment.pool->give_back_waiting();
    if (!detail::BlockPool::is_unused(segment)) continue;
    buffers.push_back(release(segment));
    if (--owner->second.segments == 0) graph_pools_.erase(owner);
  }
  return buffers;
}

void Allocator::Impl::empty_cache() {
  device_.drain();
  // A graph runs on any stream, and another thread may have replayed and ended one since that wait.
  if (const auto buffers = release_closed_pools(); !buffers.empty()) device_.drain();
  release_idle();
}

void Allocator::Impl::release_idle() {
  const auto lock = acquire(mutex_);
  collect_drained();
  release_idle_of(nullptr);
  peak_active_bytes_ = 0;
}

size_t Allocator::Impl::release_idle_of(const detail::BlockPool* pool) {
  size_t unused = 0;
  for (auto it = segments_.begin(); it != segments_.end();) {
    Segment& segment = (it++)->second;
    if (segment.pool->graph_pool != 0 || (pool != nullptr && segment.pool != pool)) continue;
    segment.pool->give_back_waiting();
    if (!detail::BlockPool::is_unused(segment)) continue;
    ++unused;
    detail::StreamState* stream = segment.pool->stream;
    if (stream == nullptr || has_finished(*stream, segment.last_batch)) release(segment);
  }
  return unused;
}

std::string Allocator::Impl::describe_usage() const {
  const DeviceProperties& properties = device_.context.adapter().properties;
  const auto lock = acquire(mutex_);
  const MemoryStats& stats = ledger_.stats();
  const uint64_t allocated = stats.allocated_bytes.current;
  std::string text = "device " + std::to_string(device_.index) + " (" + properties.name + "), which has " +
                     describe_bytes(properties.total_memory) + ". " + describe_bytes(allocated) +
                     " is allocated, and " + describe_bytes(stats.reserved_bytes.current - allocated) +
                     " more is reserved but unallocated.";
  if (limit_ != UINT64_MAX) text += " The limit is set to " + describe_bytes(limit_) + ".";
  return text;
}

std::string Allocator::Impl::describe_shortage(uint64_t bytes) const {
  const bool pinned = this == &device_.pinned.impl();
  if (!pinned && this != &device_.tensors.impl()) return device_.describe_own_shortage(bytes);
  std::string message = "Ingot is out of memory. Tried to allocate " + describe_bytes(bytes) +
                        (pinned ? " of pinned memory" : "") + " on " + describe_usage();
  if (const uint64_t most = device_.memory.max_size(); bytes > most) {
    message += " The driver allows " + describe_bytes(most) + " in one allocation.";
  }
  return message;
}

void Allocator::Impl::require_own(const Stream& stream) const {
  if (&stream.device().state() != &device_) fail(ErrorKind::InvalidArgument, "the stream belongs to another device");
}

detail::Block* Allocator::Impl::find_in(const Segment& segment, uint64_t offset) {
  const uint64_t address = segment.buffer->span().address + offset;
  Block* block = segment.first;
  while (address >= block->span.address + block->size) block = block->after;
  return block->status == Block::Status::Live && address < block->span.end() ? block : nullptr;
}

Allocator::Allocator(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Allocator::~Allocator() = default;

Allocation* Allocator::allocate(uint64_t bytes, Stream& stream) {
  impl_->require_own(stream);
  if (impl_->kind_ != vulkan::MemoryKind::Device) {
    fail(ErrorKind::InvalidArgument, "pinned memory belongs to no stream, because the host does not follow one");
  }
  if (bytes == 0) return nullptr;
  Allocation* allocation = impl_->allocate(bytes, &stream);
  allocation->allocator = this;
  return allocation;
}

Allocation* Allocator::allocate(uint64_t bytes) {
  if (bytes == 0) return nullptr;
  Allocation* allocation = impl_->allocate(bytes, nullptr);
  allocation->allocator = this;
  return allocation;
}

void Allocator::free(void* allocation) noexcept {
  if (allocation == nullptr || !detail::driver_is_usable()) return;
  auto* block = static_cast<detail::Block*>(static_cast<Allocation*>(allocation));
  block->allocator->impl_->free(block);
}

void Allocator::record_stream(Allocation& allocation, Stream& stream) {
  Impl& owner = *allocation.allocator->impl_;
  owner.require_own(stream);
  auto& block = static_cast<detail::Block&>(allocation);
  const auto lock = acquire(owner.mutex_);
  if (block.segment->pool->stream != &stream.state()) owner.add_user(block, stream.state());
}

Allocation* Allocator::find(uint64_t address) const {
  const auto lock = acquire(impl_->mutex_);
  const auto found = impl_->segments_.upper_bound(address);
  if (found == impl_->segments_.end()) return nullptr;
  const uint64_t start = found->second.buffer->span().address;
  return address >= start ? Impl::find_in(found->second, address - start) : nullptr;
}

Allocation* Allocator::find_host(const void* pointer) const {
  const auto* byte = static_cast<const std::byte*>(pointer);
  const auto lock = acquire(impl_->mutex_);
  const auto found = impl_->segments_by_host_end_.upper_bound(byte);
  if (found == impl_->segments_by_host_end_.end()) return nullptr;
  const std::byte* start = found->second->buffer->host();
  return std::less<>()(byte, start) ? nullptr : Impl::find_in(*found->second, byte - start);
}

void Allocator::empty_cache() {
  impl_->device_.drain(detail::Interruptible::Yes);
  impl_->empty_cache();
}

void Allocator::set_limit(uint64_t bytes) {
  const auto lock = acquire(impl_->mutex_);
  impl_->limit_ = bytes;
}

uint64_t Allocator::limit() const {
  const auto lock = acquire(impl_->mutex_);
  return impl_->limit_;
}

uint64_t Allocator::available_device_bytes() const {
  const Impl& tensors = impl_->device_.tensors.impl();
  const auto lock = acquire(tensors.mutex_);
  return tensors.budget_left();
}

MemoryStats Allocator::stats() const {
  const auto lock = acquire(impl_->mutex_);
  return impl_->ledger_.stats();
}

std::vector<SegmentInfo> Allocator::segments() const {
  using State = BlockInfo::State;
  const auto lock = acquire(impl_->mutex_);
  std::vector<SegmentInfo> segments;
  for (const auto& [end, segment] : impl_->segments_) {
    std::vector<BlockInfo> blocks;
    for (const detail::Block* block = segment.first; block != nullptr; block = block->after) {
      const Span span{block->span.address, block->size};
      if (block->active) {
        const bool live = block->status == detail::Block::Status::Live;
        blocks.push_back({span, block->span.size, live ? State::Allocated : State::AwaitingStreams});
      } else if (!blocks.empty() && blocks.back().state == State::Free) {
        blocks.back().span.size += span.size;  // a small block that is waiting its turn has not been merged yet
      } else {
        blocks.push_back({span});
      }
    }
    const detail::StreamState* stream = segment.pool->stream;
    segments.push_back({segment.buffer->span(), stream != nullptr ? stream->id : -1, segment.pool->graph_pool,
                        segment.large, std::move(blocks)});
  }
  return segments;
}

void Allocator::reset_peak_stats() {
  const auto lock = acquire(impl_->mutex_);
  impl_->ledger_.reset_peaks();
}

void Allocator::reset_accumulated_stats() {
  const auto lock = acquire(impl_->mutex_);
  impl_->ledger_.reset_totals();
}

}  // namespace ingot
