// Mapped memory for bytes that a stream's work reads once: arguments and uploads.
#pragma once

#include <memory>
#include <vector>

#include "runtime/stream/recorder.h"
#include "runtime/vulkan/buffer.h"

namespace ingot::detail {

class DeviceState;

class Ring {
 public:
  static constexpr uint64_t kAlignment = 64;

  struct Piece {
    std::byte* host = nullptr;
    uint64_t address = 0;
    vulkan::Location location;
  };

  Ring(DeviceState& device, Recorder& recorder, vulkan::MemoryKind kind, uint64_t chunk_size, size_t chunks)
      : device_(device), recorder_(recorder), kind_(kind), chunk_size_(chunk_size), chunks_(chunks) {}

  uint64_t max_size() const { return chunk_size_; }
  // The piece is for the very next command. This may submit and wait, so it comes before Recorder::begin_command.
  Piece take(uint64_t size);

 private:
  struct Chunk {
    std::unique_ptr<vulkan::Buffer> buffer;  // made when first reached
    uint64_t last_batch = 0;
  };

  DeviceState& device_;
  Recorder& recorder_;
  vulkan::MemoryKind kind_;
  uint64_t chunk_size_;
  std::vector<Chunk> chunks_;
  size_t current_ = 0;
  uint64_t used_ = 0;
};

}  // namespace ingot::detail
