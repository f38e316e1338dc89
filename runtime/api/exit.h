// The end of a process. It waits for pending work, but Ctrl-C must end it even if a kernel never does.
#pragma once

#include <chrono>

#include "runtime/api.h"

namespace ingot::detail {

class DeviceState;

// From now on, the waits at exit get one more second in all.
INGOT_API void hurry_exit();
inline constexpr std::chrono::milliseconds kExitPollInterval(100);
// For such a wait to ask at that interval. It runs the program's InterruptCheck, and hurries if that throws, or if
// work is still running whose wait was interrupted.
INGOT_API bool is_exit_overdue() noexcept;

// Waits for pending work, and does what finish_all_devices does. If that becomes overdue, the driver is abandoned: it
// is not called again, and neither are its exit handlers.
INGOT_API void prepare_exit() noexcept;

// For a device that has just been opened.
void finish_at_exit(DeviceState& device);
void finish_open_devices() noexcept;

}  // namespace ingot::detail
