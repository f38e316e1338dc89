#include "compiler/passes/pack_constants.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>

#include "compiler/annotations.h"
#include "compiler/error.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/llvm_passes.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

void check(const GlobalVariable& global, const Instruction& user) {
  const std::string name = demangle(global.getName());
  if (!global.hasInitializer()) {
    refuse(user, global.hasAttribute(kConstantAttribute)
                     ? "the function constant '" + name + "' has no value"
                     : "the value of '" + name + "' cannot be computed at compile time");
  }
  if (!global.isConstant()) {
    refuse(user, "'" + name + "' is a program-scope or static variable, so it must be in the constant address space");
  }
  if (global.getInitializer()->needsRelocation()) {
    refuse(user,
           "the table '" + name + "' holds pointers, which is supported only when it is read at constant indices");
  }
}

void append_bytes(GlobalVariable& global, std::string& bytes) {
  const DataLayout& layout = global.getDataLayout();
  Type* byte = Type::getInt8Ty(global.getContext());
  for (uint64_t offset = 0, size = layout.getTypeAllocSize(global.getValueType()); offset < size; ++offset) {
    const auto* value = dyn_cast_or_null<ConstantInt>(
        ConstantFoldLoadFromConst(global.getInitializer(), byte, APInt(64, offset), layout));
    bytes.push_back(value ? static_cast<char>(value->getZExtValue()) : '\0');
  }
}

}  // namespace

std::string pack_constants(Function& entry) {
  Module& module = *entry.getParent();
  expand_constant_expressions(entry);

  std::string bytes;
  IRBuilder<> builder(&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const auto is_in_entry = [&](const User* user) {
    return isa<Instruction>(user) && cast<Instruction>(user)->getFunction() == &entry;
  };
  for (GlobalVariable& global : module.globals()) {
    const auto user = find_if(global.users(), is_in_entry);
    if (user == global.user_end() || global.getAddressSpace() == kThreadgroupSpace) continue;
    check(global, *cast<Instruction>(*user));
    bytes.resize(alignTo(bytes.size(), 16));
    Value* base = create_hidden_argument(builder, kConstantsArgument);
    Value* address = builder.CreateConstGEP1_64(builder.getInt8Ty(), base, bytes.size());
    global.replaceUsesWithIf(builder.CreateAddrSpaceCast(address, global.getType()),
                             [&](const Use& use) { return is_in_entry(use.getUser()); });
    append_bytes(global, bytes);
  }
  return bytes;
}

}  // namespace ingot::compiler
