// Recovers nested statements from a reducible control-flow graph, without copying any block.
//
// A block with one predecessor nests in the branch that leads to it. A block where paths join, or that follows a loop,
// comes after a Scope around everything that jumps to it, which is the earliest point where threads can reconverge.
#pragma once

#include <cstdint>
#include <vector>

#include <llvm/IR/Function.h>

namespace ingot::compiler {

struct Statement;
using Statements = std::vector<Statement>;  // ends with an If, Loop, Jump or Return, and has none of them elsewhere

struct Statement {
  enum class Kind : uint8_t {
    Code,   // the instructions of `block`
    If,     // on the branch that ends `block`: `body` or `otherwise`
    Loop,   // repeats `body`, where a jump to `block` continues; `otherwise` is code that runs between iterations
    Scope,  // `body`, where a jump to `block` leaves it
    Jump,   // to `block`
    Return,
  };

  Kind kind;
  llvm::BasicBlock* block = nullptr;
  Statements body = {};
  Statements otherwise = {};
  bool no_unroll = false;  // a Loop under `#pragma nounroll`
};

// The function must have no switches and no unreachable blocks.
Statements build_control_tree(llvm::Function& function);

}  // namespace ingot::compiler
