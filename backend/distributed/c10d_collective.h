// The life of a collective on the device, after its tensors have been staged.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "backend/distributed/c10d_work.h"
#include "backend/distributed/peer_errors.h"
#include "backend/distributed/staging.h"

namespace ingot {

// A call of one of PyTorch's c10d ops, whose last result is gloo's Work.
struct HostCall {
  c10::OperatorHandle op;
  c10::DispatchKeySet keys;
  torch::jit::Stack arguments;
  PeerErrors peer_errors;
};

// Makes the call when the current stream has filled the staging buffers and the earlier calls of `group` have started.
// When gloo has finished, it writes them back and completes `work`. None of that holds up the caller.
void launch_collective(const void* group, c10::Device device, HostCall call, Staging staging,
                       c10::intrusive_ptr<StagedWork> work);

}  // namespace ingot
