// Pointer provenance: follows a pointer back to the argument or variable that it derives from. An address alone would
// not do for a bounds check: one tensor's end is often the next one's start, and thread and threadgroup memory have no
// addresses.
#pragma once

#include <optional>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

#include "format/debug.h"

namespace ingot::compiler {

// Values in the kernel, since a pointer may be chosen at run time.
struct Origin {
  llvm::Value* object;  // as in format::Fault
  llvm::Value* offset;  // in bytes, of the pointer within it
  llvm::Value* size;
};

// A field of the format::Range with this 64-bit number.
llvm::Value* read_range(llvm::IRBuilderBase& builder, llvm::Value* number, uint64_t field);

class PointerTracer {
 public:
  PointerTracer(llvm::Function& entry, format::DebugInfo& debug) : entry_(entry), debug_(debug) {}

  // Empty if the pointer may have come out of memory or an integer.
  std::optional<Origin> trace(llvm::Value* pointer);

 private:
  Origin origin_of(llvm::Value* pointer);
  Origin make_origin(llvm::Value* pointer);
  Origin merge(llvm::PHINode& phi);
  Origin variable(const std::string& description, uint64_t size);

  llvm::Function& entry_;
  format::DebugInfo& debug_;
  llvm::DenseMap<llvm::Value*, Origin> origins_;
};

}  // namespace ingot::compiler
