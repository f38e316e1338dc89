#include "compiler/spirv/legalize/dummy_address.h"

#include "compiler/ir/access.h"
#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {

using namespace llvm;

Value* address_or_dummy(IRBuilderBase& builder, Value* condition, Value* address, format::Kernel& compiled) {
  if (compiled.constants.size() < kMaxAccessBytes) compiled.constants.resize(kMaxAccessBytes);
  Value* dummy = create_hidden_argument(builder, kConstantsArgument);
  return builder.CreateSelect(condition, address, builder.CreateAddrSpaceCast(dummy, address->getType()));
}

}  // namespace ingot::compiler
