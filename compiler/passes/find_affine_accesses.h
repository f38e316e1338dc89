// An analysis, which changes no code: finds the buffer accesses whose address is affine in the thread's position, and
// by post-dominance those that every thread makes. It must run before build_entry, while the position is an argument.
#pragma once

#include <vector>

#include <llvm/IR/Function.h>

#include "format/affine_access.h"
#include "format/library.h"

namespace ingot::compiler {

std::vector<format::AffineAccess> find_affine_accesses(llvm::Function& kernel, const format::Signature& signature);

}  // namespace ingot::compiler
