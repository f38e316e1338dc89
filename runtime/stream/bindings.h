// What an Encoder has been given. A stream reuses these, so that encoding allocates nothing.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "runtime/encoder.h"
#include "runtime/stream/hazards.h"

namespace ingot::detail {

using ThreadgroupLengths = std::array<uint32_t, Encoder::kMaxThreadgroupBuffers>;

struct Binding {
  Span span;                     // a buffer's
  std::vector<std::byte> bytes;  // from set_bytes
};

struct Bindings {
  Kernel* kernel = nullptr;
  // Bit n says what index n holds.
  uint64_t buffers = 0;
  uint64_t bytes = 0;
  uint64_t untracked = 0;  // error reports, among `buffers`: they need no barriers
  std::array<Binding, Encoder::kMaxBuffers> at;
  ThreadgroupLengths threadgroup_lengths{};
  std::vector<Use> declared;
  std::vector<Use> uses;  // scratch for a dispatch

  void reset() {
    kernel = nullptr;
    buffers = bytes = untracked = 0;
    threadgroup_lengths = {};
    declared.clear();
  }
};

}  // namespace ingot::detail
