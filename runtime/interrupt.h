// Lets a program give up a wait for the device, as on Ctrl-C.
#pragma once

#include "runtime/api.h"

namespace ingot {

// A thread that waits for the device calls this at least ten times a second, unless it has an encoder or a command
// buffer open. A wait that the program did not ask for, as for memory, begins to do so after a second. To end the wait,
// the check throws. The device's work goes on, and the device stays usable.
using InterruptCheck = void (*)();
INGOT_API void set_interrupt_check(InterruptCheck check);

namespace detail {

void run_interrupt_check();

}  // namespace detail
}  // namespace ingot
