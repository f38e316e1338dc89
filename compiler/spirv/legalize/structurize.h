// SPIR-V wants control flow nested like statements, with each construct naming the block where it ends. This rebuilds
// the function's blocks in that form, in the order they are to be emitted.
//
// Leaving or continuing the innermost loop stays a real branch. LLVM's StructurizeCFG would route it through a flag,
// which keeps two copies of every accumulator alive and moves simd operations out of their loops. Only a jump out of
// several constructs at once, such as a return from an inlined loop nest, needs a flag here.
#pragma once

#include <cstdint>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

namespace ingot::compiler {

struct Construct {
  enum class Kind : uint8_t {
    Selection,
    Loop,
    Scope,  // runs once, and can be left early
  };

  Kind kind;
  llvm::BasicBlock* merge;
  llvm::BasicBlock* continue_target = nullptr;
  bool no_unroll = false;
};

using Constructs = llvm::DenseMap<const llvm::BasicBlock*, Construct>;  // by header

Constructs structurize(llvm::Function& function);

}  // namespace ingot::compiler
