// Thread and threadgroup memory become SPIR-V arrays, one for each alias class, and the pointers become byte offsets
// into them. An array has one element type. Where a class is accessed at several widths, wide accesses are split into
// the narrowest, unless the device lets threadgroup arrays of several types overlay each other.
#pragma once

#include <vector>

#include <llvm/IR/Function.h>

#include "format/target.h"

namespace ingot::compiler {

struct Variable {
  llvm::Type* element;
  uint32_t length;
  bool is_threadgroup;
};

struct Variables {
  std::vector<Variable> arrays;  // indexed by the first operand of Op::Element
  bool overlaid = false;         // the threadgroup arrays all start at one address
  uint32_t threadgroup_bytes = 0;
};

Variables lower_variables(llvm::Function& function, const format::Target& target);

}  // namespace ingot::compiler
