#include "compiler/spirv/legalize/structurize.h"

#include <deque>

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/ir/find_all.h"
#include "compiler/ir/llvm_passes.h"
#include "compiler/spirv/legalize/control_tree.h"

namespace ingot::compiler {
namespace {

using namespace llvm;
using Kind = Statement::Kind;
using Label = const BasicBlock*;

// Throughout, `next` is the label that control reaches by running off the end of the statements at hand.

bool jumps_to(const Statements& statements, Label label) {
  return any_of(statements, [&](const Statement& statement) {
    return (statement.kind == Kind::Jump && statement.block == label) || jumps_to(statement.body, label) ||
           jumps_to(statement.otherwise, label);
  });
}

bool runs_off_end(const Statements& statements, Label next) {
  const Statement& last = statements.back();
  switch (last.kind) {
    case Kind::Jump: return last.block == next;
    case Kind::If: return runs_off_end(last.body, next) || runs_off_end(last.otherwise, next);
    case Kind::Loop: return jumps_to(last.body, next);
    default: return false;
  }
}

// Most scopes need no construct: their jumps run off the end, or are a loop's `break`.
void find_real_scopes(const Statements& statements, Label next, SmallVectorImpl<Label>& loop_labels,
                      SmallPtrSetImpl<Label>& real) {
  for (const Statement& statement : statements) {
    if (statement.kind == Kind::Jump && statement.block != next && !is_contained(loop_labels, statement.block)) {
      real.insert(statement.block);
    } else if (statement.kind == Kind::If) {
      find_real_scopes(statement.body, next, loop_labels, real);
      find_real_scopes(statement.otherwise, next, loop_labels, real);
    } else if (statement.kind == Kind::Scope) {
      find_real_scopes(statement.body, statement.block, loop_labels, real);
    } else if (statement.kind == Kind::Loop) {
      loop_labels.append({next, statement.block});
      find_real_scopes(statement.body, statement.block, loop_labels, real);
      loop_labels.pop_back_n(2);
    }
  }
}

class Rebuilder {
 public:
  explicit Rebuilder(Function& function) : function_(function), builder_(function.getContext()) {}

  Constructs run(const Statements& tree) && {
    SmallVector<Label> loop_labels;
    find_real_scopes(tree, nullptr, loop_labels, real_scopes_);
    const auto old_blocks = to_vector(make_pointer_range(function_));
    entry_ = new_block();
    start(entry_);
    emit(tree, nullptr);
    for (BasicBlock* block : old_blocks) block->dropAllReferences();
    for (BasicBlock* block : old_blocks) block->eraseFromParent();
    return std::move(constructs_);
  }

 private:
  // A loop or a real scope.
  struct Breakable {
    Label break_label;
    BasicBlock* merge;
    Instruction* entrance;
    Label continue_label = nullptr;
    BasicBlock* continue_target = nullptr;
    bool reaches_break_label = false;
    MapVector<Label, AllocaInst*> flags = {};  // for jumps that go further
  };

  BasicBlock* new_block() { return BasicBlock::Create(function_.getContext()); }
  void start(BasicBlock* block) {
    block->insertInto(&function_);
    builder_.SetInsertPoint(block);
  }
  bool is_open() const { return builder_.GetInsertBlock()->getTerminator() == nullptr; }
  void close(BasicBlock* target) {
    if (is_open()) builder_.CreateBr(target);
  }

  void emit(const Statements& statements, Label next) {
    for (const Statement& statement : statements) {
      switch (statement.kind) {
        case Kind::Code: emit_code(*statement.block); break;
        case Kind::If: emit_if(statement, next); break;
        case Kind::Loop: emit_loop(statement, next); break;
        case Kind::Scope: emit_scope(statement); break;
        case Kind::Return: builder_.CreateRetVoid(); break;
        case Kind::Jump:
          if (statement.block != next) jump(statement.block);
          break;
      }
    }
  }

  void emit_code(BasicBlock& block) {
    BasicBlock* current = builder_.GetInsertBlock();
    current->splice(current->end(), &block, block.begin(), block.getTerminator()->getIterator());
  }

  // An arm that is null is empty.
  void emit_selection(Value* condition, function_ref<void()> yes, function_ref<void()> no) {
    BasicBlock* merge = new_block();
    BasicBlock* yes_block = yes ? new_block() : merge;
    BasicBlock* no_block = no ? new_block() : merge;
    constructs_.try_emplace(builder_.GetInsertBlock(), Construct{Construct::Kind::Selection, merge});
    builder_.CreateCondBr(condition, yes_block, no_block);
    for (const auto& [block, arm] : {std::pair(yes_block, yes), std::pair(no_block, no)}) {
      if (!arm) continue;
      start(block);
      arm();
      close(merge);
    }
    start(merge);
  }

  // When one arm always leaves, the other need not nest: `if (c) break; rest`.
  void emit_if(const Statement& statement, Label next) {
    Value* condition = cast<BranchInst>(statement.block->getTerminator())->getCondition();
    const auto yes = [&] { emit(statement.body, next); };
    const auto no = [&] { emit(statement.otherwise, next); };
    const bool yes_leaves = !runs_off_end(statement.body, next);
    const bool no_leaves = !runs_off_end(statement.otherwise, next);
    if (yes_leaves && (!no_leaves || statement.body.size() <= statement.otherwise.size())) {
      emit_selection(condition, yes, nullptr);
      no();
    } else if (no_leaves) {
      emit_selection(condition, nullptr, no);
      yes();
    } else {
      emit_selection(condition, yes, no);
    }
  }

  void emit_loop(const Statement& statement, Label next) {
    BasicBlock* header = new_block();
    BasicBlock* body = new_block();
    const Breakable& loop =
        open_.emplace_back(next, new_block(), builder_.CreateBr(header), statement.block, new_block());
    constructs_.try_emplace(header,
                            Construct{Construct::Kind::Loop, loop.merge, loop.continue_target, statement.no_unroll});
    start(header);
    builder_.CreateBr(body);
    start(body);
    emit(statement.body, statement.block);
    close(loop.continue_target);
    start(loop.continue_target);
    emit(statement.otherwise, nullptr);
    builder_.CreateBr(header);
    finish_breakable();
  }

  void emit_scope(const Statement& statement) {
    if (!real_scopes_.contains(statement.block)) return emit(statement.body, statement.block);
    BasicBlock* body = new_block();
    Breakable& scope = open_.emplace_back(statement.block, new_block(), builder_.CreateBr(body));
    scope.reaches_break_label = true;
    constructs_.try_emplace(builder_.GetInsertBlock(), Construct{Construct::Kind::Scope, scope.merge});
    start(body);
    emit(statement.body, statement.block);
    close(scope.merge);
    finish_breakable();
  }

  void finish_breakable() {
    const Breakable finished = std::move(open_.back());
    open_.pop_back();
    start(finished.merge);
    for (const auto& [label, flag] : finished.flags) {
      if (!finished.reaches_break_label && label == finished.flags.back().first) return jump(label);
      emit_selection(builder_.CreateLoad(builder_.getInt1Ty(), flag), [&] { jump(label); }, nullptr);
    }
    if (!finished.reaches_break_label) builder_.CreateUnreachable();
  }

  // SPIR-V can leave the innermost construct, and leave or continue the innermost loop.
  void jump(Label label) {
    Breakable& innermost = open_.back();
    const auto loop = find_if(reverse(open_), [](const Breakable& each) { return each.continue_target != nullptr; });
    for (Breakable* candidate : {&innermost, loop == open_.rend() ? &innermost : &*loop}) {
      if (label == candidate->continue_label) return close(candidate->continue_target);
      if (label != candidate->break_label) continue;
      candidate->reaches_break_label = true;
      return close(candidate->merge);
    }
    AllocaInst*& flag = innermost.flags[label];
    if (!flag) {
      flag = IRBuilder<>(entry_, entry_->begin()).CreateAlloca(builder_.getInt1Ty());
      IRBuilder<>(innermost.entrance).CreateStore(builder_.getFalse(), flag);
    }
    builder_.CreateStore(builder_.getTrue(), flag);
    close(innermost.merge);
  }

  Function& function_;
  IRBuilder<> builder_;
  BasicBlock* entry_ = nullptr;
  SmallPtrSet<Label, 8> real_scopes_;
  std::deque<Breakable> open_;
  Constructs constructs_;
};

// A flag joins paths that were apart, so a value may no longer dominate its uses.
void restore_ssa(Function& function) {
  DominatorTree dominators(function);
  for (Instruction* value : find_all<Instruction>(function)) {
    if (any_of(value->uses(), [&](const Use& use) { return !dominators.dominates(value, use); }))
      DemoteRegToStack(*value);
  }
  PromoteMemToReg(find_all<AllocaInst>(function), dominators);
}

}  // namespace

Constructs structurize(Function& function) {
  run_llvm_passes(function, {LlvmPass::LowerSwitch, LlvmPass::FixIrreducible});
  removeUnreachableBlocks(function);
  // With phis in memory, blocks can be rearranged freely. These are the only variables left by now.
  for (PHINode* phi : find_all<PHINode>(function)) DemotePHIToStack(phi);
  Constructs constructs = Rebuilder(function).run(build_control_tree(function));
  restore_ssa(function);
  return constructs;
}

}  // namespace ingot::compiler
