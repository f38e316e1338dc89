#include "compiler/ir/pointer_families.h"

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

// What the value alone tells about its memory; constant memory counts as device memory.
std::optional<AddressSpace> declared_space(const Value* pointer) {
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space == kThreadSpace) return isa<AllocaInst>(pointer) ? std::optional(kThreadSpace) : std::nullopt;
  return space == kThreadgroupSpace ? kThreadgroupSpace : kDeviceSpace;
}

bool comes_from_nowhere(const Value* pointer) {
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

  std::vector<PointerFamily> families() {
    join_escaped(spaces());
    const auto space_of = spaces();
    MapVector<Value*, PointerFamily> families;
    for (Value* pointer : pointers_) {
      Value* leader = classes_.getLeaderValue(pointer);
      if (space_of.lookup(leader) == kDeviceSpace) continue;
      PointerFamily& family = families[leader];
      family.is_threadgroup = space_of.lookup(leader) == kThreadgroupSpace;
      family.pointers.push_back(pointer);
      if (isa<AllocaInst, GlobalVariable>(pointer)) family.objects.push_back(pointer);
    }
    return {families.values().begin(), families.values().end()};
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
    SmallVector<std::pair<Value*, Value*>> joins;  // put off, since a union changes the leaders that Spaces go by
    Value* disguised = nullptr;                    // leaves as a thread pointer, but is none
    Value* recovered = nullptr;                    // arrives as a thread pointer
    for (Value* pointer : pointers_) {
      const bool arrives = comes_from_nowhere(pointer);
      if (!arrives && !escapes(pointer)) continue;
      const AddressSpace space = space_of.lookup(classes_.getLeaderValue(pointer));
      if (pointer->getType()->getPointerAddressSpace() == kThreadSpace) {
        if (arrives) recovered = pointer;
        if (space != kThreadSpace) disguised = pointer;
      }
      if (space != kDeviceSpace) joins.emplace_back(escaped.try_emplace(space, pointer).first->second, pointer);
    }
    if (disguised && recovered) refuse_mixed(disguised);
    for (const auto& [first, second] : joins) classes_.unionSets(first, second);
  }

  Function& function_;
  SetVector<Value*> pointers_;
  EquivalenceClasses<Value*> classes_;
};

}  // namespace

std::vector<PointerFamily> find_pointer_families(Function& function) {
  return Finder(function).families();
}

}  // namespace ingot::compiler
