#include "compiler/debug/check_bounds.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/annotations.h"
#include "compiler/debug/debug_log.h"
#include "compiler/debug/trace_pointers.h"
#include "compiler/error.h"
#include "compiler/ir/access.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/llvm_passes.h"

namespace ingot::compiler {
namespace {

using namespace llvm;
using format::Fault;

constexpr uint32_t kNoCheck = UINT32_MAX;

bool is_matrix_access(const Instruction& instruction) {
  return isa<CallInst>(instruction) && op_of(instruction) != Op::Atomic;
}

uint64_t size_of(const Instruction& instruction, const Access& access) {
  return instruction.getDataLayout().getTypeStoreSize(access.type);
}

// The number of elements from the pointer to the end of the matrix's last row.
Value* matrix_elements(IRBuilderBase& builder, const CallInst& call, const MatrixType& matrix) {
  const auto operand = [&](unsigned index) {
    return builder.CreateZExt(call.getArgOperand(index), builder.getInt64Ty());
  };
  const bool is_tile = op_of(call) == Op::MatrixLoadTile || op_of(call) == Op::MatrixStoreTile;
  const bool transposed = constant_operand(call, is_tile ? 6 : 2) != 0;
  Value* height = builder.getInt64(transposed ? matrix.columns : matrix.rows);
  Value* width = builder.getInt64(transposed ? matrix.rows : matrix.columns);
  if (is_tile) {
    const bool clipped = constant_operand(call, 7) != 0;
    height = clipped ? operand(1) : builder.CreateAdd(operand(4), height);
    width = clipped ? operand(2) : builder.CreateAdd(operand(5), width);
  }
  Value* last_row = builder.CreateMul(builder.CreateSub(height, builder.getInt64(1)), operand(is_tile ? 3 : 1));
  return builder.CreateSelect(builder.CreateIsNull(height), height, builder.CreateAdd(last_row, width));
}

Value* extent_of(IRBuilderBase& builder, const Instruction& instruction, const Access& access) {
  Value* bytes = builder.getInt64(size_of(instruction, access));
  const auto matrix = is_matrix_access(instruction) ? MatrixType::of(cast<CallInst>(instruction)) : std::nullopt;
  return matrix ? builder.CreateMul(bytes, matrix_elements(builder, cast<CallInst>(instruction), *matrix)) : bytes;
}

std::string describe(const Instruction& instruction, const Access& access) {
  if (op_of(instruction) == Op::Atomic) return "an atomic operation";
  const std::string kind = access.writes ? "a write of " : "a read of ";
  if (is_matrix_access(instruction)) return kind + "a matrix that starts";
  const uint64_t size = size_of(instruction, access);
  return kind + std::to_string(size) + (size == 1 ? " byte" : " bytes");
}

// The comparisons are unsigned, so a negative offset fails.
Value* fits(IRBuilderBase& builder, Value* offset, Value* extent, Value* size) {
  Value* inside = builder.CreateAnd(builder.CreateICmpULE(extent, size),
                                    builder.CreateICmpULE(offset, builder.CreateSub(size, extent)));
  return builder.CreateOr(inside, builder.CreateICmpEQ(size, builder.getInt64(format::Range::kUnchecked)));
}

Value* zero_for(IRBuilderBase& builder, Type* type) {
  const auto matrix = MatrixType::of(type);
  if (!matrix) return Constant::getNullValue(type);
  return create_op(builder, Op::MatrixFill, type, {Constant::getNullValue(matrix->element_type(type->getContext()))});
}

void run_only_if(Value* condition, Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  Value* zero = instruction.use_empty() ? nullptr : zero_for(builder, instruction.getType());
  BasicBlock* before = instruction.getParent();
  Instruction* end = SplitBlockAndInsertIfThen(condition, instruction.getIterator(), /*Unreachable=*/false);
  instruction.moveBefore(end->getIterator());
  if (!zero) return;
  builder.SetInsertPoint(end->getSuccessor(0)->begin());
  PHINode* result = builder.CreatePHI(instruction.getType(), 2);
  instruction.replaceAllUsesWith(result);
  result->addIncoming(&instruction, end->getParent());
  result->addIncoming(zero, before);
}

class Checker {
 public:
  Checker(Function& entry, format::Kernel& compiled)
      : entry_(entry), compiled_(compiled), tracer_(entry, compiled.debug) {}

  void run() {
    SmallVector<Instruction*> accesses;
    SmallVector<Instruction*> returns;
    for (Instruction& instruction : instructions(entry_)) {
      if (Access::of(instruction)) accesses.push_back(&instruction);
      if (isa<ReturnInst>(instruction)) returns.push_back(&instruction);
    }
    IRBuilder<> builder(&entry_.getEntryBlock().front());
    for (const auto [variable, field] : zip(fault_, kFields)) {
      variable = builder.CreateAlloca(builder.getIntNTy(field.bits));
      builder.CreateStore(builder.getIntN(field.bits, kNoCheck), variable);
    }
    for (Instruction* instruction : accesses) {
      if (const auto access = Access::of(*instruction); access && !is_checked_by_host(*instruction, *access)) {
        check(*instruction, *access);
      }
    }
    if (!compiled_.debug.checks.empty()) for_each(returns, [&](Instruction* end) { report(*end); });
    DominatorTree tree(entry_);
    PromoteMemToReg(fault_, tree);
  }

 private:
  struct Field {
    uint64_t offset;
    unsigned bits;
  };
  static constexpr std::array<Field, 4> kFields = {{{offsetof(Fault, check), 32},
                                                    {offsetof(Fault, object), 32},
                                                    {offsetof(Fault, offset), 64},
                                                    {offsetof(Fault, size), 64}}};

  // The host always binds all of a hidden argument or a `constant T&`, and a check would stop it from being passed by
  // value.
  bool is_checked_by_host(const Instruction& instruction, const Access& access) const {
    const auto place = InArgument::of(*access.pointer->get(), entry_.getDataLayout());
    if (!place) return false;
    if (place->number < 0) return true;
    const format::Parameter& parameter = compiled_.signature.parameters.at(place->number);
    return parameter.space == format::Space::Constant && parameter.is_reference && place->offset < parameter.size &&
           place->offset + size_of(instruction, access) <= parameter.size;
  }

  // Whether any range holds the access. The fixed ranges are unrolled, to spend none of DriverBug::LoopLimit's
  // iterations.
  Value* search(Instruction& instruction, Value* pointer, Value* extent) const {
    IRBuilder<> builder(&instruction);
    Value* address = builder.CreatePtrToInt(pointer, builder.getInt64Ty());
    const auto holds = [&](Value* range) {
      Value* offset = builder.CreateSub(address, read_range(builder, range, offsetof(format::Range, address)));
      return fits(builder, offset, extent, read_range(builder, range, offsetof(format::Range, size)));
    };
    const uint64_t fixed = compiled_.signature.parameters.size() + format::kExtraRangeCount;
    Value* found = builder.getFalse();
    for (uint64_t range = 0; range < fixed; ++range) found = builder.CreateOr(holds(builder.getInt64(range)), found);

    Value* declared = read_bounds(builder, builder.getInt32Ty(), builder.getInt64(offsetof(format::Bounds, declared)));
    Value* searches = builder.CreateAnd(builder.CreateNot(found), builder.CreateIsNotNull(declared));
    BasicBlock* before = instruction.getParent();
    BasicBlock* after = before->splitBasicBlock(instruction.getIterator());
    BasicBlock* loop = BasicBlock::Create(entry_.getContext(), "", &entry_, after);
    ReplaceInstWithInst(before->getTerminator(), BranchInst::Create(loop, after, searches));

    builder.SetInsertPoint(loop);
    PHINode* index = builder.CreatePHI(builder.getInt32Ty(), 2);
    Value* hit = holds(builder.CreateAdd(builder.CreateZExt(index, builder.getInt64Ty()), builder.getInt64(fixed)));
    Value* next = builder.CreateAdd(index, builder.getInt32(1));
    builder.CreateCondBr(builder.CreateOr(hit, builder.CreateICmpEQ(next, declared)), after, loop);
    index->addIncoming(builder.getInt32(0), before);
    index->addIncoming(next, loop);

    builder.SetInsertPoint(&instruction);
    PHINode* result = builder.CreatePHI(builder.getInt1Ty(), 2);
    result->addIncoming(found, before);
    result->addIncoming(hit, loop);
    return result;
  }

  void check(Instruction& instruction, const Access& access) {
    Value* pointer = access.pointer->get();
    const std::optional<Origin> traced = tracer_.trace(pointer);
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    if (!traced && space != kDeviceSpace && space != kConstantSpace) return;

    const format::Check described{source_line(instruction), describe(instruction, access)};
    IRBuilder<> builder(&instruction);
    Value* extent = extent_of(builder, instruction, access);
    Value* allowed =
        traced ? fits(builder, traced->offset, extent, traced->size) : search(instruction, pointer, extent);
    if (PatternMatch::match(allowed, PatternMatch::m_One())) return;

    builder.SetInsertPoint(&instruction);
    Value* elsewhere = builder.getInt32(compiled_.signature.parameters.size() + format::kElsewhere);
    const Origin origin = traced.value_or(Origin{elsewhere, builder.getInt64(0), builder.getInt64(0)});
    const std::array<Value*, kFields.size()> values = {builder.getInt32(intern(compiled_.debug.checks, described)),
                                                       origin.object, origin.offset, origin.size};
    Value* keeps = builder.CreateOr(allowed, has_fault(builder));
    for (const auto [variable, value] : zip(fault_, values)) {
      builder.CreateStore(builder.CreateSelect(keeps, builder.CreateLoad(value->getType(), variable), value), variable);
    }
    run_only_if(allowed, instruction);
  }

  Value* has_fault(IRBuilderBase& builder) const {
    return builder.CreateICmpNE(builder.CreateLoad(builder.getInt32Ty(), fault_[0]), builder.getInt32(kNoCheck));
  }

  void report(Instruction& end) const {
    IRBuilder<> builder(&end);
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(has_fault(builder), end.getIterator(), /*Unreachable=*/false));
    claim_fault(builder);
    for (const auto [variable, field] : zip(fault_, kFields)) {
      builder.CreateStore(builder.CreateLoad(variable->getAllocatedType(), variable), in_fault(builder, field.offset));
    }
  }

  Function& entry_;
  format::Kernel& compiled_;
  PointerTracer tracer_;
  std::array<AllocaInst*, kFields.size()> fault_{};  // the fields of this thread's first fault
};

}  // namespace

void prevent_access_merging(Function& entry) {
  const auto may_be_out_of_bounds = [](const Instruction& instruction) {
    const Value* pointer = getLoadStorePointerOperand(&instruction);
    return pointer ? !isa<AllocaInst>(pointer->stripInBoundsConstantOffsets()) : isa<MemIntrinsic>(instruction);
  };
  for (BasicBlock& block : entry) {
    IRBuilder<> builder(block.getTerminator());
    if (any_of(block, may_be_out_of_bounds)) create_op(builder, Op::NoMerge, builder.getVoidTy(), {});
  }
}

void check_bounds(Function& entry, format::Kernel& compiled) {
  for (CallInst* call : calls_of(entry, Op::NoMerge)) call->eraseFromParent();
  expand_constant_expressions(entry);
  Checker(entry, compiled).run();
}

}  // namespace ingot::compiler
