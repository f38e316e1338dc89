#include "compiler/passes/remove_recursion.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/debug/debug_log.h"
#include "compiler/error.h"
#include "compiler/ir/find_all.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/llvm_passes.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

SmallVector<CallInst*> calls_to_self(Function& function) {
  return filter_to_vector(find_all<CallInst>(function),
                          [&](const CallInst* call) { return call->getCalledFunction() == &function; });
}

// Where a value must be available for this use.
Instruction* place_of(const Use& use) {
  auto* phi = dyn_cast<PHINode>(use.getUser());
  return phi ? phi->getIncomingBlock(use)->getTerminator() : cast<Instruction>(use.getUser());
}

bool is_live_into(const Instruction& value, const SmallPtrSetImpl<BasicBlock*>& blocks) {
  SmallVector<BasicBlock*> pending;
  for (const Use& use : value.uses()) pending.push_back(place_of(use)->getParent());
  SmallPtrSet<const BasicBlock*, 16> seen{value.getParent()};
  while (!pending.empty()) {
    BasicBlock* block = pending.pop_back_val();
    if (!seen.insert(block).second) continue;
    if (blocks.contains(block)) return true;
    append_range(pending, predecessors(block));
  }
  return false;
}

class Rewriter {
 public:
  Rewriter(Function& function, ArrayRef<CallInst*> calls)
      : function_(function), calls_(calls), returns_(find_all<ReturnInst>(function)), builder_(function.getContext()) {}

  void run() {
    split_entry();
    for (Argument& argument : function_.args()) receive(argument);
    for (CallInst* call : calls_) split_after(*call);
    spill_across_calls();
    BasicBlock* finish = create_finish();
    for (const auto& [index, call] : enumerate(calls_)) descend(*call, index, finish);
    ascend(finish);
    for (AllocaInst* variable : find_all<AllocaInst>(function_)) {
      if (!shared_.contains(variable)) expand_to_stack(*variable);
    }
  }

 private:
  // A variable that all levels share, and which starts as zeros.
  AllocaInst* create_shared(Type* type) {
    IRBuilder<> builder(function_.getEntryBlock().getTerminator());
    AllocaInst* variable = builder.CreateAlloca(type);
    builder.CreateStore(Constant::getNullValue(type), variable);
    shared_.insert(variable);
    return variable;
  }

  Value* load(AllocaInst* variable) { return builder_.CreateLoad(variable->getAllocatedType(), variable); }

  void split_entry() {
    BasicBlock& entry = function_.getEntryBlock();
    start_ = entry.splitBasicBlock(entry.begin());
    for (AllocaInst* variable : find_all<AllocaInst>(function_)) variable->moveBefore(entry.begin());
    level_ = create_shared(builder_.getInt32Ty());
    if (!function_.getReturnType()->isVoidTy()) result_ = create_shared(function_.getReturnType());
    call_site_ = IRBuilder<>(entry.getTerminator()).CreateAlloca(builder_.getInt32Ty());
  }

  // An argument that every call passes on, as `this` often is, stays as it is: its address space can then be inferred.
  void receive(Argument& argument) {
    const auto passes_on = [&](const CallInst* call) { return call->getArgOperand(argument.getArgNo()) == &argument; };
    if (!argument.hasByValAttr() && all_of(calls_, passes_on)) return;
    builder_.SetInsertPoint(start_, start_->begin());
    PHINode* received = builder_.CreatePHI(argument.getType(), 0);
    Value* own = received;
    if (argument.hasByValAttr()) {
      AllocaInst* copy =
          IRBuilder<>(function_.getEntryBlock().getTerminator()).CreateAlloca(argument.getParamByValType());
      copy->setAlignment(std::max(copy->getAlign(), argument.getParamAlign().valueOrOne()));
      builder_.SetInsertPoint(start_, start_->getFirstInsertionPt());
      builder_.CreateMemCpy(copy, copy->getAlign(), received, argument.getParamAlign(),
                            function_.getDataLayout().getTypeAllocSize(argument.getParamByValType()));
      own = copy;
    }
    argument.replaceAllUsesWith(own);
    received->addIncoming(&argument, &function_.getEntryBlock());
    received_.emplace_back(argument.getArgNo(), received);
  }

  void split_after(CallInst& call) {
    BasicBlock* rest = call.getParent()->splitBasicBlock(call.getNextNode());
    return_blocks_.push_back(rest);
    builder_.SetInsertPoint(rest, rest->begin());
    if (result_) call.replaceAllUsesWith(load(result_));
  }

  void spill_across_calls() {
    const SmallPtrSet<BasicBlock*, 4> return_blocks(return_blocks_.begin(), return_blocks_.end());
    const auto spilled = filter_to_vector(find_all<Instruction>(function_), [&](const Instruction* value) {
      return !isa<AllocaInst>(value) && is_live_into(*value, return_blocks);
    });
    for (Instruction* value : spilled) DemoteRegToStack(*value);
  }

  BasicBlock* create_block() { return BasicBlock::Create(function_.getContext(), "", &function_); }

  BasicBlock* create_finish() {
    builder_.SetInsertPoint(create_block());
    builder_.CreateRet(result_ ? load(result_) : nullptr);
    return builder_.GetInsertBlock();
  }

  void descend(CallInst& call, size_t index, BasicBlock* finish) {
    BasicBlock* block = call.getParent();
    BasicBlock* deeper = create_block();
    BasicBlock* too_deep = create_block();
    block->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(block);
    builder_.SetCurrentDebugLocation(call.getDebugLoc());
    builder_.CreateStore(builder_.getInt32(index), call_site_);
    Value* next = builder_.CreateAdd(load(level_), builder_.getInt32(1));
    builder_.CreateCondBr(builder_.CreateICmpULT(next, builder_.getInt32(kMaxRecursionLevels)), deeper, too_deep);

    builder_.SetInsertPoint(too_deep);
    create_op(builder_, Op::StackOverflow, builder_.getVoidTy(), {});
    if (result_) builder_.CreateStore(Constant::getNullValue(function_.getReturnType()), result_);
    builder_.CreateBr(finish);

    // The arguments may be the caller's variables, whose addresses are taken here, before the level changes.
    builder_.SetInsertPoint(deeper);
    builder_.CreateStore(next, level_);
    builder_.CreateBr(start_);
    builder_.SetInsertPoint(block->getTerminator());
    for (const auto& [number, received] : received_) {
      Value* argument = call.getArgOperand(number);
      if (isa<AllocaInst>(argument)) argument = builder_.CreatePtrAdd(argument, builder_.getInt64(0));
      received->addIncoming(argument, deeper);
    }
    call.eraseFromParent();
  }

  void ascend(BasicBlock* finish) {
    BasicBlock* returned = create_block();
    BasicBlock* resume = create_block();
    for (ReturnInst* exit : returns_) {
      builder_.SetInsertPoint(exit);
      if (result_) builder_.CreateStore(exit->getReturnValue(), result_);
      builder_.CreateBr(returned);
      exit->eraseFromParent();
    }
    builder_.SetInsertPoint(returned);
    Value* level = load(level_);
    builder_.CreateCondBr(builder_.CreateIsNull(level), finish, resume);
    builder_.SetInsertPoint(resume);
    builder_.CreateStore(builder_.CreateSub(level, builder_.getInt32(1)), level_);
    SwitchInst* choice = builder_.CreateSwitch(load(call_site_), return_blocks_.front());
    for (const auto& [index, block] : drop_begin(enumerate(return_blocks_))) {
      choice->addCase(builder_.getInt32(index), block);
    }
  }

  void expand_to_stack(AllocaInst& variable) {
    const uint64_t size = function_.getDataLayout().getTypeAllocSize(variable.getAllocatedType());
    Type* element = ArrayType::get(builder_.getInt8Ty(), alignTo(size, variable.getAlign()));
    variable.setAllocatedType(ArrayType::get(element, kMaxRecursionLevels));
    variable.setMetadata(kLevelsMetadata, MDNode::get(function_.getContext(), {}));
    for (Use* use : to_vector(make_pointer_range(variable.uses()))) {
      builder_.SetInsertPoint(place_of(*use));
      use->set(builder_.CreateInBoundsGEP(element, &variable, load(level_)));
    }
  }

  Function& function_;
  ArrayRef<CallInst*> calls_;
  SmallVector<ReturnInst*> returns_;
  IRBuilder<> builder_;

  BasicBlock* start_ = nullptr;
  SmallVector<BasicBlock*> return_blocks_;               // where each call returns to
  SmallVector<std::pair<unsigned, PHINode*>> received_;  // by the argument's number
  SmallPtrSet<AllocaInst*, 2> shared_;
  AllocaInst* level_ = nullptr;
  AllocaInst* result_ = nullptr;
  AllocaInst* call_site_ = nullptr;
};

}  // namespace

void remove_recursion(Function& function) {
  if (calls_to_self(function).empty()) return;
  for (const CallInst* call : find_all<CallInst>(function)) {
    if (!call->isConvergent()) continue;
    refuse(*call, "barriers and simd operations are not supported in the recursive function '" +
                      demangle(function.getName()) + "'");
  }
  run_llvm_passes(function, {LlvmPass::SimplifyCfg, LlvmPass::TailCalls});
  const SmallVector<CallInst*> calls = calls_to_self(function);
  if (calls.empty()) return;
  Rewriter(function, calls).run();
  run_llvm_passes(function, {LlvmPass::Sroa});
}

void report_stack_overflows(Function& entry, format::DebugInfo& debug) {
  for (CallInst* call : calls_of(entry, Op::StackOverflow)) {
    const format::Check check{source_line(*call),
                              "recursion passed " + std::to_string(kMaxRecursionLevels) + " levels"};
    IRBuilder<> builder(call);
    report_fault(builder, debug, check);
    call->eraseFromParent();
  }
}

}  // namespace ingot::compiler
