// What an instruction reads or writes, and where.
#pragma once

#include <cstdint>
#include <optional>

#include <llvm/IR/Instruction.h>

namespace ingot::compiler {

constexpr uint64_t kMaxAccessBytes = 16;  // in bytes

// One read or write of memory, by any kind of instruction.
struct Access {
  llvm::Use* pointer;
  llvm::Type* type;
  bool reads;
  bool writes;

  static std::optional<Access> of(llvm::Instruction& instruction);
};

// A pointer that lies a fixed number of bytes from the result of an Op::Argument.
struct InArgument {
  int64_t number;  // of a parameter, or a HiddenArgument
  unsigned space;  // the argument's own
  uint64_t offset;

  static std::optional<InArgument> of(const llvm::Value& pointer, const llvm::DataLayout& layout);
};

}  // namespace ingot::compiler
