#include "compiler/spirv/legalize/coarsen_threads.h"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/ir/llvm_passes.h"
#include "compiler/spirv/legalize/coarsened_block.h"
#include "compiler/spirv/legalize/control_tree.h"

namespace ingot::compiler {
namespace {

using namespace llvm;
using Kind = Statement::Kind;

// Branching around code with no active thread only saves time, and drivers limit how deeply branches nest.
constexpr size_t kMinSkippedInstructions = 32;  // in instructions
constexpr int kMaxSkipDepth = 16;

struct Summary {
  size_t instructions = 0;
  bool has_loop = false;
  bool has_collective = false;
  bool returns = false;
  SmallPtrSet<const BasicBlock*, 4> jumps;  // to labels outside

  explicit Summary(ArrayRef<Statement> statements) { add(statements); }

 private:
  void add(ArrayRef<Statement> statements) {
    for (const Statement& statement : statements) {
      const bool jumped_before = jumps.contains(statement.block);
      add(statement.body);
      add(statement.otherwise);
      has_loop |= statement.kind == Kind::Loop;
      returns |= statement.kind == Kind::Return;
      if (statement.kind == Kind::Jump) jumps.insert(statement.block);
      if ((statement.kind == Kind::Loop || statement.kind == Kind::Scope) && !jumped_before) {
        jumps.erase(statement.block);
      }
      if (statement.kind != Kind::Code) continue;
      instructions += statement.block->size();
      has_collective |= any_of(*statement.block, is_collective);
    }
  }
};

class Coarsener {
 public:
  Coarsener(Function& function, const LoopInfo& loops, format::Kernel& compiled, Variables& variables)
      : function_(function),
        builder_(function.getContext()),
        code_(function, loops, compiled, variables, builder_),
        active_(compiled.threads_per_invocation, builder_.getTrue()) {}

  void run(const Statements& tree) && {
    const auto old_blocks = to_vector(make_pointer_range(function_));
    entry_ = new_block();
    builder_.SetInsertPoint(entry_);
    emit(tree);
    builder_.CreateRetVoid();
    for (BasicBlock* block : old_blocks) block->dropAllReferences();
    for (BasicBlock* block : old_blocks) block->eraseFromParent();
    DominatorTree dominators(function_);
    PromoteMemToReg(variables_, dominators);
  }

 private:
  // A reconvergence point: variables for which threads wait at a label, and for their incoming values of its phis.
  struct Join {
    Copies waiting;
    SmallVector<Copies> values;
  };

  BasicBlock* new_block() { return BasicBlock::Create(function_.getContext(), "", &function_); }

  Value* new_variable(Value* initial) {
    variables_.push_back(IRBuilder<>(entry_, entry_->begin()).CreateAlloca(initial->getType()));
    builder_.CreateStore(initial, variables_.back());
    return variables_.back();
  }

  Copies new_variables(size_t count, Constant* initial) {
    Copies variables;
    while (variables.size() < count) variables.push_back(new_variable(initial));
    return variables;
  }

  Value* read(Value* variable) { return builder_.CreateLoad(cast<AllocaInst>(variable)->getAllocatedType(), variable); }
  Copies read(const Copies& variables) {
    return to_vector<8>(map_range(variables, [&](Value* variable) { return read(variable); }));
  }

  void declare_join(BasicBlock* label) {
    Join join{new_variables(active_.size(), builder_.getFalse()), {}};
    for (PHINode& phi : label->phis()) {
      join.values.push_back(new_variables(code_.distinct_copies(&phi), PoisonValue::get(phi.getType())));
    }
    joins_[label] = std::move(join);
  }

  void jump(BasicBlock* label) {
    const Join& join = joins_.at(label);
    for (const auto [variable, is_active] : zip(join.waiting, active_)) {
      builder_.CreateStore(builder_.CreateOr(read(variable), is_active), variable);
    }
    for (const auto [phi, variables] : zip(label->phis(), join.values)) {
      const Copies values = code_.copies_of(phi.getIncomingValueForBlock(from_));
      for (const auto [variable, value, is_active] : zip(variables, values, active_)) {
        builder_.CreateStore(variables.size() == 1 ? value : builder_.CreateSelect(is_active, value, read(variable)),
                             variable);
      }
    }
  }

  void reconverge(BasicBlock* label) {
    const Join& join = joins_.at(label);
    active_ = read(join.waiting);
    for (const auto [phi, variables] : zip(label->phis(), join.values)) code_.define(&phi, read(variables));
    from_ = nullptr;
  }

  // Gives the block's phis their values, unless `reconverge` has.
  void enter(BasicBlock* block) {
    if (!from_) return;
    SmallVector<Copies> values;
    for (PHINode& phi : block->phis()) values.push_back(code_.copies_of(phi.getIncomingValueForBlock(from_)));
    for (const auto [phi, copies] : zip(block->phis(), values)) code_.define(&phi, copies);
    from_ = nullptr;
  }

  void emit(ArrayRef<Statement> statements) {
    while (!statements.empty()) {
      const Statement& statement = statements.consume_front();
      switch (statement.kind) {
        case Kind::Code:
          enter(statement.block);
          code_.emit(*statement.block, active_);
          from_ = statement.block;
          break;
        case Kind::If: emit_if(statement); break;
        case Kind::Loop: emit_loop(statement); break;
        case Kind::Jump: jump(statement.block); break;
        case Kind::Return: break;
        case Kind::Scope:
          if (!emit_scope(statement)) return emit_or_skip(statements);
          break;
      }
    }
  }

  void emit_or_skip(ArrayRef<Statement> statements) {
    if (depth_ == kMaxSkipDepth) return emit(statements);
    const Summary summary(statements);
    if (!summary.has_loop && summary.instructions < kMinSkippedInstructions) return emit(statements);
    ++depth_;
    code_.emit_if(code_.any_active(active_, summary.has_collective), [&] { emit(statements); });
    --depth_;
  }

  void emit_if(const Statement& statement) {
    const Copies conditions = code_.copies_of(cast<BranchInst>(statement.block->getTerminator())->getCondition());
    const Copies before = active_;
    for (const bool taken : {true, false}) {
      // Not an `and`, since the condition of a thread that is not active may be poison.
      for (const auto [is_active, was_active, condition] : zip(active_, before, conditions)) {
        is_active = builder_.CreateLogicalAnd(was_active, taken ? condition : builder_.CreateNot(condition));
      }
      from_ = statement.block;
      emit_or_skip(taken ? statement.body : statement.otherwise);
    }
  }

  // Returns whether every thread that enters is sure to reach the scope's end.
  bool emit_scope(const Statement& statement) {
    const Copies before = active_;
    declare_join(statement.block);
    emit(statement.body);
    reconverge(statement.block);
    const Summary summary(statement);
    if (summary.returns || !summary.jumps.empty()) return false;
    active_ = before;
    return true;
  }

  // Threads leave by jumps, so the header's phis need not keep their values.
  void emit_loop(const Statement& statement) {
    BasicBlock* header = statement.body.front().block;
    enter(header);
    const auto loop_state = [&] {
      Copies state = active_;
      for (PHINode& phi : header->phis()) append_range(state, first_copies(phi));
      return state;
    };

    // In variables, since a phi that lacks some of its values would mislead the analysis of shuffles.
    const Copies variables = to_vector<8>(map_range(loop_state(), [&](Value* value) { return new_variable(value); }));
    BasicBlock* top = new_block();
    builder_.CreateBr(top);
    builder_.SetInsertPoint(top);
    const Copies state = read(variables);
    ArrayRef<Value*> rest = state;
    const auto take = [&](size_t count) {
      return Copies(std::exchange(rest, rest.drop_front(count)).take_front(count));
    };
    active_ = take(active_.size());
    for (PHINode& phi : header->phis()) code_.define(&phi, take(code_.distinct_copies(&phi)));

    declare_join(statement.block);
    emit(statement.body);
    reconverge(statement.block);
    emit(statement.otherwise);
    enter(header);

    Value* repeats = code_.any_active(active_, /*in_subgroup=*/true);
    for (const auto [variable, value] : zip(variables, loop_state())) builder_.CreateStore(value, variable);
    BasicBlock* after = new_block();
    builder_.CreateCondBr(repeats, top, after);
    builder_.SetInsertPoint(after);
  }

  Copies first_copies(PHINode& phi) const {
    Copies copies = code_.copies_of(&phi);
    copies.truncate(code_.distinct_copies(&phi));
    return copies;
  }

  Function& function_;
  IRBuilder<> builder_;
  BlockCoarsener code_;
  Copies active_;
  BasicBlock* entry_ = nullptr;
  BasicBlock* from_ = nullptr;  // the block that the active threads have just left; null after a join
  DenseMap<const BasicBlock*, Join> joins_;
  SmallVector<AllocaInst*> variables_;
  int depth_ = 0;
};

}  // namespace

void coarsen_threads(Function& entry, format::Kernel& compiled, Variables& variables) {
  run_llvm_passes(entry, {LlvmPass::LowerSwitch, LlvmPass::FixIrreducible});
  removeUnreachableBlocks(entry);
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  // Later iterations overwrite what a thread computed before it left the loop. LCSSA phis keep those values.
  for (Loop* loop : loops) formLCSSARecursively(*loop, dominators, &loops, nullptr);
  Coarsener(entry, loops, compiled, variables).run(build_control_tree(entry));
}

}  // namespace ingot::compiler
