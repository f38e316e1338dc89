// A kernel does not format text. Each printf appends its arguments to the log (format/debug.h), and its format goes to
// the host with the kernel, once it has been checked against their types.
#pragma once

#include <llvm/IR/Function.h>

#include "format/debug.h"

namespace ingot::compiler {

void lower_prints(llvm::Function& entry, format::DebugInfo& debug);

}  // namespace ingot::compiler
