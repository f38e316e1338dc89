#include "compiler/ir/optimization_barrier.h"

#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {

using namespace llvm;

Value* optimization_barrier(IRBuilderBase& builder, Value* value) {
  Type* bits = builder.getIntNTy(value->getType()->getScalarSizeInBits());
  // A grid that is launched is never empty.
  Value* grid = create_hidden_argument(builder, kGridArgument);
  Value* zero = builder.CreateZExt(builder.CreateIsNull(builder.CreateLoad(builder.getInt32Ty(), grid)), bits);
  return builder.CreateBitCast(builder.CreateOr(builder.CreateBitCast(value, bits), zero), value->getType());
}

void hide_result(Instruction& instruction) {
  const SmallVector<Use*> uses(make_pointer_range(instruction.uses()));
  IRBuilder<> builder(instruction.getNextNode());
  Value* opaque = optimization_barrier(builder, &instruction);
  for (Use* use : uses) use->set(opaque);
}

}  // namespace ingot::compiler
