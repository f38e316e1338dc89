// The few of LLVM's own passes that we use. PassBuilder would link every pass there is.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace llvm {
class Function;
}

namespace ingot::compiler {

enum class LlvmPass : uint8_t {
  Sroa,
  InferAddressSpaces,
  InferAlignment,
  EarlyCse,
  InstCombine,
  InstSimplify,
  SimplifyCfg,
  DeadCode,
  Scalarize,
  VectorizeAccesses,
  TailCalls,
  LowerSwitch,
  FixIrreducible,
};

void run_llvm_passes(llvm::Function& function, std::initializer_list<LlvmPass> passes);

// Promotes variables to SSA values, infers address spaces, and combines instructions.
void canonicalize(llvm::Function& function);

// Turns constant expressions over globals into instructions, so that every use of a global is an operand.
void expand_constant_expressions(llvm::Function& function);

}  // namespace ingot::compiler
