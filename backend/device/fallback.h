// Ops without a kernel run on the CPU, as far as INGOT_FALLBACK allows.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "backend/device/context.h"

namespace ingot {

// What an op is "not implemented for", in messages.
inline constexpr std::string_view kAnyDevice = "the ingot device";
inline constexpr std::string_view kWithoutFloat64 = "this device, which has no float64";

// Runs the op's CPU kernel on copies of the arguments, and copies the results and whatever it wrote back.
void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack& stack, std::string_view device,
                c10::DispatchKey key = c10::DispatchKey::CPU);

// Gives the argument the result's shape and values. It is registered by hand because its schema demands one device.
Tensor write_back(const Tensor& result, const Tensor& argument);

void enter_device_of(const c10::OperatorHandle& op, const torch::jit::Stack& stack, DeviceScope& scope);

// Call before computing anything on the CPU. It counts the call, and warns or fails as INGOT_FALLBACK says.
void note_fallback(const std::string& op, std::string_view device = kAnyDevice);

std::map<std::string, int64_t> fallback_counts();

}  // namespace ingot
