// Vulkan has real pointers only into device memory. To make do without them elsewhere we need to know what each pointer
// can point to. Pointers that are derived from, merged with or compared to each other form a family, which lies in one
// address space and reaches a known set of objects. A pointer that passes through memory or an integer joins one family
// with all others of its space that do.
#pragma once

#include <vector>

#include <llvm/IR/Function.h>

namespace ingot::compiler {

struct PointerFamily {
  bool is_threadgroup = false;         // otherwise thread memory
  std::vector<llvm::Value*> objects;   // allocas or threadgroup globals
  std::vector<llvm::Value*> pointers;  // the objects too
};

// Leaves out device and constant pointers. Refuses a pointer whose address space is not known at compile time.
std::vector<PointerFamily> find_pointer_families(llvm::Function& function);

}  // namespace ingot::compiler
