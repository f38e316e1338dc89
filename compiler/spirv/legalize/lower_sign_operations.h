// LLVM turns `as_type<uint>(x) & 0x7fffffff` into fabs, and the like into fneg, since in LLVM those change one bit.
// Vulkan's may also replace a NaN, as NVIDIA's do, or flush a denormal. So wherever the result's bits are observed,
// they become integer masks again.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {

void lower_sign_operations(llvm::Function& function);

// Whether it is an fabs or an fneg of a scalar.
bool is_sign_operation(llvm::Value* value);
// The same value, computed with integer masks.
llvm::Value* sign_operation_on_bits(llvm::IRBuilderBase& builder, llvm::Value* operation);

}  // namespace ingot::compiler
