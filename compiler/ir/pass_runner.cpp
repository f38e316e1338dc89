#include "compiler/ir/pass_runner.h"

#include <stdexcept>

#include <llvm/IR/Verifier.h>

namespace ingot::compiler {

void PassRunner::operator()(llvm::StringRef name, llvm::function_ref<void(llvm::Function&)> pass) {
  pass(*function_);
  if (!trace_) return;
  *trace_ << "; after " << name << "\n" << *function_ << "\n";
  verify(name);
}

void PassRunner::verify(llvm::StringRef last_pass) const {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyFunction(*function_, &stream)) {
    throw std::logic_error("invalid IR after " + last_pass.str() + ": " + problems);
  }
}

}  // namespace ingot::compiler
