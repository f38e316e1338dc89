// The host's side of format::Log: the memory, and what it takes to read the records of the kernels that were given it.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/kernel.h"
#include "runtime/error.h"
#include "runtime/vulkan/buffer.h"
#include "runtime/vulkan/timeline.h"

namespace ingot::detail {

class DeviceState;
class Variant;

// Only `any` is safe from any thread.
class KernelLog {
 public:
  struct Ticket {
    uint64_t address;
    uint32_t tag;
  };

  explicit KernelLog(DeviceState& device) : device_(device) {}

  // For a launch that will have finished when `timeline` reaches `batch`.
  Ticket enter(const std::shared_ptr<Variant>& variant, const vulkan::Timeline& timeline, uint64_t batch);

  bool any() const;
  // These clear what they return. No kernel may be using the log.
  std::string take_text();
  std::optional<Error> take_fault();

 private:
  // A library may end before its work, so this is a copy.
  struct Entry {
    uint32_t tag;
    uint64_t last_batch;
    format::Signature signature;
    format::DebugInfo debug;
    uint64_t constants_address;
    std::string constants;
  };

  const Entry* find(uint32_t tag) const;

  DeviceState& device_;
  std::unique_ptr<vulkan::Buffer> buffer_;
  std::atomic<format::Log*> log_ = nullptr;
  std::map<std::weak_ptr<Variant>, Entry, std::owner_less<>> entries_;
  uint32_t last_tag_ = 0;
};

}  // namespace ingot::detail
