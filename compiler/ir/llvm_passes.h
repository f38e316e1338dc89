// The few stock LLVM passes that we use. PassBuilder would link every pass there is.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace llvm {
class Function;
}

namespace ingot::compiler {

enum class Stock : uint8_t {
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

void run_stock(llvm::Function& function, std::initializer_list<Stock> passes);

// Promotes variables to registers and folds what it can.
void clean_up(llvm::Function& function);

// Turns constant expressions over globals into instructions, so that every use of a global is an operand.
void expose_globals(llvm::Function& function);

}  // namespace ingot::compiler
