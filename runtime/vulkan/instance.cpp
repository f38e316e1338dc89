#include "runtime/vulkan/instance.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "runtime/os/platform.h"
#include "runtime/os/settings.h"

namespace ingot::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";
constexpr const char* kDebugExtension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;

VKAPI_ATTR VkBool32 VKAPI_CALL stop_at_error(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                             VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                             const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  std::fprintf(stderr, "ingot: Vulkan validation failed: %s\n", data->pMessage);
  std::abort();
}

bool loader_has(PFN_vkGetInstanceProcAddr lookup, std::string_view extension) {
  const auto list = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
      lookup(nullptr, "vkEnumerateInstanceExtensionProperties"));
  uint32_t count = 0;
  if (list(nullptr, &count, nullptr) != VK_SUCCESS) return false;
  std::vector<VkExtensionProperties> found(count);
  if (list(nullptr, &count, found.data()) < 0) return false;
  return std::ranges::any_of(found, [&](const auto& item) { return item.extensionName == extension; });
}

VkResult create_instance(PFN_vkGetInstanceProcAddr lookup, bool validate, VkInstance& instance) {
  auto application = make<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "Ingot";
  application.apiVersion = VK_API_VERSION_1_3;  // the highest in use; devices need only 1.2
  auto info = make<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;
  std::vector<const char*> extensions;
  if (validate) {
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    extensions.push_back(kDebugExtension);
  }
  // Without this the loader hides drivers that lie on another API and lack parts of Vulkan, as MoltenVK does.
  if (loader_has(lookup, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
  }
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  return reinterpret_cast<PFN_vkCreateInstance>(lookup(nullptr, "vkCreateInstance"))(&info, nullptr, &instance);
}

}  // namespace

Instance::Instance() {
  std::string problem;
  const auto lookup = reinterpret_cast<PFN_vkGetInstanceProcAddr>(platform::load_vulkan(problem));
  if (lookup == nullptr) {
    throw std::runtime_error("the Vulkan loader is not installed (Debian and Ubuntu: libvulkan1): " + problem);
  }

  bool validate = detail::debug_options().validate;
  VkResult result = create_instance(lookup, validate, instance_);
  if (validate && result == VK_ERROR_LAYER_NOT_PRESENT) {
    std::fprintf(stderr, "ingot: running without validation, as %s is not installed\n", kValidationLayer);
    validate = false;
    result = create_instance(lookup, validate, instance_);
  }
  if (result != VK_SUCCESS) {
    throw std::runtime_error("Vulkan did not start (" + describe(result) +
                             "): install your GPU's Vulkan driver, or mesa-vulkan-drivers to run on the CPU");
  }

#define INGOT_LOAD(name) vk.name = reinterpret_cast<PFN_vk##name>(lookup(instance_, "vk" #name));
  INGOT_INSTANCE_FUNCTIONS(INGOT_LOAD)
#undef INGOT_LOAD

  if (validate) {
    auto info = make<VkDebugUtilsMessengerCreateInfoEXT>(VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
    info.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    info.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT;
    info.pfnUserCallback = stop_at_error;
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    vk.CreateDebugUtilsMessengerEXT(instance_, &info, nullptr, &messenger);
  }
}

std::vector<VkPhysicalDevice> Instance::physical_devices() const {
  uint32_t count = 0;
  if (vk.EnumeratePhysicalDevices(instance_, &count, nullptr) != VK_SUCCESS) return {};
  std::vector<VkPhysicalDevice> devices(count);
  if (vk.EnumeratePhysicalDevices(instance_, &count, devices.data()) < 0) return {};
  devices.resize(count);
  return devices;
}

}  // namespace ingot::vulkan
