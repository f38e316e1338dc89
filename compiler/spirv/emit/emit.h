// Lowered IR to SPIR-V. LLVM's own SPIR-V target cannot emit pointers into device memory, so the emitter is ours.
#pragma once

#include <vector>

#include "compiler/spirv/legalize/lowered_kernel.h"
#include "format/kernel.h"

namespace ingot::compiler {

std::vector<uint32_t> emit_spirv(const LoweredKernel& lowered, const format::Kernel& compiled,
                                 const format::Target& target);

}  // namespace ingot::compiler
