// A Kernel has a Variant for each device and each way of binding it that changes its code, and a Variant has a Program
// for each threadgroup size. All are made on the compile queue when first needed. Of each pair of lookups below, the
// `find` returns null rather than wait for that.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "format/kernel.h"
#include "runtime/base/lru_cache.h"
#include "runtime/device/device_resources.h"
#include "runtime/kernel_properties.h"
#include "runtime/shader/bindings.h"
#include "runtime/shader/compile_queue.h"
#include "runtime/shader/library_source.h"
#include "runtime/trace.h"

namespace ingot::detail {

// Keeps an entry of a cache from being evicted. For one that never is, it owns nothing, which saves each dispatch the
// atomic counting.
template <class T>
using Lease = std::shared_ptr<T>;

template <class T>
Lease<T> borrow(const std::shared_ptr<T>& permanent) {
  return {std::shared_ptr<void>(), permanent.get()};
}

class Variant : public std::enable_shared_from_this<Variant> {
 public:
  Variant(DeviceResources& device, std::string kernel_name, format::Kernel compiled,
          std::vector<std::string> arguments);

  // For launches of `threads` at a time, which are fewer than the group has only at the grid's edge.
  vulkan::Specialization specialize(Size3 group, uint32_t threads, bool whole_groups) const;
  // See kernel_statistics in runtime/api/kernel_code.h.
  std::optional<KernelStatistics> statistics(Size3 group);

  Lease<const Program> find_program(const vulkan::Specialization& key) {
    for (size_t i = 0, count = permanent_count_.load(std::memory_order_acquire); i < count; ++i) {
      if (permanent_[i].key == key) return borrow(permanent_[i].program);
    }
    return programs_.find(key);
  }
  Lease<const Program> program(const vulkan::Specialization& key);
  bool has_program() const { return permanent_count_.load(std::memory_order_acquire) != 0; }
  uint64_t constants_address() const { return constants_ ? constants_->span.address : 0; }

  const std::string name;
  const format::Kernel code;
  const uint32_t max_threads;
  const std::vector<std::string> compiler_arguments;

  // Shared by the snapshots of this variant's dispatches (runtime/profile/snapshot.h).
  std::mutex snapshot_mutex;
  std::weak_ptr<const KernelCode> snapshot;

 private:
  DeviceResources& device_;
  std::shared_ptr<const Block> constants_;

  // Most kernels have very few programs. The first ones are kept for good, and found without a lock.
  struct Permanent {
    vulkan::Specialization key;
    std::shared_ptr<const Program> program;
  };
  std::mutex permanent_mutex_;
  std::array<Permanent, 4> permanent_;
  std::atomic<size_t> permanent_count_ = 0;
  LruCache<vulkan::Specialization, const Program, 128> programs_;
};

class KernelState {
 public:
  KernelState(const std::shared_ptr<LibrarySource>& library, std::string_view kernel_name,
              const FunctionConstants& constants);

  const std::string& name() const { return request_.name; }
  const CompilerInput& input() const { return request_.library->input; }
  const KernelProperties& properties(DeviceResources& device) { return on(device).properties; }
  Variant& plain(DeviceResources& device) { return *on(device).plain; }
  // See Kernel::prepare.
  bool prepare(DeviceResources& device);
  bool is_compiled(const DeviceResources& device) const {
    const OnDevice* state = devices_.at(device.index).load(std::memory_order_acquire);
    return state != nullptr && state->plain->has_program();
  }

  Lease<Variant> find_variant(const DeviceResources& device, const Bindings& bindings);
  Lease<Variant> variant(DeviceResources& device, const Bindings& bindings);

 private:
  struct VariantKey {
    uint64_t by_address = 0;
    ThreadgroupLengths threadgroup_lengths{};
    // Codes, by index.
    std::map<uint32_t, uint32_t> pixel_formats = {};
    std::map<uint32_t, uint32_t> samplers = {};
    bool operator==(const VariantKey&) const = default;
  };

  struct OnDevice {
    bool is_plain(const Bindings& bindings) const {
      return (bindings.buffers & inlined) == 0 && threadgroup_buffers == 0 && !has_textures_or_samplers;
    }
    VariantKey key_for(const Bindings& bindings) const;

    std::shared_ptr<Variant> plain;
    KernelProperties properties;
    // A bit for each index.
    uint64_t inlined = 0;
    uint64_t constant_references = 0;
    uint32_t threadgroup_buffers = 0;
    bool has_textures_or_samplers = false;
    LruCache<VariantKey, Variant, 32> others;
  };

  // All that a compile needs, since one in the background may outlive the kernel.
  struct Request {
    std::shared_ptr<Variant> build(DeviceResources& device, const VariantKey& key) const;
    std::shared_ptr<OnDevice> build_plain(DeviceResources& device) const;

    std::shared_ptr<LibrarySource> library;
    std::string name;
    std::vector<std::string> arguments;  // that all variants share
  };

  using PlainJob = CompileJob<std::shared_ptr<OnDevice>>;

  PlainJob plain_job(DeviceResources& device, bool in_background);
  OnDevice& on(DeviceResources& device);

  const Request request_;
  std::mutex mutex_;
  std::array<std::optional<PlainJob>, kMaxDevices> jobs_;  // they own what `devices_` points to
  std::array<std::atomic<OnDevice*>, kMaxDevices> devices_{};
};

}  // namespace ingot::detail
