// Thread coarsening, for a device whose subgroups are narrower than the kernel's simdgroups. One subgroup runs one
// simdgroup, and each of its invocations runs several consecutive threads. They exchange values by real shuffles, which
// takes no threadgroup memory, and barriers stay real barriers.
//
// The threads of an invocation may diverge, so control flow is predicated, as SIMT hardware does it: each thread has an
// active flag, both arms of a branch run in turn, a thread that jumps waits at its target, and a loop repeats while any
// thread is still in it. Threads therefore reconverge where they would on a device of the full width. No loop is added,
// which would spend the iterations of DriverBug::LoopLimit.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/spirv/legalize/lower_variables.h"
#include "format/kernel.h"

namespace ingot::compiler {

// Runs after lower_simd_operations and lower_variables. The invocations of a subgroup then leave each loop together.
void coarsen_threads(llvm::Function& entry, format::Kernel& compiled, Variables& variables);

}  // namespace ingot::compiler
