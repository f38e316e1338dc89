#include "compiler/spirv/legalize/lower_variables.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "compiler/error.h"
#include "compiler/ir/access.h"
#include "compiler/ir/alias_classes.h"
#include "compiler/ir/bits.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/llvm_passes.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

// Added to an offset wherever the program can see it, so that no object is at the null pointer.
constexpr int32_t kBias = 1 << 16;

struct Storage {
  AliasClass aliases;
  SmallVector<Instruction*> accesses;
  uint32_t size = 0;  // up to the end of its last object
};

SmallVector<Instruction*> accesses_of(const AliasClass& aliases, const Function& function) {
  SmallVector<Instruction*> accesses;
  for (Value* pointer : aliases.pointers) {
    for (Use& use : pointer->uses()) {
      auto* user = dyn_cast<Instruction>(use.getUser());
      const auto access = user && user->getFunction() == &function ? Access::of(*user) : std::nullopt;
      if (access && access->pointer == &use) accesses.push_back(user);
    }
  }
  return accesses;
}

Type* accessed_type(Instruction* instruction) {
  const auto access = Access::of(*instruction);
  return access ? access->type : nullptr;
}

bool has_one_type(const Storage& storage) {
  return all_equal(map_range(storage.accesses, accessed_type));
}

// Atomics and matrices cannot be split, so their type has to serve for all.
Type* narrowest_type(const Storage& storage, const DataLayout& layout) {
  const auto rank = [&](Instruction* access) {
    return std::pair(layout.getTypeStoreSize(accessed_type(access)).getFixedValue(), !isa<CallInst>(access));
  };
  return accessed_type(*min_element(storage.accesses, [&](auto* a, auto* b) { return rank(a) < rank(b); }));
}

void split_to_one_type(const Storage& storage, const DataLayout& layout) {
  Type* unit = narrowest_type(storage, layout);
  BitCaster caster;
  for (Instruction* access : storage.accesses) {
    Type* type = accessed_type(access);
    if (type == unit) continue;
    if (MatrixType::of(type) || MatrixType::of(unit)) {
      refuse(*access, "a cooperative matrix cannot share an array that is indexed at run time with other data");
    }
    if (isa<CallInst>(access)) {
      refuse(*access,
             "this device cannot mix atomic or matrix accesses with narrower ones in one threadgroup variable");
    }
    caster.split_access(*access,
                        SmallVector<Type*>(layout.getTypeStoreSize(type) / layout.getTypeStoreSize(unit), unit));
  }
}

std::vector<Storage> find_storage(Function& function) {
  expand_constant_expressions(function);
  std::vector<Storage> all;
  for (AliasClass& aliases : find_alias_classes(function)) {
    SmallVector<Instruction*> accesses = accesses_of(aliases, function);
    if (aliases.objects.empty() && !accesses.empty()) {
      refuse(*accesses.front(), "this pointer points to no thread or threadgroup variable");
    }
    all.push_back({std::move(aliases), std::move(accesses)});
  }
  return all;
}

// A byte offset as an affine expression, so that dividing it by an element's size needs no instruction.
struct Offset {
  SmallMapVector<Value*, int32_t, 4> terms;  // each an i32 and its factor
  int32_t constant = 0;

  // `size` is a power of two that divides the sum, though not always each term.
  Value* divided_by(int32_t size, IRBuilderBase& builder) const {
    Value* quotient = nullptr;
    Value* rest = nullptr;
    const auto add = [&](Value*& sum, Value* term) { sum = sum ? builder.CreateAdd(sum, term) : term; };
    const auto times = [&](Value* term, int32_t factor) {
      return factor == 1 ? term : builder.CreateMul(term, builder.getInt32(factor));
    };
    for (const auto& [term, factor] : terms) {
      if (factor % size == 0) {
        add(quotient, times(term, factor / size));
      } else {
        add(rest, times(term, factor));
      }
    }
    if (rest)
      add(quotient, builder.CreateAShr(builder.CreateAdd(rest, builder.getInt32(constant % size)), Log2_32(size)));
    add(quotient, builder.getInt32(constant / size));
    return quotient;
  }
};

// The low 32 bits, computed without 64-bit arithmetic where that is easy.
Value* narrow(Value* value, IRBuilderBase& builder, int depth = 0) {
  if (value->getType()->getIntegerBitWidth() > 32 && depth < 6) {
    if (isa<ZExtInst, SExtInst>(value)) {
      return builder.CreateIntCast(cast<CastInst>(value)->getOperand(0), builder.getInt32Ty(), isa<SExtInst>(value));
    }
    if (auto* binary = dyn_cast<BinaryOperator>(value)) {
      const auto opcode = binary->getOpcode();
      const auto* count = dyn_cast<ConstantInt>(binary->getOperand(1));
      if (binary->isBitwiseLogicOp() || opcode == Instruction::Add || opcode == Instruction::Sub ||
          opcode == Instruction::Mul || (opcode == Instruction::Shl && count && count->getZExtValue() < 32)) {
        Value* left = narrow(binary->getOperand(0), builder, depth + 1);
        Value* right = narrow(binary->getOperand(1), builder, depth + 1);
        // Drivers fold a constant into the access only when it is added.
        const auto* disjoint = dyn_cast<PossiblyDisjointInst>(binary);
        return builder.CreateBinOp(disjoint && disjoint->isDisjoint() ? Instruction::Add : opcode, left, right);
      }
    }
  }
  return builder.CreateSExtOrTrunc(value, builder.getInt32Ty());
}

class Lowering {
 public:
  Lowering(Function& function, std::vector<Storage> storage, bool overlaid)
      : function_(function), layout_(function.getDataLayout()), storage_(std::move(storage)) {
    variables_.overlaid = overlaid;
  }

  Variables run() && {
    for (Storage& storage : storage_) place_objects(storage);
    SmallVector<Instruction*> dead;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_)) {
      for (Instruction& instruction : make_early_inc_range(*block)) {
        if (owner_.contains(&instruction)) define_offset(instruction);
        const bool replaced = lower_user(instruction);
        if (replaced || owner_.contains(&instruction)) dead.push_back(&instruction);
      }
    }
    for (const auto& [old, fresh] : phis_) {
      for (const auto [value, block] : zip(old->incoming_values(), old->blocks())) {
        const int known = fresh->getBasicBlockIndex(block);
        IRBuilder<> builder(block->getTerminator());
        fresh->addIncoming(known >= 0 ? fresh->getIncomingValue(known) : biased(value, builder), block);
      }
    }
    for (Instruction* instruction : dead) instruction->replaceAllUsesWith(PoisonValue::get(instruction->getType()));
    for (Instruction* instruction : dead) instruction->eraseFromParent();
    return std::move(variables_);
  }

 private:
  void place_objects(Storage& storage) {
    const bool is_threadgroup = storage.aliases.is_threadgroup;
    uint64_t end = is_threadgroup && variables_.overlaid ? variables_.threadgroup_bytes : 0;
    const uint64_t start = end;
    for (Value* object : storage.aliases.objects) {
      const auto* variable = dyn_cast<AllocaInst>(object);
      const auto size = variable ? variable->getAllocationSize(layout_)
                                 : layout_.getTypeAllocSize(cast<GlobalVariable>(object)->getValueType());
      if (!size) refuse(*variable, "an array whose length is not a constant is not supported");
      end = alignTo(end, object->getPointerAlignment(layout_));
      offsets_[object].constant = static_cast<int32_t>(end);
      end += *size;
      if (end > INT32_MAX / 2) refuse("the kernel's variables are too large");
    }
    storage.size = end;
    if (is_threadgroup) variables_.threadgroup_bytes += alignTo(end - start, 16);
    for (Value* pointer : storage.aliases.pointers) owner_[pointer] = &storage;
  }

  Offset offset_of(Value* pointer) const {
    const auto found = offsets_.find(pointer);
    return found == offsets_.end() ? Offset{{}, -kBias} : found->second;  // null or undefined
  }

  Value* biased(Value* pointer, IRBuilderBase& builder) const {
    Offset offset = offset_of(pointer);
    offset.constant += kBias;
    return offset.divided_by(1, builder);
  }

  void define_biased(Instruction& pointer, Value* value) {
    Offset& offset = offsets_[&pointer];
    offset.terms.insert({value, 1});
    offset.constant = -kBias;
  }

  void define_offset(Instruction& pointer) {
    IRBuilder<> builder(&pointer);
    if (auto* address = dyn_cast<GEPOperator>(&pointer)) {
      SmallMapVector<Value*, APInt, 4> terms;
      APInt constant(64, 0);
      address->collectOffset(layout_, 64, terms, constant);
      Offset offset = offset_of(address->getPointerOperand());
      offset.constant += static_cast<int32_t>(constant.getSExtValue());
      for (const auto& [term, factor] : terms) {
        offset.terms[narrow(term, builder)] += static_cast<int32_t>(factor.getSExtValue());
      }
      offsets_[&pointer] = offset;
    } else if (isa<AddrSpaceCastInst, FreezeInst>(pointer)) {
      const Offset same = offset_of(pointer.getOperand(0));
      offsets_[&pointer] = same;
    } else if (auto* phi = dyn_cast<PHINode>(&pointer)) {
      define_biased(pointer, phis_.emplace_back(phi, builder.CreatePHI(builder.getInt32Ty(), 2)).second);
    } else if (auto* select = dyn_cast<SelectInst>(&pointer)) {
      Value* yes = biased(select->getTrueValue(), builder);
      define_biased(pointer,
                    builder.CreateSelect(select->getCondition(), yes, biased(select->getFalseValue(), builder)));
    } else if (isa<IntToPtrInst>(pointer)) {
      define_biased(pointer, narrow(pointer.getOperand(0), builder));
    } else if (!isa<AllocaInst>(pointer)) {
      refuse(pointer, "this way of making a thread or threadgroup pointer is not supported");
    }
  }

  // Returns whether the instruction is no longer needed.
  bool lower_user(Instruction& user) {
    const auto is_ours = [&](const Value* value) { return owner_.contains(value); };
    if (is_ours(&user) || none_of(user.operand_values(), is_ours)) return false;
    IRBuilder<> builder(&user);
    if (const auto access = Access::of(user)) {
      access->pointer->set(element(*access, builder));
      return false;
    }
    Value* first = biased(user.getOperand(0), builder);
    if (auto* compare = dyn_cast<ICmpInst>(&user)) {
      user.replaceAllUsesWith(builder.CreateICmp(compare->getPredicate(), first, biased(user.getOperand(1), builder)));
    } else if (isa<PtrToIntInst, PtrToAddrInst>(user)) {
      user.replaceAllUsesWith(builder.CreateZExtOrTrunc(first, user.getType()));
    } else {
      refuse(user, "this use of a thread or threadgroup pointer is not supported");
    }
    return true;
  }

  Value* element(const Access& access, IRBuilderBase& builder) {
    const Storage* storage = owner_.lookup(access.pointer->get());
    const bool is_threadgroup = storage->aliases.is_threadgroup;
    const bool is_view = is_threadgroup && variables_.overlaid;
    const auto size = static_cast<uint32_t>(layout_.getTypeStoreSize(access.type));
    const auto [entry, is_new] =
        arrays_.try_emplace({is_view ? nullptr : storage, access.type}, variables_.arrays.size());
    if (is_new) {
      const uint32_t bytes = is_view ? variables_.threadgroup_bytes : storage->size;
      variables_.arrays.push_back({access.type, std::max(1U, divideCeil(bytes, size)), is_threadgroup});
    }
    Value* index = offset_of(access.pointer->get()).divided_by(static_cast<int32_t>(size), builder);
    return create_op(builder, Op::Element, access.pointer->get()->getType(), {builder.getInt32(entry->second), index});
  }

  Function& function_;
  const DataLayout& layout_;
  std::vector<Storage> storage_;
  Variables variables_;
  DenseMap<const Value*, const Storage*> owner_;
  DenseMap<Value*, Offset> offsets_;
  DenseMap<std::pair<const Storage*, Type*>, uint32_t> arrays_;
  SmallVector<std::pair<PHINode*, PHINode*>> phis_;
};

// Memory then holds no pointers, only integers.
void store_pointers_as_integers(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!isa<LoadInst, StoreInst>(instruction)) continue;
    Type* type = getLoadStoreType(&instruction);
    if (type->isPointerTy() && !MatrixType::of(type)) {
      BitCaster().split_access(instruction, {Type::getInt64Ty(function.getContext())});
    }
  }
}

}  // namespace

Variables lower_variables(Function& function, const format::Target& target) {
  store_pointers_as_integers(function);
  bool overlaid = false;
  for (const Storage& storage : find_storage(function)) {
    if (has_one_type(storage)) continue;
    if (storage.aliases.is_threadgroup && target.has(format::Feature::ExplicitLayout)) {
      overlaid = true;
    } else {
      split_to_one_type(storage, function.getDataLayout());
    }
  }
  Variables variables = Lowering(function, find_storage(function), overlaid).run();
  if (variables.threadgroup_bytes > target.threadgroup_bytes) {
    refuse(function.getEntryBlock().front(), "the kernel needs " + Twine(variables.threadgroup_bytes) +
                                                 " bytes of threadgroup memory, and the device has " +
                                                 Twine(target.threadgroup_bytes));
  }
  return variables;
}

}  // namespace ingot::compiler
