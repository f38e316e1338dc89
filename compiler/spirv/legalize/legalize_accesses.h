// LLVM loads any type at any alignment. Vulkan loads scalars and short vectors, aligned. Afterwards every access is of
// 1, 2, 4, 8 or 16 bytes and aligned to its size, and vectors have two or four 32-bit elements, which is what drivers
// turn into one wide instruction. Vectors are then found nowhere else.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void legalize_accesses(llvm::Function& function);

}  // namespace ingot::compiler
