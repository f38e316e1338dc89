// For DriverBug::DroppedHalfRounding. NVIDIA's compiler folds `float(half(x))` to `x`, whatever float controls are
// requested. So a value that is rounded to half and then computed with goes through an optimization barrier.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void preserve_half_rounding(llvm::Function& entry);

}  // namespace ingot::compiler
