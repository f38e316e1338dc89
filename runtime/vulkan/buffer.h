#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <shared_mutex>

#include "runtime/command/command.h"
#include "runtime/vulkan/context.h"

namespace ingot::vulkan {

enum class MemoryKind : uint8_t {
  Device,
  Host,    // mapped, coherent, and fast for the host to read
  Shared,  // mapped and coherent; on the device where possible, so the host should only write it
};

class Memory;

// A VkBuffer with a driver allocation of its own.
class Buffer {
 public:
  static constexpr uint64_t kAlignment = 256;

  ~Buffer();

  Span span() const { return span_; }
  std::byte* host() const { return host_; }
  detail::Location at(uint64_t offset) const {
    return {span_.address + offset, buffer_.get(), skipped_ + offset, host_ != nullptr};
  }

 private:
  friend class Memory;
  explicit Buffer(Memory& owner) : owner_(owner) {}

  Memory& owner_;
  Handle<VkDeviceMemory> memory_;
  Handle<VkBuffer> buffer_;
  Span span_;
  uint64_t skipped_ = 0;  // to align the address
  std::byte* host_ = nullptr;
};

// Makes a device's buffers and finds them by address.
class Memory {
 public:
  explicit Memory(Context& context) : context_(context) {}

  // Null when memory has run out.
  std::unique_ptr<Buffer> try_allocate(MemoryKind kind, uint64_t size);
  // The most that one buffer can hold.
  uint64_t max_size() const;

  // Fails unless one buffer holds the whole span.
  detail::Location locate(Span span, const char* op) const;

 private:
  friend class Buffer;
  std::unique_ptr<Buffer> create(MemoryKind kind, uint64_t size, uint64_t slack);

  Context& context_;
  mutable std::shared_mutex mutex_;
  std::map<uint64_t, const Buffer*> by_end_;
};

}  // namespace ingot::vulkan
