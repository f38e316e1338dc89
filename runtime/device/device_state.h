#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>

#include "runtime/allocator.h"
#include "runtime/device.h"
#include "runtime/stream.h"
#include "runtime/stream/flusher.h"
#include "runtime/vulkan/buffer.h"
#include "runtime/vulkan/context.h"
#include "runtime/vulkan/pipelines.h"
#include "runtime/vulkan/timestamps.h"

namespace ingot::detail {

// Whether a wait is one that the program asked for, which its InterruptCheck may end.
enum class Interruptible : bool { No, Yes };

// An open device. Once it has been handed out it is never destroyed, so its threads need no stopping.
class DeviceState final : public vulkan::MemoryHolder {
 public:
  DeviceState(const vulkan::Adapter& adapter, int device_index);

  Stream& stream(Device& device, int id);
  void for_each_stream(const auto& visit) {
    for (const auto& slot : streams_) {
      if (Stream* stream = slot.load()) visit(stream->state());
    }
  }

  // Waits for all recorded work, leaving kernels' reports alone. The caller may hold a stream's lock.
  void drain(Interruptible interruptible = Interruptible::No);
  // Runs the program's InterruptCheck, unless this thread holds a stream.
  void check_interrupt();

  // The caller may hold any lock but an allocator's.
  void make_room() override;
  std::string describe_memory() override;
  std::string describe_own_shortage(uint64_t bytes);
  // For the runtime's own use. Makes room if it has to.
  std::unique_ptr<vulkan::Buffer> allocate_internal(vulkan::MemoryKind kind, uint64_t size);

  const int index;
  vulkan::Context context;
  vulkan::Memory memory;
  vulkan::Pipelines pipelines;
  vulkan::Timestamps timestamps;
  Flusher flusher;
  std::atomic<unsigned> streams_handed_out = 0;

  Allocator tensors;
  Allocator pinned;
  Allocator staging;  // for downloads
  Allocator tables;   // for kernels' constants

 private:
  // Submits what has been recorded, but for streams that other threads still hold after `patience`.
  void commit_all(std::chrono::milliseconds patience, const std::function<void()>& meanwhile);
  void wait_for_submitted(const std::function<void()>& meanwhile);

  std::mutex mutex_;
  std::array<std::atomic<Stream*>, Device::kMaxStreams> streams_{};
};

}  // namespace ingot::detail
