// Simd operations among threads that carry_threads has packed, several consecutive lanes to an invocation. Every
// invocation of the subgroup runs them, and `active` says which of its threads take part.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {

// One value for each thread of an invocation.
using Copies = llvm::SmallVector<llvm::Value*, 8>;

Copies carried_lanes(llvm::IRBuilderBase& builder, unsigned threads);

// `call` is an Op::Exchange, an Op::Ballot, a reduction or a scan, and `operands` are the copies of its own.
Copies carry_collective(llvm::IRBuilderBase& builder, const llvm::CallInst& call, llvm::ArrayRef<Copies> operands,
                        const Copies& active);

}  // namespace ingot::compiler
