#include "compiler/passes/expand_copies.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/error.h"
#include "compiler/ir/find_all.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

constexpr uint64_t kMaxUnrolledPieces = 256;

class Copy {
 public:
  explicit Copy(MemIntrinsic& call) : call_(call), transfer_(dyn_cast<MemTransferInst>(&call)) {
    const auto* length = dyn_cast<ConstantInt>(call.getLength());
    Align piece = std::min(call.getDestAlign().valueOrOne(), Align(4));
    if (transfer_) piece = std::min(piece, transfer_->getSourceAlign().valueOrOne());
    piece_ = length ? commonAlignment(piece, length->getZExtValue()).value() : 1;
    if (length && length->getZExtValue() / piece_ <= kMaxUnrolledPieces) count_ = length->getZExtValue() / piece_;
  }

  void expand() {
    if (count_) {
      unroll(*count_);
    } else {
      loop();
    }
    call_.eraseFromParent();
  }

 private:
  // All loads come first, which suits both overlapping ranges and the vectorizer.
  void unroll(uint64_t count) {
    IRBuilder<> builder(&call_);
    SmallVector<Value*> values;
    for (uint64_t i = 0; i < count; ++i) values.push_back(read(builder, builder.getInt64(i), i * piece_));
    for (uint64_t i = 0; i < count; ++i) write(builder, values[i], builder.getInt64(i), i * piece_);
  }

  void loop() {
    if (isa<MemMoveInst>(call_)) refuse(call_, "memmove is supported only for short, constant lengths");
    IRBuilder<> builder(&call_);
    Value* count = builder.CreateUDiv(builder.CreateZExtOrTrunc(call_.getLength(), builder.getInt64Ty()),
                                      builder.getInt64(piece_));
    Instruction* nonempty = SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), call_.getIterator(), false);
    const auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, nonempty->getIterator());
    builder.SetInsertPoint(body);
    write(builder, read(builder, index, piece_), index, piece_);
  }

  // `offset` is a number of bytes that is aligned no better than the piece at `index`.
  Value* read(IRBuilder<>& builder, Value* index, uint64_t offset) {
    Type* type = builder.getIntNTy(piece_ * 8);
    if (!transfer_) {
      Value* byte = builder.CreateZExt(cast<MemSetInst>(call_).getValue(), type);
      return builder.CreateMul(byte, ConstantInt::get(type, APInt::getSplat(piece_ * 8, APInt(8, 1))));
    }
    return builder.CreateAlignedLoad(type, builder.CreateInBoundsGEP(type, transfer_->getRawSource(), index),
                                     commonAlignment(transfer_->getSourceAlign().valueOrOne(), offset),
                                     call_.isVolatile());
  }

  void write(IRBuilder<>& builder, Value* value, Value* index, uint64_t offset) {
    builder.CreateAlignedStore(value, builder.CreateInBoundsGEP(value->getType(), call_.getRawDest(), index),
                               commonAlignment(call_.getDestAlign().valueOrOne(), offset), call_.isVolatile());
  }

  MemIntrinsic& call_;
  MemTransferInst* transfer_;  // null for a memset
  uint64_t piece_;             // in bytes
  std::optional<uint64_t> count_;
};

}  // namespace

void expand_pointer_initializers(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* copy = dyn_cast<MemCpyInst>(&instruction);
    auto* table = copy ? dyn_cast<GlobalVariable>(copy->getSource()) : nullptr;
    if (!table || !table->isConstant() || !table->hasInitializer() || !table->getInitializer()->needsRelocation())
      continue;
    const auto length = copy->getLengthInBytes();
    if (!length || *length != function.getDataLayout().getTypeAllocSize(table->getValueType()).getFixedValue())
      continue;
    IRBuilder<>(copy).CreateAlignedStore(table->getInitializer(), copy->getRawDest(), copy->getDestAlign());
    copy->eraseFromParent();
  }
}

bool expand_copies(Function& function) {
  const auto calls = find_all<MemIntrinsic>(function);
  for (MemIntrinsic* call : calls) Copy(*call).expand();
  return !calls.empty();
}

}  // namespace ingot::compiler
