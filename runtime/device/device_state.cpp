#include "runtime/device/device_state.h"

#include <thread>

#include "runtime/base/bytes.h"
#include "runtime/interrupt.h"
#include "runtime/memory/allocator_impl.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {

using vulkan::MemoryKind;

DeviceState::DeviceState(const vulkan::Adapter& adapter, int device_index)
    : index(device_index),
      context(adapter),
      memory(context),
      pipelines(context),
      timestamps(context),
      tensors(std::make_unique<Allocator::Impl>(*this, MemoryKind::Device)),
      pinned(std::make_unique<Allocator::Impl>(*this, MemoryKind::Host)),
      staging(std::make_unique<Allocator::Impl>(*this, MemoryKind::Host)),
      tables(std::make_unique<Allocator::Impl>(*this, MemoryKind::Shared)) {
  context.set_memory_holder(*this);
}

Stream& DeviceState::stream(Device& device, int id) {
  if (id < 0 || id >= Device::kMaxStreams) fail(ErrorKind::InvalidArgument, "there is no stream " + std::to_string(id));
  std::atomic<Stream*>& slot = streams_.at(id);
  if (Stream* known = slot.load()) return *known;
  context.require_alive();
  const std::lock_guard lock(mutex_);
  if (slot == nullptr) slot = new Stream(device, std::make_unique<StreamState>(*this, id));
  return *slot;
}

void DeviceState::commit_all(std::chrono::milliseconds patience, const std::function<void()>& meanwhile) {
  std::array<uint64_t, Device::kMaxStreams> ends{};
  for_each_stream([&](StreamState& stream) { ends.at(stream.id) = stream.recorder.end(); });
  const auto start = std::chrono::steady_clock::now();
  // Blocking on a lock could deadlock with a thread that holds it and is draining too. Here each submits its own.
  while (true) {
    bool waiting = false;
    for_each_stream([&](StreamState& stream) {
      waiting |= stream.recorder.submitted() < ends.at(stream.id) && !stream.try_commit();
    });
    using std::chrono::duration_cast;
    if (!waiting || duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start) > patience)
      return;
    if (meanwhile) meanwhile();
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void DeviceState::drain(Interruptible interruptible) {
  context.require_alive();
  std::function<void()> meanwhile;
  if (interruptible == Interruptible::Yes) meanwhile = [this] { check_interrupt(); };
  commit_all(std::chrono::milliseconds::max(), meanwhile);
  wait_for_submitted(meanwhile);
}

void DeviceState::wait_for_submitted(const std::function<void()>& meanwhile) {
  std::array<uint64_t, Device::kMaxStreams> ends{};
  for_each_stream([&](StreamState& stream) { ends.at(stream.id) = stream.recorder.submitted(); });
  for_each_stream([&](StreamState& stream) { stream.recorder.timeline().wait(ends.at(stream.id), meanwhile); });
}

void DeviceState::check_interrupt() {
  // The check may take a lock of its own, such as Python's, whose holder may be waiting for the stream.
  bool holds_stream = false;
  for_each_stream([&](StreamState& stream) { holds_stream |= stream.is_held_by_caller(); });
  if (!holds_stream) run_interrupt_check();
}

void DeviceState::make_room() {
  // A thread that keeps its stream for longer may be waiting for a lock of the caller's.
  commit_all(std::chrono::seconds(1), nullptr);
  wait_for_submitted(nullptr);
  for (Allocator* allocator : {&tensors, &pinned, &staging, &tables}) allocator->impl().release_idle();
}

std::string DeviceState::describe_memory() {
  return tensors.impl().describe_usage();
}

std::string DeviceState::describe_own_shortage(uint64_t bytes) {
  return "Ingot is out of memory. Tried to allocate " + describe_bytes(bytes) + " for its own use on " +
         describe_memory();
}

std::unique_ptr<vulkan::Buffer> DeviceState::allocate_internal(MemoryKind kind, uint64_t size) {
  if (auto buffer = memory.try_allocate(kind, size)) return buffer;
  tensors.impl().empty_cache();
  make_room();
  if (auto buffer = memory.try_allocate(kind, size)) return buffer;
  fail(ErrorKind::OutOfMemory, describe_own_shortage(size));
}

}  // namespace ingot::detail
