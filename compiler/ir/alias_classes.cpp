#include "compiler/ir/alias_classes.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/annotations.h"
#include "compiler/error.h"
#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

bool is_pointer(const Value* value) {
  return value->getType()->isPointerTy() && !MatrixType::of(value->getType()) &&
         isa<Instruction, GlobalVariable>(value);
}

// The address space that the pointer's own type or definition shows. Constant memory counts as device memory.
std::optional<AddressSpace> declared_space(const Value* pointer) {
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space == kThreadSpace) return isa<AllocaInst>(pointer) ? std::optional(kThreadSpace) : std::nullopt;
  return space == kThreadgroupSpace ? kThreadgroupSpace : kDeviceSpace;
}

bool has_unknown_origin(const Value* pointer) {
  return isa<LoadInst, IntToPtrInst>(pointer);
}

bool escapes(const Value* pointer) {
  return any_of(pointer->uses(), [](const Use& use) {
    return isa<PtrToIntInst, PtrToAddrInst>(use.getUser()) ||
           (isa<StoreInst>(use.getUser()) && use.getOperandNo() == 0);
  });
}

class Finder {
 public:
  explicit Finder(Function& function) : function_(function) {
    for (Instruction& instruction : instructions(function)) {
      const bool relates =
          isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst, FreezeInst, ICmpInst>(instruction);
      Value* first = is_pointer(&instruction) ? add(&instruction) : nullptr;
      for (Value* operand : instruction.operand_values()) {
        if (!is_pointer(operand)) continue;
        add(operand);
        if (relates && first) classes_.unionSets(first, operand);
        if (!first) first = operand;
      }
    }
  }

  std::vector<AliasClass> classes() {
    join_escaped(spaces());
    const auto space_of = spaces();
    MapVector<Value*, AliasClass> classes;
    for (Value* pointer : pointers_) {
      Value* leader = classes_.getLeaderValue(pointer);
      if (space_of.lookup(leader) == kDeviceSpace) continue;
      AliasClass& aliases = classes[leader];
      aliases.is_threadgroup = space_of.lookup(leader) == kThreadgroupSpace;
      aliases.pointers.push_back(pointer);
      if (isa<AllocaInst, GlobalVariable>(pointer)) aliases.objects.push_back(pointer);
    }
    return {classes.values().begin(), classes.values().end()};
  }

 private:
  using Spaces = DenseMap<Value*, AddressSpace>;  // by leader; a missing one is thread memory

  Value* add(Value* pointer) {
    if (pointers_.insert(pointer)) classes_.insert(pointer);
    return pointer;
  }

  [[noreturn]] void refuse_mixed(Value* pointer) const {
    const auto* where = dyn_cast<Instruction>(pointer);
    refuse(where ? *where : function_.getEntryBlock().front(),
           "a pointer or reference whose address space is not known at compile time is not supported");
  }

  Spaces spaces() const {
    Spaces found;
    for (Value* pointer : pointers_) {
      const auto space = declared_space(pointer);
      if (space && found.try_emplace(classes_.getLeaderValue(pointer), *space).first->second != *space) {
        refuse_mixed(pointer);
      }
    }
    return found;
  }

  void join_escaped(const Spaces& space_of) {
    DenseMap<unsigned, Value*> escaped;
    SmallVector<std::pair<Value*, Value*>> joins;  // deferred, since a union changes the keys of Spaces
    Value* generic_escape = nullptr;               // escapes as a generic pointer, and is in another space than thread
    Value* generic_arrival = nullptr;              // a generic pointer of unknown origin
    for (Value* pointer : pointers_) {
      const bool arrives = has_unknown_origin(pointer);
      if (!arrives && !escapes(pointer)) continue;
      const AddressSpace space = space_of.lookup(classes_.getLeaderValue(pointer));
      if (pointer->getType()->getPointerAddressSpace() == kThreadSpace) {
        if (arrives) generic_arrival = pointer;
        if (space != kThreadSpace) generic_escape = pointer;
      }
      if (space != kDeviceSpace) joins.emplace_back(escaped.try_emplace(space, pointer).first->second, pointer);
    }
    if (generic_escape && generic_arrival) refuse_mixed(generic_escape);
    for (const auto& [first, second] : joins) classes_.unionSets(first, second);
  }

  Function& function_;
  SetVector<Value*> pointers_;
  EquivalenceClasses<Value*> classes_;
};

}  // namespace

std::vector<AliasClass> find_alias_classes(Function& function) {
  return Finder(function).classes();
}

}  // namespace ingot::compiler
