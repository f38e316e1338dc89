// LLVM turns `as_type<uint>(x) & 0x7fffffff` into fabs, and its like into a negation, since for LLVM they change one
// bit. A device's own may replace a NaN or flush a denormal, so wherever the bits are read they become masks again.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void keep_bits_of_signs(llvm::Function& function);

}  // namespace ingot::compiler
