// For DriverBug::ClobberedLoopValues. Lavapipe runs a loop until its last lane leaves, and each iteration overwrites
// what the other lanes had loaded, so a load's value is wrong after the loop. Only phis are masked. The load therefore
// moves into a branch that is always taken, and its value comes out through a phi.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void preserve_loop_values(llvm::Function& function);

}  // namespace ingot::compiler
