// The kernel's side of format/debug.h: instructions that reach its two hidden arguments.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <spirv/unified1/spirv.hpp11>

#include "format/debug.h"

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
// The address of a byte of the format::Fault.
llvm::Value* in_fault(llvm::IRBuilderBase& builder, uint64_t offset);
// Records a fault that is no memory access. The builder must be before an instruction.
void report_fault(llvm::IRBuilderBase& builder, format::DebugInfo& debug, const format::Check& check);

// The index of `entry` in one of format::DebugInfo's tables, to which it is appended if it is new.
template <class T>
uint32_t intern(std::vector<T>& table, const T& entry) {
  const auto number = static_cast<uint32_t>(llvm::find(table, entry) - table.begin());
  if (number == table.size()) table.push_back(entry);
  return number;
}

}  // namespace ingot::compiler
