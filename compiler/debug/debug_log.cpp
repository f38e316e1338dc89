#include "compiler/debug/debug_log.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {

using namespace llvm;

Value* in_log(IRBuilderBase& builder, uint64_t offset) {
  Value* log = create_hidden_argument(builder, kLogArgument);
  return builder.CreatePtrAdd(log, builder.getInt64(offset));
}

Value* update_log(IRBuilderBase& builder, uint64_t offset, spv::Op atomic, uint32_t operand) {
  return create_atomic(builder, in_log(builder, offset), atomic, operand);
}

Value* read_bounds(IRBuilderBase& builder, Type* type, Value* offset) {
  Value* bounds = create_hidden_argument(builder, kBoundsArgument);
  return builder.CreateLoad(type, builder.CreatePtrAdd(bounds, offset));
}

Value* kernel_tag(IRBuilderBase& builder) {
  return read_bounds(builder, builder.getInt32Ty(), builder.getInt64(offsetof(format::Bounds, tag)));
}

Value* in_fault(IRBuilderBase& builder, uint64_t offset) {
  return in_log(builder, offsetof(format::Log, fault) + offset);
}

void claim_fault(IRBuilderBase& builder) {
  constexpr uint64_t kClaim = offsetof(format::Log, fault) + offsetof(format::Fault, claimed);
  Value* is_first = builder.CreateIsNull(update_log(builder, kClaim, spv::Op::OpAtomicOr, 1));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_first, builder.GetInsertPoint(), /*Unreachable=*/false));
  builder.CreateStore(kernel_tag(builder), in_fault(builder, offsetof(format::Fault, tag)));
}

void report_fault(IRBuilderBase& builder, format::DebugInfo& debug, const format::Check& check) {
  claim_fault(builder);
  builder.CreateStore(builder.getInt32(intern(debug.checks, check)), in_fault(builder, offsetof(format::Fault, check)));
  builder.CreateStore(builder.getInt32(format::Fault::kNoAccess), in_fault(builder, offsetof(format::Fault, object)));
}

}  // namespace ingot::compiler
