#include "runtime/memory/caching_allocator.h"

#include <bit>

#include "runtime/base/bytes.h"
#include "runtime/os/settings.h"

namespace ingot::detail {
namespace {

// Small blocks have segments of their own, so that they neither pin nor fragment large ones.
constexpr uint64_t kLargestSmall = kMiB;
constexpr uint64_t kPage = 2 * kMiB;
constexpr uint64_t kSharedSegment = 16 * kMiB;
constexpr uint64_t kCacheAllowance = 128 * kMiB;  // a cache this small is never trimmed

uint64_t min_remainder(uint64_t size) {
  return size <= kLargestSmall ? kBlockAlignment : kLargestSmall + 1;
}

void for_each_bit(uint64_t bits, const auto& visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

uint64_t bit(int index) {
  return uint64_t{1} << index;
}

vulkan::MemoryKind memory_kind(CachingAllocator::Role role) {
  if (role == CachingAllocator::Role::Tensors) return vulkan::MemoryKind::Device;
  return role == CachingAllocator::Role::Constants ? vulkan::MemoryKind::Shared : vulkan::MemoryKind::Host;
}

std::unique_lock<std::mutex> acquire(std::mutex& mutex) {
  require_driver();
  return std::unique_lock(mutex);
}

}  // namespace

CachingAllocator::CachingAllocator(Role role, MemoryOwner& owner, vulkan::Context& context, vulkan::Memory& memory,
                                   StreamSet& streams)
    : role_(role),
      owner_(owner),
      context_(context),
      memory_(memory),
      streams_(streams),
      separate_(debug_options().separate) {}

void CachingAllocator::open_pool(PoolId id) {
  const auto lock = acquire(mutex_);
  GraphPool& opened = graph_pools_[id];
  ++opened.graphs;
  for (BlockPool& pool : opened.pools) pool.graph_pool = id;
}

void CachingAllocator::close_pool(PoolId id) {
  const std::lock_guard lock(mutex_);
  GraphPool& closed = graph_pools_.at(id);
  if (--closed.graphs == 0 && closed.segments == 0) graph_pools_.erase(id);
}

Block* CachingAllocator::hold(uint64_t address, PoolId except) {
  const auto lock = acquire(mutex_);
  Block* block = find_locked(address);
  if (block == nullptr || block->segment->pool->graph_pool == except) return nullptr;
  ++block->holds;
  return block;
}

void CachingAllocator::release_hold(Block& block, const std::set<StreamProgress*>& users) {
  const std::lock_guard lock(mutex_);
  for (StreamProgress* user : users) {
    if (user != block.segment->pool->stream) add_user(block, *user);
  }
  if (--block.holds == 0 && block.status == Block::Status::Held) recycle(&block);
}

CachingAllocator::Pools& CachingAllocator::pools_for(StreamProgress* stream) {
  if (stream == nullptr) return pools_.back();
  if (const PoolId id = stream->capture_pool(); id != 0) [[unlikely]] {
    if (const auto found = graph_pools_.find(id); found != graph_pools_.end()) return found->second.pools;
  }
  return pools_.at(stream->id);
}

Block* CachingAllocator::allocate(uint64_t bytes, StreamProgress* stream) {
  if (Block* block = try_allocate(bytes, stream, Bound::Budget)) return block;
  if (role_ == Role::Tensors) empty_cache(Wait::Implicit);
  owner_.make_room();
  Block* block = try_allocate(bytes, stream, Bound::Heap);
  auto lock = acquire(mutex_);
  stats_.count_retry();
  if (block != nullptr) return block;
  stats_.count_failure();
  lock.unlock();
  fail(ErrorKind::OutOfMemory, describe_shortage(bytes));
}

Block* CachingAllocator::try_allocate(uint64_t bytes, StreamProgress* stream, Bound bound) {
  if (bytes > context_.adapter().properties.total_memory) return nullptr;
  const uint64_t size = align_up(bytes, kBlockAlignment);
  const auto lock = acquire(mutex_);
  if (awaited_streams_ != 0) collect_deferred();

  BlockPool& pool = pools_for(stream).at(size > kLargestSmall ? 1 : 0);
  pool.stream = stream;
  Block* block = pool.take(size, min_remainder(size));
  if (block == nullptr) block = take_from_new_segment(pool, size, bound);
  if (block == nullptr) return nullptr;

  const vulkan::Buffer& buffer = *block->segment->buffer;
  block->owner = this;
  block->span.size = bytes;
  block->host = buffer.host() != nullptr ? buffer.host() + (block->span.address - buffer.span().address) : nullptr;
  stats_.allocate(*block);
  peak_active_bytes_ = std::max(peak_active_bytes_, stats_.stats().active_bytes.current);
  return block;
}

// Some drivers never refuse: RADV spills to the host's memory, and lavapipe overcommits. So we keep the count
// ourselves.
uint64_t CachingAllocator::room(Bound bound) const {
  const uint64_t reserved = stats_.stats().reserved_bytes.current;
  const auto left_of = [&](uint64_t total) { return total - std::min(total, reserved); };
  if (role_ != Role::Tensors) return left_of(limit_);
  if (bound == Bound::Budget) return std::min(left_of(limit_), memory_.bytes_left());
  return left_of(limit_ != UINT64_MAX ? limit_ : context_.adapter().properties.total_memory);
}

// A tensor that grows step by step fits none of the segments that it leaves behind, and their sum is quadratic.
bool CachingAllocator::is_outgrowing_cache(uint64_t size) const {
  const MemoryStats& stats = stats_.stats();
  const uint64_t needed = std::max(peak_active_bytes_, stats.active_bytes.current + size);
  return stats.reserved_bytes.current + size > needed + needed / 2 + kCacheAllowance;
}

Block* CachingAllocator::take_from_new_segment(BlockPool& pool, uint64_t size, Bound bound) {
  context_.require_alive();
  const bool shares = size > kLargestSmall && size <= kSharedSegment / 2;
  // Only segments that are smaller than the new one go, so a loop that repeats its sizes soon stops missing.
  const bool grows = size > kSharedSegment / 2 && is_outgrowing_cache(size) && release_idle_of(&pool) != 0;
  const uint64_t most = room(bound);
  const auto try_size = [&](uint64_t bytes) {
    return bytes <= most ? memory_.try_allocate(memory_kind(role_), bytes) : nullptr;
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
  stats_.add_segment(segment);
  if (pool.graph_pool != 0) ++graph_pools_.at(pool.graph_pool).segments;
  return pool.take_from(segment, size, min_remainder(size));
}

void CachingAllocator::free(Block* block) {
  if (role_ != Role::Constants) owner_.on_free(block->span);
  const std::lock_guard lock(mutex_);
  std::atomic_ref(block->frees).store(block->frees + 1, std::memory_order_relaxed);
  stats_.free(*block);
  if (block->holds == 0) return recycle(block);
  block->status = Block::Status::Held;
}

void CachingAllocator::recycle(Block* block) {
  if (StreamProgress* own = block->segment->pool->stream) {
    block->segment->last_batch = own->end();
    if (separate_) add_user(*block, *own);
  }
  for_each_bit(block->other_streams, [&](int id) {
    DeferredFrees& frees = deferred_.at(id);
    const uint64_t batch = frees.stream->end();
    if (frees.stream->timeline.known_reached(batch) && frees.stream->has_finished_issued(batch)) {
      block->other_streams &= ~bit(id);
    } else {
      frees.blocks.emplace_back(batch, block);
      awaited_streams_ |= bit(id);
    }
  });
  block->status = Block::Status::Deferred;
  if (block->other_streams != 0) return;
  if (BlockPool& pool = *block->segment->pool; pool.stream != nullptr && !separate_) {
    stats_.retire(*block);
    pool.quarantine(block);
  } else {
    reclaim(block);
  }
}

void CachingAllocator::add_user(Block& block, StreamProgress& stream) {
  deferred_.at(stream.id).stream = &stream;
  block.other_streams |= bit(stream.id);
}

void CachingAllocator::collect_deferred() {
  for_each_bit(awaited_streams_, [&](int id) {
    DeferredFrees& frees = deferred_.at(id);
    while (!frees.blocks.empty()) {
      const auto [batch, block] = frees.blocks.front();
      if (!frees.stream->has_finished_issued(batch)) return;
      frees.blocks.pop_front();
      block->other_streams &= ~bit(id);
      if (block->other_streams == 0) reclaim(block);
    }
    awaited_streams_ &= ~bit(id);
  });
}

void CachingAllocator::reclaim(Block* block) {
  Segment& segment = *block->segment;
  stats_.retire(*block);
  segment.pool->give_back(block);
  if (separate_ && segment.pool->graph_pool == 0) release(segment);
}

std::unique_ptr<vulkan::Buffer> CachingAllocator::release(Segment& segment) {
  const Span span = segment.buffer->span();
  segment.pool->forget(segment);
  stats_.remove_segment(segment);
  if (segment.buffer->host() != nullptr) segments_by_host_end_.erase(segment.buffer->host() + span.size);
  return std::move(segments_.extract(span.end()).mapped().buffer);
}

std::vector<std::unique_ptr<vulkan::Buffer>> CachingAllocator::release_closed_pools() {
  const auto lock = acquire(mutex_);
  collect_deferred();
  std::vector<std::unique_ptr<vulkan::Buffer>> buffers;
  for (auto it = segments_.begin(); it != segments_.end();) {
    Segment& segment = (it++)->second;
    const auto owner = graph_pools_.find(segment.pool->graph_pool);
    if (owner == graph_pools_.end() || owner->second.graphs != 0) continue;
    segment.pool->flush_quarantine();
    if (!BlockPool::is_unused(segment)) continue;
    buffers.push_back(release(segment));
    if (--owner->second.segments == 0) graph_pools_.erase(owner);
  }
  return buffers;
}

void CachingAllocator::empty_cache(Wait wait) {
  streams_.drain(wait);
  // A graph runs on any stream, and another thread may have replayed and ended one since that wait.
  if (const auto buffers = release_closed_pools(); !buffers.empty()) streams_.drain(Wait::Implicit);
  release_idle();
}

void CachingAllocator::release_idle() {
  const auto lock = acquire(mutex_);
  collect_deferred();
  release_idle_of(nullptr);
  peak_active_bytes_ = 0;
}

size_t CachingAllocator::release_idle_of(const BlockPool* pool) {
  size_t unused = 0;
  for (auto it = segments_.begin(); it != segments_.end();) {
    Segment& segment = (it++)->second;
    if (segment.pool->graph_pool != 0 || (pool != nullptr && segment.pool != pool)) continue;
    segment.pool->flush_quarantine();
    if (!BlockPool::is_unused(segment)) continue;
    ++unused;
    StreamProgress* stream = segment.pool->stream;
    if (stream == nullptr || stream->has_finished_issued(segment.last_batch)) release(segment);
  }
  return unused;
}

std::string CachingAllocator::describe_usage() const {
  const auto lock = acquire(mutex_);
  const uint64_t allocated = stats_.stats().allocated_bytes.current;
  std::string text = describe_bytes(allocated) + " is allocated, and " +
                     describe_bytes(stats_.stats().reserved_bytes.current - allocated) +
                     " more is reserved but unallocated.";
  if (limit_ != UINT64_MAX) text += " The limit is set to " + describe_bytes(limit_) + ".";
  return text;
}

std::string CachingAllocator::describe_shortage(uint64_t bytes) const {
  std::string message = "Ingot is out of memory. Tried to allocate " + describe_bytes(bytes);
  if (role_ != Role::Tensors && role_ != Role::Pinned)
    return message + " for its own use on " + owner_.describe_memory();
  message += (role_ == Role::Pinned ? " of pinned memory on " : " on ") + owner_.describe_device() + describe_usage();
  if (const uint64_t most = memory_.max_size(); bytes > most) {
    message += " The driver allows " + describe_bytes(most) + " in one allocation.";
  }
  return message;
}

Block* CachingAllocator::find_in(const Segment& segment, uint64_t offset) {
  const uint64_t address = segment.buffer->span().address + offset;
  Block* block = segment.first;
  while (address >= block->span.address + block->size) block = block->after;
  return block->status == Block::Status::Live && address < block->span.end() ? block : nullptr;
}

Block* CachingAllocator::find_locked(uint64_t address) const {
  const auto found = segments_.upper_bound(address);
  if (found == segments_.end()) return nullptr;
  const uint64_t start = found->second.buffer->span().address;
  return address >= start ? find_in(found->second, address - start) : nullptr;
}

Block* CachingAllocator::find(uint64_t address) const {
  const auto lock = acquire(mutex_);
  return find_locked(address);
}

Block* CachingAllocator::find_host(const void* pointer) const {
  const auto* byte = static_cast<const std::byte*>(pointer);
  const auto lock = acquire(mutex_);
  const auto found = segments_by_host_end_.upper_bound(byte);
  if (found == segments_by_host_end_.end()) return nullptr;
  const std::byte* start = found->second->buffer->host();
  return std::less<>()(byte, start) ? nullptr : find_in(*found->second, byte - start);
}

void CachingAllocator::record_stream(Block& block, StreamProgress& stream) {
  const auto lock = acquire(mutex_);
  if (block.segment->pool->stream != &stream) add_user(block, stream);
}

void CachingAllocator::set_limit(uint64_t bytes) {
  const auto lock = acquire(mutex_);
  limit_ = bytes;
}

uint64_t CachingAllocator::limit() const {
  const auto lock = acquire(mutex_);
  return limit_;
}

uint64_t CachingAllocator::available_bytes() const {
  require_driver();
  return memory_.bytes_left();
}

MemoryStats CachingAllocator::stats() const {
  const auto lock = acquire(mutex_);
  return stats_.stats();
}

std::vector<SegmentInfo> CachingAllocator::segments() const {
  using State = BlockInfo::State;
  const auto lock = acquire(mutex_);
  std::vector<SegmentInfo> segments;
  for (const auto& [end, segment] : segments_) {
    std::vector<BlockInfo> blocks;
    for (const Block* block = segment.first; block != nullptr; block = block->after) {
      const Span span{block->span.address, block->size};
      if (block->active) {
        const bool live = block->status == Block::Status::Live;
        blocks.push_back({span, block->span.size, live ? State::Allocated : State::AwaitingStreams});
      } else if (!blocks.empty() && blocks.back().state == State::Free) {
        blocks.back().span.size += span.size;  // a small block that is in quarantine has not been merged yet
      } else {
        blocks.push_back({span});
      }
    }
    const StreamProgress* stream = segment.pool->stream;
    segments.push_back({segment.buffer->span(), stream != nullptr ? stream->id : -1, segment.pool->graph_pool,
                        segment.large, std::move(blocks)});
  }
  return segments;
}

void CachingAllocator::reset_peak_stats() {
  const auto lock = acquire(mutex_);
  stats_.reset_peaks();
}

void CachingAllocator::reset_accumulated_stats() {
  const auto lock = acquire(mutex_);
  stats_.reset_totals();
}

}  // namespace ingot::detail
