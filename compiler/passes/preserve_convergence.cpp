#include "compiler/passes/preserve_convergence.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

bool is_before(const DebugLoc& first, const DebugLoc& second) {
  return first && second && first->getFile() == second->getFile() &&
         std::pair(first.getLine(), first.getCol()) < std::pair(second.getLine(), second.getCol());
}

// Block order covers all up to the last back edge, even within a macro; line numbers cover the rest of the body.
bool is_written_inside(const Instruction& instruction, const Loop& loop,
                       const DenseMap<const BasicBlock*, size_t>& order) {
  const size_t position = order.lookup(instruction.getParent());
  if (position < order.lookup(loop.getHeader())) return false;
  if (any_of(loop.blocks(), [&](const BasicBlock* block) { return position < order.lookup(block); })) return true;
  const Loop::LocRange range = loop.getLocRange();
  return is_before(range.getStart(), instruction.getDebugLoc()) && is_before(instruction.getDebugLoc(), range.getEnd());
}

}  // namespace

void preserve_convergence(Function& function) {
  SmallVector<CallInst*> collectives;
  for (Instruction& instruction : instructions(function)) {
    if (is_convergent(instruction)) collectives.push_back(cast<CallInst>(&instruction));
  }
  if (collectives.empty()) return;

  DenseMap<const BasicBlock*, size_t> order;
  for (const auto& [index, block] : enumerate(function)) order[&block] = index;
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  SmallVector<std::pair<CallInst*, BasicBlock*>> back_edges;
  for (CallInst* call : collectives) {
    // Outermost first: each edge goes in directly after the call, so the innermost ends up nearest.
    for (const Loop* loop : loops.getLoopsInPreorder()) {
      if (!loop->contains(call) && dominators.dominates(loop->getHeader(), call->getParent()) &&
          is_written_inside(*call, *loop, order)) {
        back_edges.emplace_back(call, loop->getHeader());
      }
    }
  }

  for (const auto& [call, header] : back_edges) {
    BasicBlock* block = call->getParent();
    BasicBlock* rest = block->splitBasicBlock(call->getNextNode());
    block->getTerminator()->eraseFromParent();
    IRBuilder<> builder(block);
    builder.CreateCondBr(create_op(builder, Op::OpaqueFalse, builder.getInt1Ty(), {}), header, rest);
    for (PHINode& phi : header->phis()) phi.addIncoming(&phi, block);
  }
}

}  // namespace ingot::compiler
