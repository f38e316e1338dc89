// For DriverBug::LoopLimit. Older lavapipes give each subgroup one budget of iterations for all its loops, and once
// that is spent every loop silently ends after one. So a kernel that loops finishes with a short canary loop, and if
// that is cut it reports a fault, which the host raises at the next wait. The kernel's own loops pay nothing.
#pragma once

#include <llvm/IR/Function.h>

#include "format/debug.h"

namespace ingot::compiler {

// Runs after every pass that adds a loop.
void detect_loop_limit(llvm::Function& entry, format::DebugInfo& debug);

}  // namespace ingot::compiler
