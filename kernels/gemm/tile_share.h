// What a product of tiles asks of its operands. Matmul and convolution differ only in their readers and in what they
// do with the sums:
//
//   using Tiles = SimdgroupTiles<...>;                               // or PlainTiles; see
//   backend/engines/gemm/tiling.h threadgroup typename Tiles::template Memory<ReaderA, ReaderB> memory;
//   Tiles::multiply(memory, a, b, steps, thread_index, origin, [&](auto runs) { ... });
//
// A reader derives from TileShare. In each of `steps` steps, at least 1, it fetches Tiles::kDepth terms of the sum:
// with `read_first()` in the first and `read_next()` in the others. Terms past the sum's end must be zero. Rows and
// columns past the result's edge may be anything, as they only reach sums that the caller drops. `runs` (runs.h) are
// up to 8 long, and count from `origin`, the tile's first column and row. matrix_reader.h has the readers of matmul.
#pragma once

#include "kernels/common/numeric.h"

constexpr uint common_divisor(uint a, uint b) {
  return b == 0 ? a : common_divisor(b, a % b);
}

// Packs stay whole words on their way, so that the compiler has no reason to take them apart.
template <typename T, uint Width, typename Word = select_t<sizeof(T) * Width % 4 == 0, uint, T>>
using BitsOf = Pack<Word, sizeof(T) * Width / sizeof(Word)>;

// One thread's part of a tile on its way from device memory. The tile is `Extent` rows of `a` or columns of `b`, by
// `Depth` terms. It moves in packs of `Width` elements, which are neighbouring terms if `AlongK`. Holding it in
// registers lets the next tile arrive while the last is used.
template <typename T, uint Extent, uint Depth, uint Threads, uint Width, bool AlongK>
struct TileShare {
  using Element = T;
  static constexpr bool kAlongK = AlongK;
  static constexpr uint kWidth = Width;
  static constexpr uint kLines = AlongK ? Extent : Depth;
  static constexpr uint kPacksPerLine = (AlongK ? Depth : Extent) / Width;
  // The threads cover a patch of kAcross packs by kDown lines at a time. kDown is a multiple of 8.
  static constexpr uint kAcross = common_divisor(kPacksPerLine, Threads / 8);
  static constexpr uint kDown = Threads / kAcross;
  static constexpr uint kPatchesPerLine = kPacksPerLine / kAcross;
  static constexpr uint kPacks = (kLines + kDown - 1) / kDown * kPatchesPerLine;
  static constexpr bool kHasSurplus = kLines % kDown != 0;
  static_assert(Threads % 8 == 0);
  using Bits = BitsOf<T, Width>;

  Bits packs[kPacks];
  uint thread_index;

  // Where pack i begins. Surplus threads repeat the last line.
  uint place(uint i) const { return AlongK ? line(i) : offset(i); }
  uint term(uint i) const { return AlongK ? offset(i) : line(i); }
  uint line(uint i) const { return kHasSurplus ? min(own_line(i), kLines - 1) : own_line(i); }
  uint offset(uint i) const { return (thread_index % kAcross + i % kPatchesPerLine * kAcross) * Width; }

  uint own_line(uint i) const {
    uint first = thread_index / kAcross;
    // Eight lanes that store two lines of 64 bytes meet on no bank if those are four apart.
    if (kAcross == 4 && sizeof(Bits) == 16) first = (first & ~5U) | (first & 1) << 2 | (first & 4) >> 2;
    return first + i / kPatchesPerLine * kDown;
  }

  // Calls `use(line, offset, bits)`.
  template <typename Use>
  void for_each(Use use) const {
#pragma unroll
    for (uint i = 0; i < kPacks; ++i) {
      if (!kHasSurplus || own_line(i) < kLines) use(own_line(i), offset(i), packs[i]);
    }
  }
};

// A cast written next to `&array[i]` would keep the alignment of one element, and so the narrow accesses.
template <typename Wide, typename T>
threadgroup Wide& wide(const T* first) {
  return *(threadgroup Wide*)first;
}
