// Every pass between clang's IR and the emitter, in order.
#pragma once

#include <set>

#include "compiler/passes/bind_constants.h"
#include "compiler/passes/build_entry.h"
#include "compiler/spirv/legalize/lower_variables.h"
#include "compiler/spirv/legalize/structurize.h"
#include "format/kernel.h"
#include "format/target.h"

namespace ingot::compiler {

// What, beside its source, decides a kernel's code.
struct Variant {
  format::Target target;
  ConstantValues constants;
  ThreadgroupLengths threadgroup_lengths;
  std::set<uint32_t> by_address;
  bool is_checked = false;
  bool is_portable = false;  // works at any SIMD width, and all its threads reach every barrier
};

struct LoweredKernel {
  llvm::Function* entry = nullptr;
  Variables variables;
  Constructs constructs;
};

// Fills in all of `compiled` but its signature, which it reads, and its SPIR-V. With a `trace`, the IR is printed there
// after each pass.
LoweredKernel run_passes(llvm::Function& kernel, const Variant& variant, format::Kernel& compiled,
                         llvm::raw_ostream* trace);

}  // namespace ingot::compiler
