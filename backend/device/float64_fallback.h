// On a device without float64, ops that compute in double run on the CPU, through the counted fallback.
//
// A boxed kernel is put in front of each of ours, and decides from the arguments alone, before anything is written.
// It is registered only in a process that has such a device, so others pay nothing.
#pragma once

namespace ingot {

// Call once, before the first tensor is made on a device.
void register_float64_fallback();

}  // namespace ingot
