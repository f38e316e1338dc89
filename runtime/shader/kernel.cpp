#include <cstring>

#include "runtime/device/device_state.h"
#include "runtime/shader/kernel_code.h"
#include "runtime/shader/kernel_state.h"

namespace ingot {
namespace detail {
namespace {

uint32_t thread_limit(const format::Signature& signature, const DeviceProperties& device) {
  const uint32_t limit = device.max_threads_per_threadgroup;
  return signature.max_threads != 0 ? std::min(signature.max_threads, limit) : limit;
}

}  // namespace

Variant::Variant(DeviceState& device, format::Kernel compiled, std::vector<std::string> arguments)
    : code(std::move(compiled)),
      max_threads(thread_limit(code.signature, device.context.adapter().properties)),
      compiler_arguments(std::move(arguments)),
      device_(device) {
  const DeviceProperties& properties = device.context.adapter().properties;
  if (code.threadgroup_bytes > properties.target.threadgroup_bytes) {
    fail(ErrorKind::InvalidArgument, code.signature.name + ": it needs " + std::to_string(code.threadgroup_bytes) +
                                         " bytes of threadgroup memory, and " + properties.name + " has " +
                                         std::to_string(properties.target.threadgroup_bytes));
  }
  if (code.constants.empty()) return;
  UniqueAllocation table(device.tables.allocate(code.constants.size()));
  std::memcpy(table->host, code.constants.data(), code.constants.size());
  constants_ = std::move(table);
}

std::shared_ptr<const Pipeline> Variant::pipeline(const vulkan::Specialization& specialization) {
  return pipelines_.get(specialization, [&] {
    return std::make_shared<const Pipeline>(Pipeline{device_.pipelines.create(code, specialization), constants_});
  });
}

std::shared_ptr<Variant> KernelState::build(DeviceState& device, const VariantKey& key) const {
  std::vector<std::string> arguments = request_;
  arguments.insert(arguments.end(), {"--target", device.context.adapter().properties.target.to_string()});
  for (uint32_t i = 0; i < Encoder::kMaxBuffers; ++i) {
    if ((key.by_address >> i & 1) != 0) arguments.insert(arguments.end(), {"--by-address", std::to_string(i)});
  }
  for (uint32_t i = 0; i < Encoder::kMaxThreadgroupBuffers; ++i) {
    if (const uint32_t length = key.threadgroup_lengths.at(i)) {
      arguments.insert(arguments.end(), {"--threadgroup", std::to_string(i) + "=" + std::to_string(length)});
    }
  }
  return std::make_shared<Variant>(device, compile_(arguments), arguments);
}

KernelState::OnDevice& KernelState::on(DeviceState& device) {
  std::atomic<OnDevice*>& slot = devices_.at(device.index);
  if (OnDevice* known = slot.load(std::memory_order_acquire)) return *known;
  device.context.require_alive();
  const std::lock_guard lock(mutex_);
  if (slot != nullptr) return *slot;

  auto made = std::make_unique<OnDevice>();
  made->plain = build(device, {});
  const format::Kernel& code = made->plain->code;
  made->properties = {.signature = code.signature,
                      .max_threads_per_threadgroup = made->plain->max_threads,
                      .simd_width = code.simd_width,
                      .static_threadgroup_bytes = code.threadgroup_bytes,
                      .uses_simd = code.uses_simd,
                      .sees_groups = code.sees_groups};
  for (size_t i = 0; i < code.slots.size(); ++i) {
    const format::Parameter& parameter = code.signature.parameters.at(i);
    const bool threadgroup = parameter.space == format::Space::Threadgroup;
    if (const uint32_t count = threadgroup ? Encoder::kMaxThreadgroupBuffers : Encoder::kMaxBuffers;
        parameter.index >= count) {
      fail(ErrorKind::Compile, name + ": '" + parameter.name + "' has index " + std::to_string(parameter.index) +
                                   ", and indices must be below " + std::to_string(count));
    }
    const uint64_t bit = uint64_t{1} << parameter.index;
    if (threadgroup) made->threadgroup_buffers |= bit;
    if (parameter.space == format::Space::Constant && parameter.is_reference) made->constant_references |= bit;
    if (code.slots[i].passing == format::Passing::Inline) made->inlined |= bit;
  }
  slot = owned_.emplace_back(std::move(made)).get();
  return *slot;
}

std::shared_ptr<Variant> KernelState::variant(DeviceState& device, const Bindings& bindings) {
  OnDevice& state = on(device);
  if ((bindings.buffers & state.inlined) == 0 && state.threadgroup_buffers == 0) return state.plain;

  // Every reference that is bound to a buffer is named, since passing one by address can make room to inline another.
  VariantKey key{.by_address = bindings.buffers & state.constant_references};
  for (uint32_t i = 0; i < Encoder::kMaxThreadgroupBuffers; ++i) {
    if ((state.threadgroup_buffers >> i & 1) != 0) key.threadgroup_lengths.at(i) = bindings.threadgroup_lengths.at(i);
  }
  return state.others.get(key, [&] { return build(device, key); });
}

}  // namespace detail

Kernel::Kernel(std::unique_ptr<detail::KernelState> state) : state_(std::move(state)) {}

Kernel::~Kernel() = default;

const std::string& Kernel::name() const {
  return state_->name;
}

const KernelProperties& Kernel::properties(Device& device) {
  return state_->properties(device.state());
}

const format::Kernel& compiled_code(Kernel& kernel, Device& device) {
  return kernel.state().code(device.state());
}

}  // namespace ingot
