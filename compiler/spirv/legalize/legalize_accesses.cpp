#include "compiler/spirv/legalize/legalize_accesses.h"

#include <bit>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>

#include "compiler/error.h"
#include "compiler/ir/access.h"
#include "compiler/ir/bits.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

Type* piece_type(Type* whole, uint64_t bytes, const DataLayout& layout) {
  Type* scalar = whole->getScalarType();
  if (layout.getTypeSizeInBits(scalar) == bytes * 8 && bytes <= 8) return scalar;
  if (bytes <= 4) return Type::getIntNTy(whole->getContext(), bytes * 8);
  return FixedVectorType::get(scalar->isFloatTy() ? scalar : Type::getInt32Ty(whole->getContext()), bytes / 4);
}

void legalize(Instruction& access, BitCaster& caster) {
  const DataLayout& layout = access.getDataLayout();
  Type* type = getLoadStoreType(&access);
  if (type->isAggregateType()) refuse(access, "a volatile access to a whole struct or array is not supported");
  if (access.isAtomic()) refuse(access, "atomic builtins are not supported: use metal::atomic");
  SmallVector<Type*> pieces;
  for (uint64_t offset = 0, size = layout.getTypeStoreSize(type); offset < size;) {
    const uint64_t aligned = commonAlignment(getLoadStoreAlignment(&access), offset).value();
    const uint64_t bytes = std::min({std::bit_floor(size - offset), aligned, kMaxAccessBytes});
    pieces.push_back(piece_type(type, bytes, layout));
    offset += bytes;
  }
  if (pieces.front() != type) caster.split_access(access, pieces);
}

}  // namespace

void legalize_accesses(Function& function) {
  BitCaster caster;
  // Definitions before uses, so that a store can reuse the words that a load was cut from.
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : make_early_inc_range(*block)) {
      if (isa<LoadInst, StoreInst>(instruction)) {
        legalize(instruction, caster);
      } else if (isa<BitCastInst>(instruction) &&
                 (instruction.getType()->isVectorTy() || instruction.getOperand(0)->getType()->isVectorTy())) {
        IRBuilder<> builder(&instruction);
        instruction.replaceAllUsesWith(
            caster.repack(builder, {instruction.getOperand(0)}, {instruction.getType()}).front());
        instruction.eraseFromParent();
      }
    }
  }
}

}  // namespace ingot::compiler
