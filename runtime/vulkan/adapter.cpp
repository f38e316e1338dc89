#include "runtime/vulkan/adapter.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "runtime/os/settings.h"

namespace ingot::vulkan {
namespace {

// Whether the device has the extension, and the architecture that ingotc writes PTX for.
bool can_run_ptx(const Capabilities& device) {
  // Vulkan does not report a compute capability. These are the PCI ids of the GH100 chip: the H100, H200 and their kin.
  constexpr uint32_t kFirstHopper = 0x2300;
  constexpr uint32_t kLastHopper = 0x237f;
  return device.extensions.contains(VK_NVX_BINARY_IMPORT_EXTENSION_NAME) && device.core.deviceID >= kFirstHopper &&
         device.core.deviceID <= kLastHopper;
}

using format::Feature;
using format::Scalar;

// Fewer lanes than these leave much of a memory transaction unused.
constexpr uint32_t kMinPreferredLanes = 8;
// Metal's own limits, which are also enough for every built-in kernel.
constexpr uint32_t kMaxThreads = 1024;
constexpr uint32_t kMaxPushBytes = 256;
// The least that Vulkan 1.4 allows.
constexpr uint32_t kSmallGroupThreads = 256;
constexpr uint32_t kSmallGroupBytes = 16384;

void enable_required(Adapter& adapter) {
#define INGOT_REQUIRE(group, feature)      \
  adapter.enabled.group.feature = VK_TRUE; \
  if (!adapter.has.features.group.feature) adapter.missing.emplace_back(#feature)
  INGOT_REQUIRE(core.features, shaderInt16);
  INGOT_REQUIRE(core.features, shaderInt64);
  INGOT_REQUIRE(v11, storageBuffer16BitAccess);
  INGOT_REQUIRE(v12, storageBuffer8BitAccess);
  INGOT_REQUIRE(v12, shaderInt8);
  INGOT_REQUIRE(v12, shaderSubgroupExtendedTypes);
  INGOT_REQUIRE(v12, bufferDeviceAddress);
  INGOT_REQUIRE(v12, timelineSemaphore);
  INGOT_REQUIRE(v12, vulkanMemoryModel);
  INGOT_REQUIRE(v12, vulkanMemoryModelDeviceScope);
#undef INGOT_REQUIRE

  constexpr VkSubgroupFeatureFlags kOperations = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
                                                 VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                                 VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  if ((adapter.has.v11.subgroupSupportedOperations & kOperations) != kOperations) {
    adapter.missing.emplace_back("vote, ballot, arithmetic and shuffle subgroup operations");
  }
}

// The desktop draws on a graphics queue, and AMD has just one. On NVIDIA's, a core has about half its threadgroup
// memory. So a family for compute alone is better, unless it cannot time its work.
void choose_queue_family(Adapter& adapter) {
  const auto& families = adapter.has.queue_families;
  const auto best = std::ranges::max_element(families, {}, [](const VkQueueFamilyProperties& family) {
    return std::tuple((family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0, family.timestampValidBits != 0,
                      (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0);
  });
  if (best == families.end() || (best->queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) {
    adapter.missing.emplace_back("a compute queue");
  }
  adapter.queue_family = static_cast<uint32_t>(best - families.begin());
}

// A masked feature is left disabled too, so that validation catches a kernel that uses it anyway.
void enable_optional(Adapter& adapter) {
  const Features& has = adapter.has.features;
  const VkPhysicalDeviceVulkan12Properties& floats = adapter.has.v12;
  Features& enabled = adapter.enabled;
  format::Target& target = adapter.properties.target;
  const auto offer = [&](Feature feature, bool present) {
    target.set(feature, present && std::ranges::count(detail::debug_options().masked, feature) == 0);
    return target.has(feature);
  };
  const auto at_every_width = [&](VkBool32 half, VkBool32 single, VkBool32 wide) {
    return single && (half || !target.has(Feature::Float16)) && (wide || !target.has(Feature::Float64));
  };

  enabled.size_control = has.size_control;
  if (!detail::debug_options().no_statistics) enabled.statistics = has.statistics;
  enabled.v11.storagePushConstant16 = has.v11.storagePushConstant16;
  enabled.v12.storagePushConstant8 = has.v12.storagePushConstant8;
  enabled.v12.scalarBlockLayout = has.v12.scalarBlockLayout;
  enabled.v12.subgroupBroadcastDynamicId = has.v12.subgroupBroadcastDynamicId;

  enabled.v12.shaderFloat16 = offer(Feature::Float16, has.v12.shaderFloat16);
  enabled.core.features.shaderFloat64 = offer(Feature::Float64, has.core.features.shaderFloat64);
  enabled.v12.shaderBufferInt64Atomics = offer(Feature::Int64Atomics, has.v12.shaderBufferInt64Atomics);
  enabled.v12.shaderSharedInt64Atomics =
      offer(Feature::SharedInt64Atomics, target.has(Feature::Int64Atomics) && has.v12.shaderSharedInt64Atomics);
  if (offer(Feature::FloatAtomics, has.float_atomics.shaderBufferFloat32AtomicAdd)) {
    enabled.float_atomics = has.float_atomics;
  }
  if (offer(Feature::ExplicitLayout, has.explicit_layout.workgroupMemoryExplicitLayout8BitAccess &&
                                         has.explicit_layout.workgroupMemoryExplicitLayout16BitAccess)) {
    enabled.explicit_layout = has.explicit_layout;
  }

  const bool matrices =
      offer(Feature::SubgroupMatrix, !adapter.has.subgroup_matrices.empty() && has.size_control.computeFullSubgroups &&
                                         target.has(Feature::Float16) && !adapter.quirks.slow_matrices &&
                                         target.subgroup_size_for(target.simd_width) == target.simd_width);
  enabled.matrix.cooperativeMatrix = matrices;
  // Intel's driver lists the extension with a largest dimension of 0.
  if (offer(Feature::WorkgroupMatrix,
            matrices && adapter.has.matrix2.cooperativeMatrixFlexibleDimensionsMaxDimension > 0 &&
                has.matrix2.cooperativeMatrixWorkgroupScope && has.matrix2.cooperativeMatrixFlexibleDimensions &&
                has.matrix2.cooperativeMatrixTensorAddressing && has.matrix2.cooperativeMatrixConversions)) {
    enabled.matrix2 = has.matrix2;
  }
  if (offer(Feature::BFloatMatrix,
            matrices && has.bfloat.shaderBFloat16Type && has.bfloat.shaderBFloat16CooperativeMatrix)) {
    enabled.bfloat = has.bfloat;
  }
  // Drivers offer these on GPUs that emulate them too. A CPU device keeps them, for tests.
  const bool has_dot_units = adapter.has.dot_products.integerDotProduct4x8BitPackedSignedAccelerated ||
                             adapter.has.core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  enabled.integer_dot.shaderIntegerDotProduct =
      offer(Feature::IntegerDot, has.integer_dot.shaderIntegerDotProduct && has_dot_units);
  enabled.mixed_dot.half_to_float =
      offer(Feature::HalfDot, has.mixed_dot.half_to_float && target.has(Feature::Float16));

  enabled.float_controls2.shaderFloatControls2 =
      offer(Feature::FloatControls2, has.float_controls2.shaderFloatControls2);
  enabled.reconvergence.shaderMaximalReconvergence =
      offer(Feature::Reconvergence, has.reconvergence.shaderMaximalReconvergence);
  if (offer(Feature::FusedMultiplyAdd,
            at_every_width(has.fma.shaderFmaFloat16, has.fma.shaderFmaFloat32, has.fma.shaderFmaFloat64))) {
    enabled.fma = has.fma;
  }
  offer(Feature::PreserveSpecials,
        at_every_width(floats.shaderSignedZeroInfNanPreserveFloat16, floats.shaderSignedZeroInfNanPreserveFloat32,
                       floats.shaderSignedZeroInfNanPreserveFloat64));
  offer(Feature::RoundToEven, at_every_width(floats.shaderRoundingModeRTEFloat16, floats.shaderRoundingModeRTEFloat32,
                                             floats.shaderRoundingModeRTEFloat64));
  const VkShaderFloatControlsIndependence independence = floats.denormBehaviorIndependence;
  offer(Feature::Denormals16,
        floats.shaderDenormPreserveFloat16 && independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL);
  offer(Feature::Denormals32, floats.shaderDenormPreserveFloat32 && !adapter.quirks.slow_denormals &&
                                  independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE);
  offer(Feature::Warpgroups, can_run_ptx(adapter.has) && detail::ptx_is_allowed());
  offer(Feature::ExactDivision, adapter.quirks.exact_division);
  for (const format::DriverBug bug : adapter.quirks.bugs) {
    if (std::ranges::count(detail::debug_options().ignored_bugs, bug) == 0) target.set(bug);
  }
}

// The narrowest subgroup is the best one: where there is a choice, it gives each lane the most registers, and is the
// width of the matrix units.
void set_simd_widths(Adapter& adapter) {
  const Capabilities& has = adapter.has;
  format::Target& target = adapter.properties.target;
  adapter.sets_subgroup_size = has.features.size_control.subgroupSizeControl &&
                               (has.size_control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                               has.size_control.minSubgroupSize != has.size_control.maxSubgroupSize;
  const uint32_t least = adapter.sets_subgroup_size ? has.size_control.minSubgroupSize : has.v11.subgroupSize;
  const uint32_t most = adapter.sets_subgroup_size ? has.size_control.maxSubgroupSize : has.v11.subgroupSize;
  const uint32_t forced = detail::debug_options().lanes;
  target.simd_width = forced != 0 ? forced : std::clamp(kMinPreferredLanes, least, most);
  if (least != target.simd_width) target.min_subgroup_size = least;
  if (most != target.simd_width) target.max_subgroup_size = most;
}

void set_limits(Adapter& adapter) {
  const Capabilities& has = adapter.has;
  const VkPhysicalDeviceLimits& limits = has.core.limits;
  DeviceProperties& properties = adapter.properties;

  properties.target.push_constant_bytes = std::min(kMaxPushBytes, limits.maxPushConstantsSize);
  properties.target.threadgroup_bytes = limits.maxComputeSharedMemorySize;
  if (detail::debug_options().small_groups) properties.target.threadgroup_bytes = kSmallGroupBytes;
  properties.max_threads_per_threadgroup = adapter.max_threads(properties.target.simd_width);
  properties.max_threadgroups = {limits.maxComputeWorkGroupCount[0], limits.maxComputeWorkGroupCount[1],
                                 limits.maxComputeWorkGroupCount[2]};
  properties.compute_units =
      std::max({has.multiprocessors.shaderSMCount, has.shader_cores.activeComputeUnitCount, adapter.quirks.cores});
}

void set_memory_limits(Adapter& adapter) {
  const Capabilities& has = adapter.has;
  uint64_t largest = 0;
  for (uint32_t i = 0; i < has.memory.memoryHeapCount; ++i) {
    const VkMemoryHeap& heap = has.memory.memoryHeaps[i];
    if (adapter.shares_host_memory()) {
      adapter.tensor_heaps.push_back(i);
      largest = std::max(largest, heap.size);
    } else if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 && heap.size > largest) {
      adapter.tensor_heaps = {i};
      largest = heap.size;
    }
  }
  for (const uint32_t i : adapter.tensor_heaps) adapter.properties.total_memory += has.memory.memoryHeaps[i].size;

  adapter.max_buffer_bytes = largest;
  if (adapter.quirks.understates_allocation_limit) return;
  for (const uint64_t limit : {has.v11.maxMemoryAllocationSize, has.maintenance4.maxBufferSize}) {
    if (limit != 0) adapter.max_buffer_bytes = std::min(adapter.max_buffer_bytes, limit);
  }
}

Scalar matrix_scalar(VkComponentTypeKHR type, const format::Target& target) {
  switch (type) {
    case VK_COMPONENT_TYPE_FLOAT16_KHR: return Scalar::Half;
    case VK_COMPONENT_TYPE_FLOAT32_KHR: return Scalar::Float;
    case VK_COMPONENT_TYPE_BFLOAT16_KHR: return target.has(Feature::BFloatMatrix) ? Scalar::BFloat : Scalar::None;
    case VK_COMPONENT_TYPE_SINT8_KHR: return Scalar::Char;
    case VK_COMPONENT_TYPE_UINT8_KHR: return Scalar::UChar;
    case VK_COMPONENT_TYPE_SINT32_KHR: return Scalar::Int;
    case VK_COMPONENT_TYPE_UINT32_KHR: return Scalar::UInt;
    default: return Scalar::None;
  }
}

void list_matrices(Adapter& adapter) {
  DeviceProperties& properties = adapter.properties;
  const auto add = [&](std::vector<MatrixShape>& list, const auto& form, MatrixShape shape) {
    shape.input = matrix_scalar(form.AType, properties.target);
    shape.accumulator = matrix_scalar(form.CType, properties.target);
    if (form.AType != form.BType || form.CType != form.ResultType || form.saturatingAccumulation) return;
    if (shape.input != Scalar::None && shape.accumulator != Scalar::None) list.push_back(shape);
  };

  properties.subgroup_matrices = detail::debug_options().emulated_matrices;
  for (MatrixShape& shape : properties.subgroup_matrices) shape.threads = properties.target.simd_width;
  if (!properties.subgroup_matrices.empty() || !properties.target.has(Feature::SubgroupMatrix)) return;
  for (const auto& form : adapter.has.subgroup_matrices) {
    if (form.scope != VK_SCOPE_SUBGROUP_KHR) continue;
    add(properties.subgroup_matrices, form,
        {.m = form.MSize, .n = form.NSize, .k = form.KSize, .threads = properties.target.simd_width});
  }

  if (!properties.target.has(Feature::WorkgroupMatrix)) return;
  for (const auto& form : adapter.has.flexible_matrices) {
    if (form.scope != VK_SCOPE_WORKGROUP_KHR) continue;
    add(properties.workgroup_matrices, form,
        {.m = form.MGranularity, .n = form.NGranularity, .k = form.KGranularity, .threads = form.workgroupInvocations});
  }
  properties.max_workgroup_matrix_dimension = adapter.has.matrix2.cooperativeMatrixFlexibleDimensionsMaxDimension;
  properties.workgroup_matrix_reserved_bytes = adapter.has.matrix2.cooperativeMatrixWorkgroupScopeReservedSharedMemory;
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return DeviceKind::Discrete;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return DeviceKind::Integrated;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return DeviceKind::Cpu;
    default: return DeviceKind::Virtual;
  }
}

std::vector<Adapter> usable_adapters(const Instance& instance, std::vector<std::string>& refusals) {
  std::vector<Adapter> usable;
  for (VkPhysicalDevice device : instance.physical_devices()) {
    VkPhysicalDeviceProperties basics{};
    instance.vk.GetPhysicalDeviceProperties(device, &basics);
    const std::string lacks = std::string(basics.deviceName) + " lacks ";
    if (basics.apiVersion < VK_API_VERSION_1_2) {
      refusals.push_back(lacks + "Vulkan 1.2 (its driver has " +
                         std::to_string(VK_API_VERSION_MAJOR(basics.apiVersion)) + "." +
                         std::to_string(VK_API_VERSION_MINOR(basics.apiVersion)) + ")");
      continue;
    }
    Adapter adapter(instance, device);
    std::string refusal;
    for (const std::string& feature : adapter.missing) refusal += (refusal.empty() ? lacks : ", ") + feature;
    if (!refusal.empty()) refusals.push_back(refusal);
    // One GPU is listed once for each driver that knows it.
    const bool repeated = adapter.properties.kind != DeviceKind::Cpu && std::ranges::any_of(usable, [&](auto& other) {
                            return std::ranges::equal(other.has.v11.deviceUUID, adapter.has.v11.deviceUUID);
                          });
    if (adapter.missing.empty() && !repeated) usable.push_back(std::move(adapter));
  }
  if (usable.empty()) {
    std::string message =
        "no usable Vulkan device was found: install or update your GPU's Vulkan driver, or mesa-vulkan-drivers to run "
        "on the CPU";
    for (const std::string& refusal : refusals) message += "; " + refusal;
    throw std::runtime_error(message);
  }
  std::ranges::stable_sort(usable, {}, [](const Adapter& adapter) {
    const DeviceKind kind = adapter.properties.kind;
    const uint32_t age = kind == DeviceKind::Cpu ? ~adapter.has.core.apiVersion : 0;
    return std::pair(kind, age);
  });
  return usable;
}

}  // namespace

Adapter::Adapter(const Instance& owner, VkPhysicalDevice device) : Adapter(Capabilities(owner, device)) {
  instance = &owner;
  handle = device;
}

Adapter::Adapter(Capabilities described) : has(std::move(described)), quirks(find_quirks(has)) {
  properties.name = has.core.deviceName;
  properties.driver = std::string(has.v12.driverName) + " " + has.v12.driverInfo;
  properties.kind = kind_of(has.core.deviceType);
  properties.vendor_id = has.core.vendorID;
  properties.device_id = has.core.deviceID;
  enable_required(*this);
  choose_queue_family(*this);
  set_simd_widths(*this);
  enable_optional(*this);
  set_limits(*this);
  set_memory_limits(*this);
  list_matrices(*this);
}

uint32_t Adapter::max_threads(std::optional<uint32_t> lanes) const {
  const VkPhysicalDeviceLimits& limits = has.core.limits;
  uint64_t threads = std::min({detail::debug_options().small_groups ? kSmallGroupThreads : kMaxThreads,
                               limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]});
  if (lanes && sets_subgroup_size) {
    threads = std::min(
        threads, uint64_t{has.size_control.maxComputeWorkgroupSubgroups} * properties.target.subgroup_size_for(*lanes));
  }
  return static_cast<uint32_t>(threads);
}

std::optional<uint64_t> Adapter::memory_left() const {
  if (!has.extensions.contains("VK_EXT_memory_budget")) return std::nullopt;
  auto budget =
      make<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  auto memory = make<VkPhysicalDeviceMemoryProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2);
  memory.pNext = &budget;
  instance->vk.GetPhysicalDeviceMemoryProperties2(handle, &memory);
  uint64_t left = 0;
  for (const uint32_t i : tensor_heaps)
    left += budget.heapBudget[i] - std::min(budget.heapBudget[i], budget.heapUsage[i]);
  return left;
}

namespace {

std::vector<Adapter> visible_adapters(std::vector<Adapter> usable) {
  const auto visible = detail::visible_devices();
  if (!visible) {
    const auto is_cpu = [](const Adapter& adapter) { return adapter.properties.kind == DeviceKind::Cpu; };
    // With no GPU, a second driver for the same CPU would add nothing.
    usable.erase(std::find_if(usable.begin() + 1, usable.end(), is_cpu), usable.end());
    return usable;
  }

  if (visible->empty()) throw std::runtime_error("INGOT_VISIBLE_DEVICES is empty");
  std::vector<Adapter> chosen;
  for (const size_t index : *visible) {
    if (index >= usable.size()) {
      std::string message = "INGOT_VISIBLE_DEVICES names device " + std::to_string(index) + ", but the devices are";
      for (size_t i = 0; i < usable.size(); ++i) message += " " + std::to_string(i) + ": " + usable[i].properties.name;
      throw std::runtime_error(message);
    }
    chosen.push_back(usable[index]);
  }
  return chosen;
}

}  // namespace

std::vector<Adapter> find_adapters(const Instance& instance, std::vector<std::string>& refusals) {
  std::vector<Adapter> visible = visible_adapters(usable_adapters(instance, refusals));
  const auto for_cuda = detail::visible_cuda_devices();
  if (!for_cuda) return visible;
  std::vector<Adapter> chosen;
  for (const size_t index : *for_cuda) {
    if (index >= visible.size()) break;
    chosen.push_back(visible[index]);
  }
  if (chosen.empty()) throw std::runtime_error("CUDA_VISIBLE_DEVICES hides every device");
  return chosen;
}

}  // namespace ingot::vulkan
