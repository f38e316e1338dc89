// Vulkan's float division may be 2.5 ULP off, and is undefined for divisors above 2^126, so `floor(a / b)` or `x / x`
// would differ from the CPU's. A Newton-Raphson step on the reciprocal and a correction by the exact residual round it
// correctly. Half divides in float.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void refine_division(llvm::Function& function);

}  // namespace ingot::compiler
