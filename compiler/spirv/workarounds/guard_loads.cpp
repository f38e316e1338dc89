#include "compiler/spirv/workarounds/guard_loads.h"

#include "compiler/ir/access.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/simd_operations.h"
#include "compiler/spirv/legalize/dummy_address.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

bool needs_guard(const LoadInst& load, const format::Signature& signature) {
  const auto place = InArgument::of(*load.getPointerOperand(), load.getDataLayout());
  if (!place) return op_of(*load.getPointerOperand()) != Op::Element;
  if (place->number < 0) return false;
  const format::Parameter& parameter = signature.parameters.at(place->number);
  return parameter.space != format::Space::Constant || !parameter.is_reference || parameter.is_optional;
}

}  // namespace

void guard_loads(Function& entry, format::Kernel& compiled) {
  for (BasicBlock& block : drop_begin(entry)) {
    Value* is_live = nullptr;
    for (Instruction& instruction : block) {
      auto* load = dyn_cast<LoadInst>(&instruction);
      if (!load || !needs_guard(*load, compiled.signature)) continue;
      IRBuilder<> builder(load);
      if (!is_live) is_live = create_any_active(builder);
      load->setOperand(0, address_or_dummy(builder, is_live, load->getPointerOperand(), compiled));
    }
  }
}

}  // namespace ingot::compiler
