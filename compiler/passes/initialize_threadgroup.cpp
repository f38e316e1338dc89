#include "compiler/passes/initialize_threadgroup.h"

#include <llvm/IR/Module.h>

#include "compiler/annotations.h"
#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {

using namespace llvm;

void initialize_threadgroup(Function& kernel) {
  Module& module = *kernel.getParent();
  SmallVector<GlobalVariable*> variables;
  for (GlobalVariable& global : module.globals()) {
    if (global.getAddressSpace() != kThreadgroupSpace || !global.hasInitializer()) continue;
    if (!isa<UndefValue>(global.getInitializer())) variables.push_back(&global);
  }
  if (variables.empty()) return;

  // Every thread writes the same bytes.
  IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (GlobalVariable* variable : variables) {
    Type* type = variable->getValueType();
    const uint64_t size = module.getDataLayout().getTypeAllocSize(type);
    if (variable->getInitializer()->isNullValue()) {
      builder.CreateMemSet(variable, builder.getInt8(0), size, variable->getAlign());
    } else {
      auto* values = new GlobalVariable(module, type, /*isConstant=*/true, GlobalValue::InternalLinkage,
                                        variable->getInitializer(), variable->getName(), nullptr,
                                        GlobalValue::NotThreadLocal, kConstantSpace);
      values->setAlignment(variable->getAlign());
      builder.CreateMemCpy(variable, variable->getAlign(), values, values->getAlign(), size);
    }
    variable->setInitializer(UndefValue::get(type));
    variable->setConstant(false);
  }
  constexpr int kThreadgroupMemory = 2;
  create_barrier(builder, spv::Scope::Workgroup, kThreadgroupMemory);
}

}  // namespace ingot::compiler
