#include "runtime/api/exit.h"

#include <cstdio>
#include <cstdlib>

#include "runtime/api/device_state.h"
#include "runtime/interrupt.h"
#include "runtime/os/platform.h"
#include "runtime/shader/compile_queue.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kInterruptedStatus = 130;  // as a shell reports SIGINT

std::array<std::atomic<DeviceState*>, kMaxDevices> open_devices;
std::atomic<Clock::time_point> deadline = Clock::time_point::max();
std::atomic<bool> interrupted_in_exit = false;
std::atomic<bool> has_unreported_error = false;

void for_each_device(const auto& visit) {
  for (DeviceState* device : open_devices) {
    if (device != nullptr) visit(*device);
  }
}

// Each is printed once, though this runs several times.
void print_unreported_errors(DeviceState& device) {
  static auto& mutex = *new std::mutex;
  static auto& printed = *new std::set<std::string>;
  for (const Error& error : device.faults.unreported_errors()) {
    has_unreported_error = true;
    const std::lock_guard lock(mutex);
    if (!printed.insert(error.what()).second) continue;
    std::fprintf(stderr, "ingot: a kernel reported an error that nothing waited for: %s\n", error.what());
  }
}

int at_exit(int status) {
  if (driver_is_usable()) {
    prepare_exit();
    if (driver_is_usable()) process_phase = ProcessPhase::Exiting;
    if (status == 0 && has_unreported_error) status = EXIT_FAILURE;
  }
  if (process_phase != ProcessPhase::Abandoned) return status;
  std::fflush(nullptr);
  std::_Exit(status == 0 && interrupted_in_exit ? kInterruptedStatus : status);
}

}  // namespace

void hurry_exit() {
  Clock::time_point unset = Clock::time_point::max();
  deadline.compare_exchange_strong(unset, Clock::now() + std::chrono::seconds(1));
}

bool is_exit_overdue() noexcept {
  try {
    run_interrupt_check();
  } catch (...) {
    interrupted_in_exit = true;
    hurry_exit();
  }
  try {
    for_each_device([](DeviceState& device) {
      if (device.streams.has_abandoned_work()) hurry_exit();
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device holds nothing up
  }
  return Clock::now() > deadline.load();
}

void prepare_exit() noexcept {
  if (!driver_is_usable()) return;
  struct Overdue {};
  const auto check = [] {
    if (is_exit_overdue()) throw Overdue();  // NOLINT(hicpp-exception-baseclass): no handler of errors may take it
  };
  for_each_device([&](DeviceState& device) {
    try {
      if (driver_is_usable()) device.streams.drain(check);
    } catch (const Overdue&) {
      process_phase = ProcessPhase::Abandoned;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): finish_open_devices meets the loss again
    }
  });
  finish_open_devices();
}

void finish_at_exit(DeviceState& device) {
  open_devices.at(device.index) = &device;
  // Exit handlers run newest first, so this one comes before those that the driver has just registered.
  platform::call_at_exit(at_exit);
}

void finish_open_devices() noexcept {
  if (!driver_is_usable()) return;
  finish_background_compiles();
  has_unreported_error = false;
  for_each_device([](DeviceState& device) {
    try {
      device.streams.drain(nullptr);
      device.for_each_stream([](StreamState& stream) { stream.show_printed_text(); });
      print_unreported_errors(device);
      device.pipelines.save_cache();
    } catch (const std::exception&) {
      // Work from before a loss may still be running, and would outlive the driver.
      device.context.wait_until_idle();
    }
  });
}

}  // namespace ingot::detail
