// Finds the kernels and function constants of a translation unit, checks their declarations, and describes them both
// for the host (format::Library) and for the back end (compiler/annotations.h).
#pragma once

#include <vector>

#include <clang/AST/ASTConsumer.h>
#include <llvm/ADT/SetVector.h>

#include "format/library.h"

namespace clang {
class CodeGenerator;
class Decl;
class FunctionDecl;
class VarDecl;
}  // namespace clang

namespace ingot::compiler {

// Runs ahead of clang's code generator, which finishes the module when the translation unit ends.
class Reflection : public clang::ASTConsumer {
 public:
  Reflection(clang::CodeGenerator& generator, format::Library& library) : generator_(generator), library_(library) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override;
  void HandleTranslationUnit(clang::ASTContext& context) override;

  // Call once the module is finished.
  void annotate_module() const;

 private:
  void collect(const clang::Decl* declaration);

  clang::CodeGenerator& generator_;
  format::Library& library_;
  llvm::SetVector<const clang::FunctionDecl*> kernels_;  // parallel to library_.kernels
  std::vector<const clang::VarDecl*> constants_;         // parallel to library_.constants
};

}  // namespace ingot::compiler
