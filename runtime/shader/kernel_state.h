// A Kernel has a Variant for each device and each way of binding it that changes its code, and a Variant has a
// Pipeline for each threadgroup size. All are made when first needed, and a pending batch keeps its own alive.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "format/kernel.h"
#include "runtime/allocator.h"
#include "runtime/base/lru_cache.h"
#include "runtime/device.h"
#include "runtime/kernel.h"
#include "runtime/profiler.h"
#include "runtime/shader/compiler.h"
#include "runtime/stream/bindings.h"
#include "runtime/stream/command.h"
#include "runtime/vulkan/pipelines.h"

namespace ingot::detail {

class Variant {
 public:
  Variant(DeviceState& device, format::Kernel compiled, std::vector<std::string> arguments);

  std::shared_ptr<const Pipeline> pipeline(const vulkan::Specialization& specialization);
  uint64_t constants_address() const { return constants_ ? constants_->span.address : 0; }

  const format::Kernel code;
  const uint32_t max_threads;
  const std::vector<std::string> compiler_arguments;

  // Shared by the captured dispatches of this variant.
  std::mutex captured_mutex;
  std::weak_ptr<const KernelCode> captured;

 private:
  DeviceState& device_;
  std::shared_ptr<const Allocation> constants_;
  LruCache<vulkan::Specialization, const Pipeline, 128> pipelines_;
};

class KernelState {
 public:
  // Takes ingotc's arguments.
  using Compile = std::function<format::Kernel(const std::vector<std::string>&)>;

  // `request` holds the arguments that all variants share.
  KernelState(std::string kernel_name, const CompilerInput& library, std::vector<std::string> request, Compile compile)
      : name(std::move(kernel_name)), input(library), request_(std::move(request)), compile_(std::move(compile)) {}

  const KernelProperties& properties(DeviceState& device) { return on(device).properties; }
  const format::Kernel& code(DeviceState& device) { return on(device).plain->code; }
  std::shared_ptr<Variant> variant(DeviceState& device, const Bindings& bindings);

  const std::string name;
  const CompilerInput& input;

 private:
  struct VariantKey {
    uint64_t by_address = 0;
    ThreadgroupLengths threadgroup_lengths{};
    bool operator==(const VariantKey&) const = default;
  };

  struct OnDevice {
    std::shared_ptr<Variant> plain;
    KernelProperties properties;
    // A bit for each index.
    uint64_t inlined = 0;
    uint64_t constant_references = 0;
    uint32_t threadgroup_buffers = 0;
    LruCache<VariantKey, Variant, 32> others;
  };

  OnDevice& on(DeviceState& device);
  std::shared_ptr<Variant> build(DeviceState& device, const VariantKey& key) const;

  std::vector<std::string> request_;
  Compile compile_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<OnDevice>> owned_;
  std::array<std::atomic<OnDevice*>, Device::kMaxCount> devices_{};
};

}  // namespace ingot::detail
