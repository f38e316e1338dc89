#include "compiler/passes/access.h"

#include <spirv/unified1/spirv.hpp11>

#include "compiler/passes/intrinsics.h"

namespace ingot::compiler {

using namespace llvm;

std::optional<Access> Access::of(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction)) {
    return Access{&load->getOperandUse(0), load->getType(), load->getAlign(), true, false};
  }
  if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    return Access{&store->getOperandUse(1), store->getValueOperand()->getType(), store->getAlign(), false, true};
  }
  const auto op = op_of(instruction);
  if (!op) return std::nullopt;
  auto& call = cast<CallInst>(instruction);
  const auto whole = [&](Type* type, bool reads, bool writes) {
    return Access{&call.getArgOperandUse(0), type, call.getDataLayout().getABITypeAlign(type), reads, writes};
  };
  if (op == Op::Atomic) {
    return whole(call.getType(), true, constant_operand(call, 1) != static_cast<int>(spv::Op::OpAtomicLoad));
  }
  const bool loads = op == Op::MatrixLoad || op == Op::MatrixLoadTile;
  const bool stores = op == Op::MatrixStore || op == Op::MatrixStoreTile;
  const auto matrix = MatrixType::of(call);
  if (!matrix || (!loads && !stores)) return std::nullopt;
  return whole(matrix->element_type(call.getContext()), loads, stores);
}

std::optional<InArgument> InArgument::of(const Value& pointer, const DataLayout& layout) {
  APInt offset(64, 0);
  const Value* base = pointer.stripAndAccumulateConstantOffsets(layout, offset, /*AllowNonInbounds=*/true);
  if (op_of(*base) != Op::Argument) return std::nullopt;
  return InArgument{constant_operand(*cast<CallInst>(base), 0), base->getType()->getPointerAddressSpace(),
                    offset.getZExtValue()};
}

}  // namespace ingot::compiler
