// Unification-based (Steensgaard) points-to analysis. Vulkan has real pointers only into device memory, so elsewhere we
// must know which objects each pointer can reach. Pointers that are derived from, merged with or compared to each other
// form an alias class, which lies in one address space and reaches a known set of objects. All pointers of a space that
// escape through memory or an integer share one class.
#pragma once

#include <vector>

#include <llvm/IR/Function.h>

namespace ingot::compiler {

struct AliasClass {
  bool is_threadgroup = false;         // otherwise thread memory
  std::vector<llvm::Value*> objects;   // allocas or threadgroup globals
  std::vector<llvm::Value*> pointers;  // the objects too
};

// Leaves out device and constant pointers. Refuses a pointer whose address space is not known at compile time.
std::vector<AliasClass> find_alias_classes(llvm::Function& function);

}  // namespace ingot::compiler
