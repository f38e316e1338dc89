#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/command/command.h"

namespace ingot::detail {

using Retained = std::vector<std::shared_ptr<const void>>;

// Commands in order, with all that they point to. A list that is cleared and filled again allocates nothing.
class CommandList {
 public:
  // Copies the command's arrays, and keeps its program and its error sources alive.
  void push_back(const Command& command);
  void retain(std::shared_ptr<const void> object) { retained_.push_back(std::move(object)); }

  std::span<const Command> commands() const { return commands_; }
  size_t size() const { return commands_.size(); }

  // What was kept alive moves to `retained`, which must be empty.
  void clear(Retained& retained);

 private:
  template <class T>
  std::span<const T> store(std::span<const T> values);

  std::vector<Command> commands_;
  Retained retained_;
  const Program* last_program_ = nullptr;

  // An arena for the arrays.
  std::vector<std::vector<std::byte>> chunks_;
  size_t chunk_ = 0;
  size_t used_ = 0;  // of that chunk
};

}  // namespace ingot::detail
