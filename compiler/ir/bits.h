// Reinterprets scalars and vectors as pieces of another size, using scalar operations alone. Memory lowering needs this
// wherever the type that a program reads is not one that the memory can be read as.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ValueMap.h>

namespace ingot::compiler {

class BitCaster {
 public:
  // Splits the concatenated bits of `values` into `types`, whose sizes must add up to the same.
  llvm::SmallVector<llvm::Value*> repack(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> values,
                                         llvm::ArrayRef<llvm::Type*> types);

  // Replaces a load or a store by consecutive ones of `types`, and returns those.
  llvm::SmallVector<llvm::Instruction*> split_access(llvm::Instruction& access, llvm::ArrayRef<llvm::Type*> types);

 private:
  // Some bits of a scalar.
  struct Field {
    llvm::Value* source;
    unsigned offset;
    unsigned width;
  };

  Field origin(llvm::Value* scalar, unsigned width) const;
  llvm::Value* join(llvm::IRBuilderBase& builder, llvm::ArrayRef<Field> fields, llvm::Type* type);

  // The source and bit offset of each extracted scalar, so that repacking adjacent ones gives the source back.
  llvm::ValueMap<llvm::Value*, std::pair<llvm::WeakTrackingVH, unsigned>> origins_;
};

}  // namespace ingot::compiler
