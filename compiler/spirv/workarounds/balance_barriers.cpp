#include "compiler/spirv/workarounds/balance_barriers.h"

#include <spirv/unified1/spirv.hpp11>

#include "compiler/annotations.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/unify_returns.h"
#include "format/kernel.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

// A word after the kernel's own threadgroup memory. Lavapipe has room for it even past the limit that it states.
class Counter {
 public:
  Counter(IRBuilderBase& builder, Variables& variables)
      : builder_(builder),
        array_(variables.arrays.size()),
        index_(variables.overlaid ? variables.threadgroup_bytes / 4 : 0) {
    variables.arrays.push_back({builder.getInt32Ty(), index_ + 1, true});
  }

  Value* update(spv::Op opcode, uint32_t operand) {
    Value* word = create_op(builder_, Op::Element, builder_.getPtrTy(kThreadgroupSpace),
                            {builder_.getInt32(array_), builder_.getInt32(index_)});
    return create_atomic(builder_, word, opcode, operand);
  }

 private:
  IRBuilderBase& builder_;
  uint32_t array_;
  uint32_t index_;
};

}  // namespace

void fence_simdgroup_barriers(Function& entry) {
  for (CallInst* barrier : calls_of(entry, Op::Barrier)) {
    if (constant_operand(*barrier, 0) != static_cast<int>(spv::Scope::Subgroup)) continue;
    IRBuilder<> builder(barrier);
    create_op(builder, Op::Fence, builder.getVoidTy(), {barrier->getArgOperand(0), barrier->getArgOperand(1)});
    barrier->eraseFromParent();
  }
}

void await_threadgroup(Function& entry, Variables& variables) {
  IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().begin());
  Counter finished(builder, variables);
  finished.update(spv::Op::OpAtomicExchange, 0);
  create_barrier(builder, spv::Scope::Workgroup, /*mem_flags=*/0);

  const auto new_block = [&] { return BasicBlock::Create(entry.getContext(), "", &entry); };
  BasicBlock* finish = unify_returns(entry);
  BasicBlock* wait = new_block();
  BasicBlock* leave = new_block();
  builder.SetInsertPoint(finish);
  finished.update(spv::Op::OpAtomicIAdd, 1);
  builder.CreateBr(wait);

  builder.SetInsertPoint(wait);
  create_barrier(builder, spv::Scope::Workgroup, /*mem_flags=*/0);
  Value* all = create_op(builder, Op::SpecConstant, builder.getInt32Ty(), {builder.getInt32(format::kWorkgroupSize)});
  // Mesa 22 also runs the loop in the unused lanes of a partial subgroup. They read zero, and must leave it.
  Value* count = finished.update(spv::Op::OpAtomicIAdd, 0);
  builder.CreateCondBr(builder.CreateOr(builder.CreateICmpEQ(count, all), builder.CreateIsNull(count)), leave, wait);
  builder.SetInsertPoint(leave);
  builder.CreateRetVoid();
}

}  // namespace ingot::compiler
