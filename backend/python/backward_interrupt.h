// Ctrl-C during a backward pass that waits for the device. The main thread sleeps through the pass, and no other may
// run Python's signal handlers. So for as long as such a wait lasts, SIGINT is diverted to the waiting thread, which
// raises KeyboardInterrupt. Autograd carries that to the main thread.
#pragma once

namespace ingot {

// For autograd's thread to call ten times a second while it waits. `main_thread` is Python's identifier.
void check_sigint_in_backward(unsigned long main_thread);

}  // namespace ingot
