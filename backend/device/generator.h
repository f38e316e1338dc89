#pragma once

#include <ATen/core/Generator.h>

#include "backend/device/random_source.h"

namespace ingot {

// -1 is the current device. Neither touches the driver, so seeding works before first use.
const at::Generator& default_generator(c10::DeviceIndex index);
at::Generator new_generator(c10::DeviceIndex index);

// Every op advances the offset alike, whatever its size. CUDA's offsets are multiples of 4, and callers count on it.
inline constexpr uint64_t kOffsetStep = 4;

// Reserves the next op's Philox subsequence in the generator, or in the current device's default one.
RandomSource next_sequence(const std::optional<at::Generator>& generator);
// Reserves the Philox subsequences of `ops` ops, and returns the first.
RandomSequence advance(const at::Generator& generator, uint64_t ops);

}  // namespace ingot
