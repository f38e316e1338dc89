#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "runtime/allocator.h"
#include "runtime/stream.h"
#include "runtime/stream/device_services.h"

namespace ingot::detail {

// An open device, with the public faces of its allocators and streams.
class DeviceState final : public DeviceServices {
 public:
  using DeviceServices::DeviceServices;

  void for_each_stream(const auto& visit) {
    for (const auto& slot : public_streams) {
      if (Stream* stream = slot.load()) visit(stream->state());
    }
  }

  Allocator public_tensors{*this, tensors};
  Allocator public_pinned{*this, pinned};
  std::mutex stream_creation;
  std::array<std::atomic<Stream*>, kMaxStreams> public_streams{};
  std::atomic<unsigned> streams_handed_out = 0;
};

}  // namespace ingot::detail
