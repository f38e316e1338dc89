// The SPIR-V back end's passes, in order. They follow run_common_passes, remove whatever Vulkan lacks, and work around
// the bugs that the target names.
#pragma once

#include "compiler/passes/pipeline.h"
#include "compiler/spirv/legalize/lowered_kernel.h"

namespace ingot::compiler {

// Completes `compiled`, but for the SPIR-V itself.
LoweredKernel run_spirv_passes(PassRunner& pass, const Variant& variant, format::Kernel& compiled);

}  // namespace ingot::compiler
