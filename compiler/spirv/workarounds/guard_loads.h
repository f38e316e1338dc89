// Lavapipe runs short branches, and the rest of a loop's body after `break`, even when no lane is active. It masks
// most loads there, but not one whose address is the same in every lane, so `if (p) x = *p` crashes the process. On
// such a device a load that no lane performs is pointed at the kernel's constant buffer, which always exists.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "format/kernel.h"

namespace ingot::compiler {

void guard_loads(llvm::Function& entry, format::Kernel& compiled);

// `address` if the condition holds, and otherwise one from which any load is harmless.
llvm::Value* address_if(llvm::IRBuilderBase& builder, llvm::Value* condition, llvm::Value* address,
                        format::Kernel& compiled);

}  // namespace ingot::compiler
