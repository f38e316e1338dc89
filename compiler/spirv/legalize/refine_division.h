// Vulkan's float division may be 2.5 ULP off, and undefined for divisors above 2^126, so `floor(a / b)` or `x / x`
// would differ from the CPU's. One step of correction by the exact residual rounds it correctly. Half divides in float.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void refine_division(llvm::Function& function);

}  // namespace ingot::compiler
