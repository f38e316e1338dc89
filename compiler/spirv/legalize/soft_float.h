// Conversions between float types that use no SPIR-V type but float and the integers.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {

// Exact: half and bfloat become float, and float becomes double.
llvm::Value* soft_extend(llvm::IRBuilderBase& builder, llvm::Value* value);

// From float or double to a narrower type, rounding to nearest even.
llvm::Value* soft_truncate(llvm::IRBuilderBase& builder, llvm::Value* value, llvm::Type* type);

}  // namespace ingot::compiler
