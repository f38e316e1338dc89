// LLVM has many integer and floating-point operations that Vulkan lacks, or has only at 32 bits. They become plain
// arithmetic here, so that the emitter maps one instruction to one instruction. Optimiser hints are dropped.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void expand_operations(llvm::Function& function);

}  // namespace ingot::compiler
