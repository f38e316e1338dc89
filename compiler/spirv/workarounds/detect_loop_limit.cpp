#include "compiler/spirv/workarounds/detect_loop_limit.h"

#include <llvm/Analysis/CFG.h>

#include "compiler/debug/debug_log.h"
#include "compiler/ir/optimization_barrier.h"
#include "compiler/ir/unify_returns.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

// Enough to leave a real loop after the driver has peeled an iteration or two.
constexpr uint32_t kCanaryIterations = 4;

constexpr const char* kMessage =
    "its results are wrong, because this driver ends a thread's loops after 65535 iterations in all. Install the "
    "Vulkan driver of a GPU, or the lavapipe of Mesa 26.2 or later (mesa-lavapipe on conda-forge)";

bool has_loop(const Function& function) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

}  // namespace

void detect_loop_limit(Function& entry, format::DebugInfo& debug) {
  if (!has_loop(entry)) return;
  const auto new_block = [&] { return BasicBlock::Create(entry.getContext(), "", &entry); };
  BasicBlock* epilogue = unify_returns(entry);
  BasicBlock* canary = new_block();
  BasicBlock* check = new_block();
  BasicBlock* cut = new_block();
  BasicBlock* done = new_block();

  IRBuilder<> builder(epilogue);
  Value* iterations = optimization_barrier(builder, builder.getInt32(kCanaryIterations));
  builder.CreateBr(canary);

  // The evidence is a second variable, since an optimizer may infer the counter's last value from the exit test.
  builder.SetInsertPoint(canary);
  PHINode* counter = builder.CreatePHI(builder.getInt32Ty(), 2);
  PHINode* power = builder.CreatePHI(builder.getInt32Ty(), 2);
  Value* next_counter = builder.CreateAdd(counter, builder.getInt32(1));
  Value* next_power = builder.CreateShl(power, 1);
  builder.CreateCondBr(builder.CreateICmpULT(next_counter, iterations), canary, check);
  counter->addIncoming(builder.getInt32(0), epilogue);
  counter->addIncoming(next_counter, canary);
  power->addIncoming(builder.getInt32(1), epilogue);
  power->addIncoming(next_power, canary);

  builder.SetInsertPoint(check);
  builder.CreateCondBr(builder.CreateICmpEQ(next_power, builder.getInt32(1U << kCanaryIterations)), done, cut);
  builder.SetInsertPoint(BranchInst::Create(done, cut));
  report_fault(builder, debug, {.place = "", .access = kMessage});
  ReturnInst::Create(entry.getContext(), done);
}

}  // namespace ingot::compiler
