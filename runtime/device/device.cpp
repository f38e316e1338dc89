#include "runtime/device.h"

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "runtime/device/device_state.h"
#include "runtime/device/refusals.h"
#include "runtime/os/platform.h"
#include "runtime/stream/stream_state.h"

namespace ingot {
namespace {

std::array<std::atomic<Device*>, Device::kMaxCount> open_devices;

// What the drivers offer, found once.
struct Inventory {
  Inventory() {
    platform::call_in_forked_child([] { detail::process_phase = detail::ProcessPhase::Forked; });
    try {
      instance = std::make_unique<vulkan::Instance>();
      adapters = vulkan::find_adapters(*instance, refusals);
      if (adapters.size() > Device::kMaxCount) adapters.erase(adapters.begin() + Device::kMaxCount, adapters.end());
    } catch (const std::exception& error) {
      problem = error.what();
    }
  }

  std::unique_ptr<vulkan::Instance> instance;
  std::vector<vulkan::Adapter> adapters;
  std::vector<std::string> refusals;
  std::string problem;
  std::mutex opening;
};

Inventory& inventory() {
  static auto* found = new Inventory();
  return *found;
}

const vulkan::Adapter& adapter(int index) {
  const Inventory& found = inventory();
  if (found.adapters.empty()) fail(ErrorKind::Unavailable, "Ingot has no device: " + found.problem);
  if (index < 0 || index >= device_count()) {
    fail(ErrorKind::InvalidArgument, "invalid device index " + std::to_string(index) + ": Ingot has " +
                                         std::to_string(device_count()) + " device(s)");
  }
  return found.adapters[index];
}

void at_exit() {
  if (!detail::driver_is_usable()) return;
  finish_all_devices();
  detail::process_phase = detail::ProcessPhase::Exiting;
}

Device& open_device(int index) {
  detail::require_not_forked();
  const vulkan::Adapter& chosen = adapter(index);
  const std::lock_guard lock(inventory().opening);
  std::atomic<Device*>& slot = open_devices.at(index);
  if (slot == nullptr) {
    auto* opened = new Device(std::make_unique<detail::DeviceState>(chosen, index));
    opened->state().flusher.start(opened->state());
    slot = opened;
    // Exit handlers run newest first, so this one comes before those that the driver has just registered.
    std::atexit(at_exit);
  }
  return *slot;
}

}  // namespace

Device::Device(std::unique_ptr<detail::DeviceState> state)
    : state_(std::move(state)), index_(state_->index), properties_(&state_->context.adapter().properties) {}

Device::~Device() = default;

Allocator& Device::allocator() {
  return state_->tensors;
}

Allocator& Device::pinned_allocator() {
  return state_->pinned;
}

Stream& Device::stream(int id) {
  return state_->stream(*this, id);
}

Stream& Device::next_stream() {
  return stream(1 + static_cast<int>(state_->streams_handed_out++ % (kMaxStreams - 1)));
}

void Device::synchronize() {
  state_->context.require_alive();
  state_->for_each_stream([](detail::StreamState& stream) {
    if (!stream.is_capturing()) return;
    const auto lock = stream.lock();
    if (stream.capture() && stream.capture()->thread == std::this_thread::get_id()) {
      stream.refuse_capture("waiting for the device");
    }
  });
  state_->drain(detail::Interruptible::Yes);
  state_->for_each_stream([](detail::StreamState& stream) { stream.wait(0); });
}

int device_count() noexcept {
  return static_cast<int>(inventory().adapters.size());
}

std::string unavailable_reason() {
  return inventory().problem;
}

std::vector<std::string> refused_devices() {
  return inventory().refusals;
}

const DeviceProperties& device_properties(int index) {
  return adapter(index).properties;
}

Device& device(int index) {
  return is_device_open(index) ? *open_devices.at(index) : open_device(index);
}

bool is_device_open(int index) noexcept {
  return index >= 0 && index < Device::kMaxCount && open_devices.at(index) != nullptr;
}

bool is_forked_child() noexcept {
  return detail::process_phase == detail::ProcessPhase::Forked;
}

void finish_all_devices() noexcept {
  if (!detail::driver_is_usable()) return;
  for (Device* opened : open_devices) {
    if (opened == nullptr) continue;
    try {
      opened->state().drain();
      opened->state().for_each_stream([](detail::StreamState& stream) {
        if (const std::optional<Error> error = stream.collect_reports()) {
          std::fprintf(stderr, "ingot: a kernel reported an error that nothing waited for: %s\n", error->what());
        }
      });
      opened->state().pipelines.save_cache();
    } catch (const std::exception&) {
      // Work from before a loss may still be running, and would outlive the driver.
      opened->state().context.wait_until_idle();
    }
  }
}

}  // namespace ingot
