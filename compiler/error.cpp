#include "compiler/error.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/InstIterator.h>

namespace ingot::compiler {
namespace {

const llvm::DILocation* user_location(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc().get();
  while (location && (location->getLine() == 0 || location->getFilename().starts_with(kStdlibPath))) {
    location = location->getInlinedAt();
  }
  return location;
}

// Phis, allocas and merged instructions have no line of their own, so a neighbour's is used.
const llvm::DILocation* nearest_location(const llvm::Instruction& instruction) {
  if (const auto* own = user_location(instruction)) return own;
  for (const llvm::User* user : instruction.users()) {
    if (const auto* location = user_location(*llvm::cast<llvm::Instruction>(user))) return location;
  }
  for (const llvm::Instruction& other : *instruction.getParent()) {
    if (const auto* location = user_location(other)) return location;
  }
  for (const llvm::Instruction& other : llvm::instructions(instruction.getFunction())) {
    if (const auto* location = user_location(other)) return location;
  }
  return nullptr;
}

}  // namespace

void refuse(const llvm::Twine& message) {
  throw CompileError(("error: " + message).str());
}

void refuse(const llvm::Instruction& where, const llvm::Twine& message) {
  const llvm::DILocation* location = nearest_location(where);
  if (!location) refuse(message);
  throw CompileError((location->getFilename() + ":" + llvm::Twine(location->getLine()) + ":" +
                      llvm::Twine(location->getColumn()) + ": error: " + message)
                         .str());
}

std::string source_line(const llvm::Instruction& where) {
  const llvm::DILocation* location = nearest_location(where);
  return location ? (location->getFilename() + ":" + llvm::Twine(location->getLine())).str() : "an unknown line";
}

std::string lacks_feature(const llvm::Twine& what, format::Feature feature) {
  return (what + " needs the feature '" + format::name(feature) + "', which this device lacks").str();
}

}  // namespace ingot::compiler
