// NVIDIA's compiler turns `float(half(x))` into `x`, whatever float controls are requested. So a value that was
// rounded to half, and is computed with further, is concealed.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void pin_rounding(llvm::Function& entry);

}  // namespace ingot::compiler
