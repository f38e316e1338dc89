// Vulkan has no memcpy or memset. Those that SROA left, such as a float4 copied from one buffer to another, become
// loads and stores of words, or a loop when they are long. The vectorizer joins the words again.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

// Returns whether there were any.
bool expand_copies(llvm::Function& function);

// clang initializes a local array of constant pointers by copying a table. Addresses cannot go into the kernel's
// constant buffer, so they are stored directly, before LLVM can redirect the array's loads to the table.
void expand_pointer_initializers(llvm::Function& function);

}  // namespace ingot::compiler
