// Lays out the argument block (format/kernel.h), and rewrites the kernel to read its arguments from there. A `constant
// T&` that is read only at fixed offsets is passed by value, since push constants cost no memory access. It also
// records which buffers the kernel reads and writes, from which the runtime places its barriers.
#pragma once

#include <set>

#include <llvm/IR/Function.h>

#include "format/kernel.h"
#include "format/target.h"

namespace ingot::compiler {

// `by_address` holds the buffer indices whose references must not be passed by value.
void lay_out_arguments(llvm::Function& entry, const std::set<uint32_t>& by_address, const format::Target& target,
                       format::Kernel& compiled);

}  // namespace ingot::compiler
