#include "compiler/spirv/legalize/control_tree.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;
using Kind = Statement::Kind;
using Blocks = SmallVector<BasicBlock*, 2>;

constexpr size_t kMaxInstructionsBeforeBreak = 100;  // in instructions

bool only_returns(const BasicBlock* block) {
  return isa<ReturnInst, UnreachableInst>(block->front());
}

class TreeBuilder {
 public:
  explicit TreeBuilder(Function& function) : dominators_(function), loops_(dominators_) {
    DenseMap<const Loop*, Blocks> exits;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
      if (block->isEntryBlock() || only_returns(block)) continue;
      BasicBlock* dominator = dominators_[block]->getIDom()->getBlock();
      if (block == shared_latch(loops_.getLoopFor(block))) {
        labels_.insert(block);
      } else if (const Loop* left = outermost_loop_left(dominator, block)) {
        exits[left].push_back(block);
      } else if (is_join(block)) {
        labels_.insert(block);
        after_block_[dominator].push_back(block);
      }
    }
    for (const auto& [loop, blocks] : exits) place_exits(*loop, blocks);
  }

  void append_subtree(BasicBlock* block, Statements& out) {
    if (!loops_.isLoopHeader(block)) return append_block(block, out);
    const Loop* loop = loops_.getLoopFor(block);
    BasicBlock* latch = shared_latch(loop);
    Statement statement{Kind::Loop, latch ? latch : block};
    statement.no_unroll = getBooleanLoopAttribute(loop, "llvm.loop.unroll.disable");
    append_block(block, statement.body);
    if (latch) statement.otherwise.push_back({Kind::Code, latch});
    append_followed(std::move(statement), after_loop_.lookup(loop), out);
  }

 private:
  bool is_join(BasicBlock* block) const {
    return count_if(predecessors(block), [&](BasicBlock* from) { return !dominators_.dominates(block, from); }) > 1;
  }

  // The increment of a `for` loop that has a `continue`.
  BasicBlock* shared_latch(const Loop* loop) const {
    BasicBlock* latch = loop ? loop->getLoopLatch() : nullptr;
    return latch && latch != loop->getHeader() && latch->getSingleSuccessor() && is_join(latch) ? latch : nullptr;
  }

  const Loop* outermost_loop_left(const BasicBlock* from, const BasicBlock* to) const {
    const Loop* left = nullptr;
    for (const Loop* loop = loops_.getLoopFor(from); loop && !loop->contains(to); loop = loop->getParentLoop())
      left = loop;
    return left;
  }

  // Like the `x = 1` in `if (c) { x = 1; break; }`: it does not matter whether threads run it together.
  bool can_precede_break(BasicBlock* exit) const {
    if (is_join(exit)) return false;
    SmallVector<BasicBlock*> blocks;
    dominators_.getDescendants(exit, blocks);
    size_t length = 0;
    return all_of(blocks, [&](BasicBlock* block) {
      length += block->size();
      return length <= kMaxInstructionsBeforeBreak && !loops_.isLoopHeader(block) && none_of(*block, is_convergent);
    });
  }

  // One exit is free, as the loop's `break`. Each further one costs a flag, unless its code can stay inside.
  void place_exits(const Loop& loop, const Blocks& exits) {
    Blocks& after = after_loop_[&loop];
    copy_if(exits, std::back_inserter(after), [&](BasicBlock* exit) { return !can_precede_break(exit); });
    if (after.empty() && exits.size() == 1) after = exits;
    labels_.insert_range(after);
  }

  void append_block(BasicBlock* block, Statements& out) {
    out.push_back({Kind::Code, block});
    const auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch) {
      out.push_back({Kind::Return});
    } else if (branch->isUnconditional()) {
      append_edge(block, branch->getSuccessor(0), out);
    } else {
      Statement statement{Kind::If, block};
      append_edge(block, branch->getSuccessor(0), statement.body);
      append_edge(block, branch->getSuccessor(1), statement.otherwise);
      append_followed(std::move(statement), after_block_.lookup(block), out);
    }
  }

  void append_edge(BasicBlock* from, BasicBlock* to, Statements& out) {
    if (only_returns(to)) {
      out.push_back({Kind::Return});
    } else if (labels_.contains(to) || dominators_.dominates(to, from)) {
      out.push_back({Kind::Jump, to});
    } else {
      append_subtree(to, out);
    }
  }

  // Later followers enclose earlier ones, which may jump to them.
  void append_followed(Statement statement, ArrayRef<BasicBlock*> followers, Statements& out) {
    if (followers.empty()) return out.push_back(std::move(statement));
    Statement scope{Kind::Scope, followers.back()};
    append_followed(std::move(statement), followers.drop_back(), scope.body);
    out.push_back(std::move(scope));
    append_subtree(followers.back(), out);
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  SmallPtrSet<BasicBlock*, 16> labels_;  // the blocks that are reached by a Jump
  DenseMap<const BasicBlock*, Blocks> after_block_;
  DenseMap<const Loop*, Blocks> after_loop_;
};

}  // namespace

Statements build_control_tree(Function& function) {
  Statements tree;
  TreeBuilder(function).append_subtree(&function.getEntryBlock(), tree);
  return tree;
}

}  // namespace ingot::compiler
