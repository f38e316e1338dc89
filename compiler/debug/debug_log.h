// The kernel's side of format/debug.h: instructions that reach its two hidden arguments.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <spirv/unified1/spirv.hpp11>

namespace ingot::compiler {

// The address of a byte of the format::Log.
llvm::Value* in_log(llvm::IRBuilderBase& builder, uint64_t offset);
// Updates one of its 32-bit fields, and returns the old value.
llvm::Value* update_log(llvm::IRBuilderBase& builder, uint64_t offset, spv::Op atomic, uint32_t operand);

// Reads the field that lies `offset` bytes into the format::Bounds.
llvm::Value* read_bounds(llvm::IRBuilderBase& builder, llvm::Type* type, llvm::Value* offset);
llvm::Value* kernel_tag(llvm::IRBuilderBase& builder);

// Leaves the builder in a new block that only the first thread with a fault runs, having stored the kernel's tag.
void claim_fault(llvm::IRBuilderBase& builder);
llvm::Value* in_fault(llvm::IRBuilderBase& builder, uint64_t offset);

// The place of `entry` in one of format::DebugInfo's tables, which it joins if it is new.
template <class T>
uint32_t number_in(std::vector<T>& table, const T& entry) {
  const auto number = static_cast<uint32_t>(llvm::find(table, entry) - table.begin());
  if (number == table.size()) table.push_back(entry);
  return number;
}

}  // namespace ingot::compiler
