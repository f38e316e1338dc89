// On a device whose subgroups are narrower than the kernel's simdgroups, one subgroup runs one simdgroup, and each of
// its invocations carries several consecutive threads. They then exchange values by real shuffles, which takes no
// threadgroup memory, and barriers stay real barriers.
//
// The threads of an invocation may go different ways, so this does in software what a GPU does for its lanes. It walks
// the nested statements with a flag for each thread that says whether it is active. Both arms of a branch run in turn,
// a thread that jumps waits at its target, and a loop repeats while any thread is still in it. Threads therefore meet
// where they would on a device of the full width, and no loop is added, which matters because Mesa 22's lavapipe ends
// all loops once a shader has made 65535 iterations.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/spirv/legalize/lower_variables.h"
#include "format/kernel.h"

namespace ingot::compiler {

// Runs after fit_simdgroups and lower_variables. The invocations of a subgroup then leave each loop together.
void carry_threads(llvm::Function& entry, format::Kernel& compiled, Variables& variables);

}  // namespace ingot::compiler
