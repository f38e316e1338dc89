// Lavapipe runs a workgroup's subgroups in turn, each as far as its next barrier of any scope, and ends them all as
// soon as one has finished. They must therefore pass equally many barriers, which Metal code does not ensure:
// simdgroups have their own numbers of simdgroup_barriers, and Apple's GPUs let threads return ahead of a
// threadgroup_barrier.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/spirv/legalize/lower_variables.h"

namespace ingot::compiler {

// For DriverBug::WideSubgroupBarriers. A subgroup always runs in lockstep there, so a fence can replace its barrier.
void fence_simdgroup_barriers(llvm::Function& entry);

// For DriverBug::EarlyWorkgroupExit. Threads that have finished keep passing barriers until all have.
void await_threadgroup(llvm::Function& entry, Variables& variables);

}  // namespace ingot::compiler
