#pragma once

#include "runtime/device/device_resources.h"
#include "runtime/errors/error_sources.h"
#include "runtime/errors/fault_tracker.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/stream/flusher.h"

namespace ingot::detail {

// A device's resources, with the parts that watch all of its streams.
class DeviceServices : public DeviceResources {
 public:
  using DeviceResources::DeviceResources;

  void on_free(Span span) final {
    if (faults.is_tracking()) faults.on_free(span);
    if (captures.any()) [[unlikely]] {
      for (const auto& capture : captures.list()) capture->on_free(span);
    }
  }

  ErrorSinkPool error_sinks{*this};
  FaultTracker faults{streams};
  OpenCaptures captures;
  Flusher flusher;
};

}  // namespace ingot::detail
