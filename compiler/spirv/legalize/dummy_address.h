// Predicates a load without a branch, by pointing it at the kernel's constant buffer when it is not wanted.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "format/kernel.h"

namespace ingot::compiler {

// `address` if the condition holds, and otherwise one from which any load is harmless.
llvm::Value* address_or_dummy(llvm::IRBuilderBase& builder, llvm::Value* condition, llvm::Value* address,
                              format::Kernel& compiled);

}  // namespace ingot::compiler
