// PyTorch runs a backward pass on a thread for each device, which may still be freeing the pass's tensors after
// `backward` has returned. That takes the GIL, and asking for it while Python shuts down aborts the process.
#pragma once

#include <c10/core/Device.h>

namespace ingot {

// Remembers the device if the caller is in a backward pass.
void note_autograd_thread(c10::DeviceIndex index) noexcept;

// Waits until the threads of those devices have released every finished pass. The caller must not hold the GIL.
void settle_autograd_threads();

}  // namespace ingot
