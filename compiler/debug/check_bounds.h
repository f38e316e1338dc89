// Checked mode. An access outside the argument or variable that its pointer derives from is suppressed, and reads as
// zero. A thread remembers its first such access and reports it at its exit (format/debug.h), which keeps the code at
// each access small.
//
// A device pointer that has been through memory or an integer may reach any range that the host has declared.
#pragma once

#include <llvm/IR/Function.h>

#include "format/kernel.h"

namespace ingot::compiler {

// Runs before `simplify`, which would merge similar accesses of two branches into one that has no source line.
void prevent_access_merging(llvm::Function& entry);

void check_bounds(llvm::Function& entry, format::Kernel& compiled);

}  // namespace ingot::compiler
