// Few devices compute in bfloat, and those that do need not round to nearest. So bfloat arithmetic is done in float,
// and conversions with integer operations. What keeps the type afterwards only moves 16 bits about.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void lower_bfloat(llvm::Function& function);

}  // namespace ingot::compiler
