#pragma once

#include <string_view>

#include "runtime/command/command.h"
#include "runtime/trace.h"

namespace ingot::detail {

// A dispatch or a transfer, as profiles and the dumps of graphs show it.
struct CommandDescription {
  ActivityKind kind;
  std::string_view name;
  uint64_t bytes = 0;
  Size3 grid = {};
  Size3 group = {};
};

inline CommandDescription describe(const Command& command) {
  // Transfers have the names that CUDA's profilers give them, which tools that read traces rely on.
  if (const Dispatch* dispatch = command.dispatch()) {
    if (dispatch->is_download) return {ActivityKind::Copy, "Memcpy DtoH", dispatch->grid.x};
    return {.kind = ActivityKind::Kernel,
            .name = dispatch->program->name,
            .grid = dispatch->grid,
            .group = dispatch->group};
  }
  if (const auto* copy = std::get_if<Copy>(&command.operation)) {
    const char* from_host = copy->to.on_host ? "Memcpy HtoH" : "Memcpy HtoD";
    const char* from_device = copy->to.on_host ? "Memcpy DtoH" : "Memcpy DtoD";
    return {ActivityKind::Copy, copy->from.on_host ? from_host : from_device, copy->size};
  }
  return {ActivityKind::Fill, "Memset", std::get<Fill>(command.operation).size};
}

}  // namespace ingot::detail
