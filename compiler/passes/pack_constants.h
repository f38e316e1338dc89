// Tables and strings that the kernel still reads at run time move into one buffer, whose address is a hidden argument.
// Every `constant` pointer is then a plain device address, whatever it points to. Any other global but threadgroup
// memory is refused.
#pragma once

#include <string>

#include <llvm/IR/Function.h>

namespace ingot::compiler {

// Returns the buffer's contents.
std::string pack_constants(llvm::Function& entry);

}  // namespace ingot::compiler
