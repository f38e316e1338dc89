#include "runtime/vulkan/buffer.h"

#include <optional>
#include <tuple>

#include "runtime/base/bytes.h"

namespace ingot::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

std::optional<uint32_t> choose_type(const VkPhysicalDeviceMemoryProperties& memory, MemoryKind kind,
                                    const VkMemoryRequirements& needs) {
  std::optional<uint32_t> best;
  std::tuple<bool, bool, uint64_t> best_rank;
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    const VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
    const uint64_t heap = memory.memoryHeaps[memory.memoryTypes[i].heapIndex].size;
    const auto is = [&](VkMemoryPropertyFlags wanted) { return (flags & wanted) == wanted; };
    const bool special = (flags & ~(kLocal | kMapped | kCached)) != 0;
    if ((needs.memoryTypeBits >> i & 1) == 0 || special || needs.size > heap) continue;
    if (!is(kind == MemoryKind::Device ? kLocal : kMapped)) continue;

    std::tuple rank(is(kLocal), true, heap);
    if (kind == MemoryKind::Device) rank = {!is(kMapped), true, heap};
    if (kind == MemoryKind::Host) rank = {is(kCached), !is(kLocal), heap};
    if (!best || rank > best_rank) {
      best = i;
      best_rank = rank;
    }
  }
  return best;
}

bool is_exhausted(VkResult result) {
  return is_out_of_memory(result) || result == VK_ERROR_TOO_MANY_OBJECTS || result == VK_ERROR_MEMORY_MAP_FAILED;
}

}  // namespace

Buffer::~Buffer() {
  if (span_.size == 0) return;
  const std::lock_guard lock(owner_.mutex_);
  owner_.by_end_.erase(span_.end());
}

uint64_t Memory::max_size() const {
  const Adapter& adapter = context_.adapter();
  if (adapter.quirks.understates_allocation_limit) return adapter.properties.total_memory;
  return std::min(adapter.has.v11.maxMemoryAllocationSize, adapter.properties.total_memory) - Buffer::kAlignment;
}

std::unique_ptr<Buffer> Memory::try_allocate(MemoryKind kind, uint64_t size) {
  if (size > max_size()) return nullptr;
  // A GPU's allocations are aligned anyway, and slack would cost each of them a further large page.
  const bool on_cpu = context_.adapter().properties.kind == DeviceKind::Cpu;
  std::unique_ptr<Buffer> buffer = create(kind, size, on_cpu ? Buffer::kAlignment : 0);
  if (buffer && !on_cpu && buffer->skipped_ != 0) {
    buffer.reset();
    buffer = create(kind, size, Buffer::kAlignment);
  }
  if (!buffer) return kind == MemoryKind::Shared ? try_allocate(MemoryKind::Host, size) : nullptr;

  buffer->span_.size = size;
  const std::lock_guard lock(mutex_);
  by_end_.emplace(buffer->span_.end(), buffer.get());
  return buffer;
}

std::unique_ptr<Buffer> Memory::create(MemoryKind kind, uint64_t size, uint64_t slack) {
  const DeviceFunctions& vk = context_.vk;
  VkDevice device = context_.device();
  const auto succeeded = [&](VkResult result) {
    if (!is_exhausted(result)) context_.check(result, "allocate memory");
    return result == VK_SUCCESS;
  };
  std::unique_ptr<Buffer> buffer(new Buffer(*this));

  auto buffer_info = make<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  buffer_info.size = size + slack;
  buffer_info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  VkBuffer handle = VK_NULL_HANDLE;
  if (!succeeded(vk.CreateBuffer(device, &buffer_info, nullptr, &handle))) return nullptr;
  buffer->buffer_ = context_.own(handle, vk.DestroyBuffer);

  VkMemoryRequirements needs{};
  vk.GetBufferMemoryRequirements(device, handle, &needs);
  const std::optional<uint32_t> type = choose_type(context_.adapter().has.memory, kind, needs);
  if (!type) return nullptr;
  auto flags = make<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  auto memory_info = make<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  memory_info.pNext = &flags;
  memory_info.allocationSize = needs.size;
  memory_info.memoryTypeIndex = *type;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  if (!succeeded(vk.AllocateMemory(device, &memory_info, nullptr, &memory))) return nullptr;
  buffer->memory_ = context_.own(memory, vk.FreeMemory);
  if (!succeeded(vk.BindBufferMemory(device, handle, memory, 0))) return nullptr;

  auto address_info = make<VkBufferDeviceAddressInfo>(VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO);
  address_info.buffer = handle;
  const uint64_t address = vk.GetBufferDeviceAddress(device, &address_info);
  buffer->span_.address = detail::align_up(address, Buffer::kAlignment);
  buffer->skipped_ = buffer->span_.address - address;

  if (kind != MemoryKind::Device) {
    void* mapped = nullptr;
    if (!succeeded(vk.MapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped))) return nullptr;
    buffer->host_ = static_cast<std::byte*>(mapped) + buffer->skipped_;
  }
  return buffer;
}

detail::Location Memory::locate(Span span, const char* op) const {
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = by_end_.upper_bound(span.address); found != by_end_.end()) {
      const Span whole = found->second->span();
      if (span.address >= whole.address && span.size <= whole.end() - span.address) {
        return found->second->at(span.address - whole.address);
      }
    }
  }
  fail(ErrorKind::InvalidArgument, std::string(op) + ": the " + std::to_string(span.size) +
                                       " bytes are not all in one allocation of " + context_.adapter().properties.name);
}

}  // namespace ingot::vulkan
