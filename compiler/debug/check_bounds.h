// Checked mode. An access that would leave the argument or variable that its pointer was made from does not happen, and
// reads as zero. A thread remembers its first such access and reports it as it ends (format/debug.h), which keeps the
// code at each access small.
//
// A device pointer that has been through memory or an integer may reach anything that the host has told of.
#pragma once

#include <llvm/IR/Function.h>

#include "format/kernel.h"

namespace ingot::compiler {

// Runs before LLVM simplifies the kernel, which would join like accesses of two branches into one that has no line.
void separate_accesses(llvm::Function& entry);

void check_bounds(llvm::Function& entry, format::Kernel& compiled);

}  // namespace ingot::compiler
