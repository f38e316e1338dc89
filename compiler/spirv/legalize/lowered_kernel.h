// What legalization hands to the emitter.
#pragma once

#include "compiler/spirv/legalize/lower_variables.h"
#include "compiler/spirv/legalize/structurize.h"

namespace ingot::compiler {

struct LoweredKernel {
  llvm::Function* entry = nullptr;
  Variables variables;
  Constructs constructs;
};

}  // namespace ingot::compiler
