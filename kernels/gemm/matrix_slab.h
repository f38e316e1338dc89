// A tile in threadgroup memory, from which simdgroups load cooperative matrices. It is laid out as in device memory.
#pragma once

#include <ingot_matrix>

#include "kernels/gemm/tile_share.h"

template <typename T, uint Extent, uint Depth, bool AlongK>
struct MatrixSlab {
  using Factor = T;
  static constexpr uint kParts = 1;
  static constexpr uint kStride = (AlongK ? Depth : Extent) + 8;  // keeps lines 16-byte aligned, on different banks

  alignas(16) T values[(AlongK ? Extent : Depth) * kStride];

  template <typename Reader>
  void fill(thread const Reader& reader) {
    fill(reader, [](auto bits) { return bits; });
  }

  // `convert` turns the bits of a reader's pack into those of as many T.
  template <typename Reader, typename Convert>
  void fill(thread const Reader& reader, Convert convert) {
    // Counting in packs from the thread's first leaves one address, and constants that fold into the stores.
    constexpr uint kWidth = Reader::kWidth;
    const uint first_line = reader.own_line(0), first_offset = reader.offset(0);
    threadgroup auto* first =
        &wide<BitsOf<T, kWidth>>(values) + (first_line * (kStride / kWidth) + first_offset / kWidth);
    reader.for_each([&](uint line, uint offset, auto bits) {
      first[(line - first_line) * (kStride / kWidth) + (offset - first_offset) / kWidth] = convert(bits);
    });
  }

  template <bool IsA, typename Matrix>
  void load(thread Matrix& matrix, uint first, uint k, uint /*part*/ = 0) const {
    matrix.template load<IsA == AlongK ? matrix_order::row_major : matrix_order::column_major>(
        &values[AlongK ? first * kStride + k : k * kStride + first], kStride);
  }
};

// A float as the sum of a large and a small 16-bit part, which keep 15 of its bits between them. TF32 keeps 11.
template <typename Part>
struct SplitFloat {
  static float large(float x) {
    // Infinity goes in the small part, which only meets large ones: a small one may be 0, or have the other sign.
    const uint bits = abs(x) < 0x1.fep127f ? as_type<uint>(x) + 0x8000 : as_type<uint>(copysign(1.0f, x));
    return as_type<float>(bits & 0xffff0000);
  }

  template <uint Index, int N>
  static BitsOf<Part, N> parts(Pack<uint, N> floats) {
    Pack<Part, N> parts;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float x = as_type<float>(floats.v[i]), part = Index == 0 ? large(x) : x - large(x);
      parts.v[i] = is_same_v<Part, bfloat> ? as_type<Part>(ushort(as_type<uint>(part) >> 16)) : Part(part);
    }
    return as_type<BitsOf<Part, N>>(parts);
  }
};

template <typename Part, uint Extent, uint Depth, bool AlongK>
struct MatrixSlab<SplitFloat<Part>, Extent, Depth, AlongK> {
  using Factor = Part;
  static constexpr uint kParts = 2;

  MatrixSlab<Part, Extent, Depth, AlongK> parts[kParts];

  template <typename Reader>
  void fill(thread const Reader& reader) {
    parts[0].fill(reader, [](auto bits) { return SplitFloat<Part>::template parts<0>(bits); });
    parts[1].fill(reader, [](auto bits) { return SplitFloat<Part>::template parts<1>(bits); });
  }

  template <bool IsA, typename Matrix>
  void load(thread Matrix& matrix, uint first, uint k, uint part) const {
    parts[part].template load<IsA>(matrix, first, k);
  }
};
