#pragma once

#include <cstdint>

#include "format/library.h"

namespace ingot {

struct KernelProperties {
  format::Signature signature;
  uint32_t max_threads_per_threadgroup = 0;
  uint32_t simd_width = 0;
  uint32_t static_threadgroup_bytes = 0;
  bool uses_simd = false;
  bool sees_groups = false;  // whether results can depend on the threadgroup size
};

}  // namespace ingot
