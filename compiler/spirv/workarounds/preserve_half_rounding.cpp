#include "compiler/spirv/workarounds/preserve_half_rounding.h"

#include <llvm/IR/InstIterator.h>

#include "compiler/ir/intrinsics.h"
#include "compiler/ir/optimization_barrier.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

constexpr uint32_t kAccumulator = 2;  // the one use of a matrix that a driver might keep in float

bool only_reads_bits(const User* user) {
  if (op_of(*user) == Op::MatrixSet) return MatrixType::of(user->getType())->use != kAccumulator;
  const auto* store = dyn_cast<StoreInst>(user);
  return isa<BitCastInst>(user) || (store && op_of(*store->getPointerOperand()) != Op::Element);
}

}  // namespace

void preserve_half_rounding(Function& entry) {
  for (Instruction& rounding : make_early_inc_range(instructions(entry))) {
    if (!isa<FPTruncInst>(rounding) || !rounding.getType()->isHalfTy() || all_of(rounding.users(), only_reads_bits))
      continue;
    hide_result(rounding);
  }
}

}  // namespace ingot::compiler
