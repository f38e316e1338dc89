// Coarsens one basic block: emits its instructions for each of the threads that an invocation runs.
//
// A value that is uniform across those threads is computed once, and a divergent one once for each. Branches are what
// drivers are slow to compile, so arithmetic and loads run speculatively for inactive threads, the latter from a dummy
// address. Only stores to memory that threads share are guarded. All threads make such a store before any reads that
// memory again, which preserves lockstep order.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "compiler/spirv/legalize/coarsened_collectives.h"
#include "compiler/spirv/legalize/lower_variables.h"
#include "format/kernel.h"

namespace ingot::compiler {

// Whether all invocations of the subgroup have to run the instruction together.
bool is_collective(const llvm::Instruction& instruction);

class BlockCoarsener {
 public:
  // `function` is in LCSSA form. The threads' own arrays are added to `variables`.
  BlockCoarsener(llvm::Function& function, const llvm::LoopInfo& loops, format::Kernel& compiled, Variables& variables,
                 llvm::IRBuilderBase& builder);

  // How many of the value's copies can differ: one, or all.
  unsigned distinct_copies(const llvm::Value* value) const { return divergent_.contains(value) ? threads_ : 1; }
  Copies copies_of(llvm::Value* value) const;
  void define(const llvm::Value* value, Copies distinct);

  // All of the block but its phis and its terminator.
  void emit(llvm::BasicBlock& block, const Copies& active);

  // Whether a thread of this invocation is active, or of any invocation in the subgroup.
  llvm::Value* any_active(const Copies& active, bool in_subgroup);
  void emit_if(llvm::Value* condition, llvm::function_ref<void()> body);

 private:
  void find_divergent(llvm::Function& function, const llvm::LoopInfo& loops);
  bool is_private(const llvm::Value* address) const;
  bool is_fixed_element(const llvm::CallInst& element) const;
  void emit_each(llvm::Instruction& instruction, const Copies& active);
  llvm::Value* element(llvm::CallInst& original, unsigned thread, llvm::Value* is_active);
  llvm::Instruction* copy(llvm::Instruction& instruction, unsigned thread, llvm::Value* address = nullptr);
  llvm::Value* guarded_copy(llvm::Instruction& instruction, unsigned thread, llvm::Value* is_active);
  llvm::Value* load(llvm::LoadInst& original, unsigned thread, llvm::Value* is_active);
  llvm::Value* store_privately(llvm::StoreInst& original, unsigned thread, llvm::Value* is_active);
  void emit_collective(llvm::CallInst& call, const Copies& active);
  bool follows_stores(llvm::Instruction& instruction) const;
  void emit_stores(const Copies& active);

  unsigned threads_;
  format::Kernel& compiled_;
  Variables& variables_;
  llvm::IRBuilderBase& builder_;
  llvm::SmallPtrSet<const llvm::Value*, 32> divergent_;
  llvm::DenseMap<const llvm::Value*, Copies> copies_;
  llvm::DenseMap<std::pair<uint32_t, unsigned>, uint32_t> arrays_;  // by the original and the thread
  llvm::SmallVector<llvm::StoreInst*> stores_;                      // deferred, so that they share their guards
};

}  // namespace ingot::compiler
