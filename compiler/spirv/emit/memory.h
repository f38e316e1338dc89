// Variables, loads, stores, atomics and barriers, under the Vulkan memory model.
#pragma once

#include <map>

#include "compiler/spirv/emit/context.h"

namespace ingot::compiler {

class Memory {
 public:
  explicit Memory(Context& context);

  Id load(const llvm::LoadInst& load);
  void store(const llvm::StoreInst& store);
  Id atomic(const llvm::CallInst& call);
  void barrier(const llvm::CallInst& call, bool waits);
  Id element(const llvm::CallInst& call);
  Id push_word(uint32_t index);

  spv::StorageClass storage_of(const llvm::Value* address) const;
  // `in_array` makes it point into an array, as matrix instructions demand.
  Id pointer(const llvm::Value* address, llvm::Type* pointee, bool in_array = false);
  void append_operands(Words& operands, const llvm::Value* address, uint64_t align, bool is_volatile, bool is_store);

 private:
  Id declare(const Variable& variable);
  const Variable& variable_of(const llvm::Value* element) const;

  Context& context_;
  bool shares_device_memory_ = false;  // some barrier or fence orders it
  std::map<const Variable*, Id> variables_;
  std::map<Id, Id> device_arrays_;  // by element type
  Id push_constants_ = 0;
};

}  // namespace ingot::compiler
