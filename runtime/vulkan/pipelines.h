#pragma once

#include <array>
#include <atomic>
#include <string>

#include "format/kernel.h"
#include "runtime/vulkan/context.h"

namespace ingot::vulkan {

using Specialization = std::array<uint32_t, format::kSpecConstantCount>;

// Makes a device's pipelines, which share one layout, through a driver cache that is kept on disk.
class Pipelines {
 public:
  explicit Pipelines(Context& context);

  VkPipelineLayout layout() const { return layout_.get(); }
  Handle<VkPipeline> create(const format::Kernel& kernel, const Specialization& constants);
  void save_cache();

 private:
  Handle<VkPipelineCache> create_cache(const std::string& saved);
  std::string cache_key() const;

  Context& context_;
  Handle<VkPipelineLayout> layout_;
  Handle<VkPipelineCache> cache_;
  std::atomic<size_t> saved_size_ = 0;
};

}  // namespace ingot::vulkan
