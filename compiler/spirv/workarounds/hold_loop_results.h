// Mesa 22's lavapipe runs a loop until its last lane leaves, and each pass overwrites what the others had loaded. A
// value that is loaded in a loop and used after it is then wrong. Phis are the exception, so on such a device the load
// goes into a branch that is always taken, and its value comes out through a phi.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void hold_loop_results(llvm::Function& function);

}  // namespace ingot::compiler
