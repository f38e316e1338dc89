#pragma once

#include <cstdint>

namespace ingot {

// A range of bytes in one device's address space.
struct Span {
  uint64_t address = 0;
  uint64_t size = 0;

  uint64_t end() const { return address + size; }
  bool overlaps(Span other) const { return address < other.end() && other.address < end(); }
  Span subspan(uint64_t offset, uint64_t bytes) const { return {address + offset, bytes}; }
};

enum class Access : uint8_t { Read = 1, Write = 2, ReadWrite = 3 };

}  // namespace ingot
