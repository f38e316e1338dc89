#include "compiler/passes/inline_calls.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/error.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/llvm_passes.h"
#include "compiler/passes/define_arithmetic.h"
#include "compiler/passes/expand_copies.h"
#include "compiler/passes/preserve_convergence.h"
#include "compiler/passes/remove_recursion.h"
#include "compiler/passes/vectorize_copies.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral kState = "ingot.inlining";  // "open" while its callees are being flattened, then "done"

bool is_open(const Function& function) {
  return function.getFnAttribute(kState).getValueAsString() == "open";
}

// A call to an open function is recursive. It stays until inlining has made it a direct call of that function to
// itself.
SmallVector<CallInst*> inlinable_calls(Function& function) {
  SmallVector<CallInst*> calls;
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<CallInst>(&instruction);
    const Function* callee = call ? call->getCalledFunction() : nullptr;
    if (callee && !callee->isDeclaration() && !is_open(*callee)) calls.push_back(call);
  }
  return calls;
}

void inline_all(ArrayRef<CallInst*> calls) {
  for (CallInst* call : calls) {
    InlineFunctionInfo info;
    const InlineResult result =
        InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
    if (!result.isSuccess()) refuse(*call, Twine("this call cannot be inlined: ") + result.getFailureReason());
  }
}

void flatten(Function& function);

void flatten_callees(ArrayRef<CallInst*> calls) {
  for (CallInst* call : calls) {
    Function& callee = *call->getCalledFunction();
    if (!callee.hasFnAttribute(kState)) flatten(callee);
  }
}

void flatten(Function& function) {
  function.addFnAttr(kState, "open");
  function.removeFnAttr(Attribute::OptimizeNone);
  // Other threads write through `restrict` pointers too, so accesses must not move across barriers.
  for (Argument& argument : function.args()) argument.removeAttr(Attribute::NoAlias);

  SmallVector<CallInst*> calls = inlinable_calls(function);
  flatten_callees(calls);
  preserve_convergence(function);
  define_arithmetic(function);
  expand_pointer_initializers(function);
  vectorize_copies(function);
  for (; !calls.empty(); calls = inlinable_calls(function)) inline_all(calls);
  run_llvm_passes(function, {LlvmPass::Sroa});
  remove_recursion(function);

  if (any_of(instructions(function), is_convergent)) function.setConvergent();
  function.addFnAttr(kState, "done");
}

}  // namespace

void inline_calls(Function& kernel) {
  flatten(kernel);
}

bool inline_resolved_calls(Function& kernel) {
  const SmallVector<CallInst*> calls = inlinable_calls(kernel);
  flatten_callees(calls);
  inline_all(calls);
  return !calls.empty();
}

void check_calls(Function& kernel) {
  for (const Instruction& instruction : instructions(kernel)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    if (!call) continue;
    const Function* callee = call->getCalledFunction();
    if (!callee) refuse(*call, "a call through a function pointer is supported only when its target is a constant");
    if (!callee->isDeclaration()) refuse(*call, "recursion through function pointers is not supported");
    if (!callee->isIntrinsic() && !op_of(*callee)) {
      refuse(*call, "the function '" + demangle(callee->getName()) + "' is declared but not defined");
    }
  }
}

}  // namespace ingot::compiler
