// What the compiler can prove about the bytes that a user's kernel touches, so that the host can refuse a tensor that
// is too short before the kernel runs.
#pragma once

#include <cstdint>

namespace ingot::format {

// The guard `x < n` around an access, where n is an integer within a `constant T&` parameter.
struct Guard {
  uint32_t parameter = 0;  // its position in Signature::parameters
  uint32_t offset = 0;
  uint32_t size = 0;  // 0 where there is no guard

  static void fields(auto& self, auto& visit) { visit(self.parameter, self.offset, self.size); }
  bool operator==(const Guard&) const = default;
};

// The thread at position x of the grid accesses a pointer parameter just below byte `stride * x + end`. An access at an
// index that is not affine in x is recorded as one of the first byte, which rules out only an empty buffer.
struct AffineAccess {
  uint32_t parameter = 0;  // its position in Signature::parameters
  int64_t stride = 0;      // never negative
  int64_t end = 0;
  bool writes = false;
  bool is_certain = false;  // whether every thread that passes the guard makes it
  Guard guard;

  static void fields(auto& self, auto& visit) {
    visit(self.parameter, self.stride, self.end, self.writes, self.is_certain, self.guard);
  }
};

}  // namespace ingot::format
