// Runs named passes over a kernel. For `--trace` it prints and verifies the IR after each.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

class PassRunner {
 public:
  // `trace` may be null.
  PassRunner(llvm::Function& kernel, llvm::raw_ostream* trace) : function_(&kernel), trace_(trace) {}

  void operator()(llvm::StringRef name, llvm::function_ref<void(llvm::Function&)> pass);
  // Throws std::logic_error if the IR is invalid.
  void verify(llvm::StringRef last_pass) const;

  llvm::Function& function() const { return *function_; }
  void set_function(llvm::Function& function) { function_ = &function; }

 private:
  llvm::Function* function_;
  llvm::raw_ostream* trace_;
};

}  // namespace ingot::compiler
