// Which lane holds which element of a Side x Side accumulator. Vulkan does not say, so the host finds out with
// probe.metal, once for each device.
#pragma once

#include <ingot_matrix>

#include "kernels/common/types.h"

// An element's number is lane * kElements + index, and its position is row * Side + column. Bit b of the number is
// the bit of the position that hexadecimal digit b of `Digits` names. So a lane holds a grid of rows by columns.
template <uint Side, uint Lanes, uint Digits>
struct MatrixLayout {
  static constexpr uint kSide = Side;
  static constexpr uint kLanes = Lanes;
  static constexpr uint kElements = Side * Side / Lanes;

  static constexpr uint position(uint number) {
    uint result = 0;
#pragma unroll
    for (uint bit = 0; 1U << bit < Side * Side; ++bit) result |= (number >> bit & 1) << (Digits >> 4 * bit & 15);
    return result;
  }

  // Tables of hexadecimal digits, which fold to constants more cheaply than arrays do.
  struct Axis {
    uint count;
    ulong slots;    // for each index, which of the lane's rows or columns it is in
    ulong offsets;  // for each of those, its distance from the lane's first

    constexpr uint slot(uint index) const { return slots >> 4 * index & 15; }
    constexpr uint offset(uint slot) const { return offsets >> 4 * slot & 15; }
  };

  static constexpr Axis axis(uint divisor) {
    Axis result{};
    for (uint index = 0; index < kElements; ++index) {
      const uint offset = position(index) / divisor % Side;
      uint slot = 0;
      while (slot < result.count && result.offset(slot) != offset) ++slot;
      if (slot == result.count) result.offsets |= ulong(offset) << 4 * result.count++;
      result.slots |= ulong(slot) << 4 * index;
    }
    return result;
  }
};

// To bfloat it rounds ties away from zero, by adding half an ULP and truncating. That keeps NaN, and is much cheaper
// than rounding ties to even.
template <typename T>
T to_operand(float x) {
  if constexpr (kSame<T, bfloat>) {
    const float nudged = x + as_type<float>(as_type<uint>(x) & 0xff800000) * 0x1p-8f;
    return as_type<bfloat>(ushort(as_type<uint>(nudged) >> 16));
  } else {
    return T(x);
  }
}
