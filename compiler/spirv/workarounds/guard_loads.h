// For DriverBug::UnmaskedLoads. Lavapipe runs short branches, and the rest of a loop's body after `break`, even when no
// lane is active. It masks most loads there, but not one with a uniform address, so `if (p) x = *p` crashes the
// process. A load that no lane performs is therefore given a dummy address.
#pragma once

#include <llvm/IR/Function.h>

#include "format/kernel.h"

namespace ingot::compiler {

void guard_loads(llvm::Function& entry, format::Kernel& compiled);

}  // namespace ingot::compiler
