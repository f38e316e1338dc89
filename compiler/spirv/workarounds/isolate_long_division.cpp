#include "compiler/spirv/workarounds/isolate_long_division.h"

#include "compiler/ir/find_all.h"
#include "compiler/ir/optimization_barrier.h"

namespace ingot::compiler {

using namespace llvm;

void isolate_long_division(Function& entry) {
  for (BinaryOperator* operation : find_all<BinaryOperator>(entry)) {
    if (operation->isIntDivRem() && operation->getType()->isIntegerTy(64)) hide_result(*operation);
  }
}

}  // namespace ingot::compiler
