// One dispatch or transfer, as a stream orders it.
#pragma once

#include <memory>
#include <span>

#include "runtime/allocator.h"
#include "runtime/stream/hazards.h"
#include "runtime/vulkan/context.h"

namespace ingot::detail {

enum class Stage : uint8_t { Compute, Transfer };

struct Pipeline {
  vulkan::Handle<VkPipeline> handle;
  std::shared_ptr<const Allocation> constants;
};

struct Command {
  Stage stage;
  std::span<const Use> uses;
  uint64_t work;           // roughly the bytes that it moves
  bool continued = false;  // a further piece of the last command, which cannot conflict with it
  const std::shared_ptr<const Pipeline>* pipeline = nullptr;
};

}  // namespace ingot::detail
