#include "compiler/ir/access.h"

#include <spirv/unified1/spirv.hpp11>

#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {

using namespace llvm;

std::optional<Access> Access::of(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction)) {
    return Access{&load->getOperandUse(0), load->getType(), true, false};
  }
  if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    return Access{&store->getOperandUse(1), store->getValueOperand()->getType(), false, true};
  }
  const auto op = op_of(instruction);
  if (!op) return std::nullopt;
  auto& call = cast<CallInst>(instruction);
  if (op == Op::Atomic) {
    const bool writes = constant_operand(call, 1) != static_cast<int>(spv::Op::OpAtomicLoad);
    return Access{&call.getArgOperandUse(0), call.getType(), true, writes};
  }
  const bool loads = op == Op::MatrixLoad || op == Op::MatrixLoadTile;
  const bool stores = op == Op::MatrixStore || op == Op::MatrixStoreTile;
  const auto matrix = MatrixType::of(call);
  if (!matrix || (!loads && !stores)) return std::nullopt;
  return Access{&call.getArgOperandUse(0), matrix->element_type(call.getContext()), loads, stores};
}

std::optional<InArgument> InArgument::of(const Value& pointer, const DataLayout& layout) {
  APInt offset(64, 0);
  const Value* base = pointer.stripAndAccumulateConstantOffsets(layout, offset, /*AllowNonInbounds=*/true);
  if (op_of(*base) != Op::Argument) return std::nullopt;
  return InArgument{constant_operand(*cast<CallInst>(base), 0), base->getType()->getPointerAddressSpace(),
                    offset.getZExtValue()};
}

}  // namespace ingot::compiler
