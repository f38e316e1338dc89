#include "compiler/debug/trace_pointers.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Operator.h>

#include "compiler/annotations.h"
#include "compiler/debug/debug_log.h"
#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

bool is_traceable(Value* pointer, SmallPtrSetImpl<Value*>& seen) {
  if (!seen.insert(pointer).second || isa<GlobalVariable, ConstantData>(pointer)) return true;
  if (const auto* variable = dyn_cast<AllocaInst>(pointer)) return isa<ConstantInt>(variable->getArraySize());
  if (op_of(*pointer) == Op::Argument) return constant_operand(*cast<CallInst>(pointer), 0) >= 0;
  return isa<GEPOperator, AddrSpaceCastOperator, FreezeInst, PHINode, SelectInst>(pointer) &&
         all_of(cast<User>(pointer)->operand_values(),
                [&](Value* operand) { return !operand->getType()->isPointerTy() || is_traceable(operand, seen); });
}

std::string describe(const GlobalVariable& global) {
  const std::string qualified = demangle(global.getName());
  // LLVM puts a dot in the names that it makes up, and in those that it has had to make unique.
  const StringRef name = StringRef(qualified).substr(qualified.rfind(':') + 1).split('.').first.split(' ').first;
  if (global.getAddressSpace() == kThreadgroupSpace) return "the threadgroup memory '" + name.str() + "'";
  return name.empty() || name.starts_with("__") ? "a constant table" : "the constant '" + name.str() + "'";
}

}  // namespace

Value* read_range(IRBuilderBase& builder, Value* number, uint64_t field) {
  Value* start = builder.CreateMul(number, builder.getInt64(sizeof(format::Range)));
  return read_bounds(builder, builder.getInt64Ty(),
                     builder.CreateAdd(start, builder.getInt64(sizeof(format::Bounds) + field)));
}

std::optional<Origin> PointerTracer::trace(Value* pointer) {
  SmallPtrSet<Value*, 16> seen;
  return is_traceable(pointer, seen) ? std::optional(origin_of(pointer)) : std::nullopt;
}

Origin PointerTracer::origin_of(Value* pointer) {
  if (const auto known = origins_.find(pointer); known != origins_.end()) return known->second;
  const Origin origin = make_origin(pointer);
  return origins_[pointer] = origin;
}

Origin PointerTracer::variable(const std::string& description, uint64_t size) {
  IRBuilder<> builder(entry_.getContext());
  return {builder.getInt32(format::Fault::kVariable | intern(debug_.variables, description)), builder.getInt64(0),
          builder.getInt64(size)};
}

Origin PointerTracer::merge(PHINode& phi) {
  IRBuilder<> builder(&phi);
  PHINode* object = builder.CreatePHI(builder.getInt32Ty(), phi.getNumIncomingValues());
  PHINode* offset = builder.CreatePHI(builder.getInt64Ty(), phi.getNumIncomingValues());
  PHINode* size = builder.CreatePHI(builder.getInt64Ty(), phi.getNumIncomingValues());
  origins_[&phi] = {object, offset, size};  // first, since a loop leads back here
  for (const auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
    const Origin incoming = origin_of(value);
    object->addIncoming(incoming.object, block);
    offset->addIncoming(incoming.offset, block);
    size->addIncoming(incoming.size, block);
  }
  return {object, offset, size};
}

Origin PointerTracer::make_origin(Value* pointer) {
  const DataLayout& layout = entry_.getDataLayout();
  if (isa<ConstantData>(pointer)) return variable("a null or uninitialized pointer", 0);
  if (const auto* global = dyn_cast<GlobalVariable>(pointer)) {
    return variable(describe(*global), layout.getTypeAllocSize(global->getValueType()));
  }
  if (const auto* local = dyn_cast<AllocaInst>(pointer)) {
    return variable("a local variable", local->getAllocationSize(layout).value_or(TypeSize::getZero()));
  }
  if (auto* phi = dyn_cast<PHINode>(pointer)) return merge(*phi);

  auto* user = cast<User>(pointer);
  if (isa<AddrSpaceCastOperator, FreezeInst>(user)) return origin_of(user->getOperand(0));
  IRBuilder<> builder(entry_.getContext());
  if (auto* instruction = dyn_cast<Instruction>(user)) builder.SetInsertPoint(instruction);  // a constant only folds
  if (isa<GEPOperator>(user)) {
    const Origin base = origin_of(user->getOperand(0));
    Value* step = emitGEPOffset(&builder, layout, user, /*NoAssumptions=*/true);
    return {base.object, builder.CreateAdd(base.offset, step), base.size};
  }
  if (auto* select = dyn_cast<SelectInst>(user)) {
    const Origin yes = origin_of(select->getTrueValue());
    const Origin no = origin_of(select->getFalseValue());
    const auto choose = [&](Value* Origin::* field) {
      return builder.CreateSelect(select->getCondition(), yes.*field, no.*field);
    };
    return {choose(&Origin::object), choose(&Origin::offset), choose(&Origin::size)};
  }
  const int64_t parameter = constant_operand(*cast<CallInst>(user), 0);
  return {builder.getInt32(parameter), builder.getInt64(0),
          read_range(builder, builder.getInt64(parameter), offsetof(format::Range, size))};
}

}  // namespace ingot::compiler
