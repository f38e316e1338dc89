// Readers (see tile_share.h) of a matrix that has a stride of 1.
#pragma once

#include "kernels/gemm/tile_share.h"

// Finds a thread's packs in each tile of `extent` places by `depth` terms. Past the edge it repeats packs that exist.
template <typename Share, uint Depth>
struct TileWalk {
  using T = typename Share::Element;
  static constexpr bool kAlongK = Share::kAlongK;

  ulong first;  // the address of the thread's first pack
  uint stride, depth;
  uint reach;  // the most places that it may go on from there

  TileWalk(Share share, device const T* matrix, uint stride, uint extent, uint depth) : stride(stride), depth(depth) {
    constexpr uint kUnit = kAlongK ? 8 : Share::kWidth;  // places this far apart are aligned alike
    const uint last = kAlongK ? extent - 1 : (extent - 1) / kUnit * kUnit;
    const uint place = min(share.place(0), last);
    reach = (last - place) / kUnit * kUnit;
    first = ulong(matrix + (kAlongK ? ulong(place) * stride + share.term(0) : ulong(share.term(0)) * stride + place));
  }

  uint steps() const { return max(ceil_div(depth, Depth), 1U); }
  ulong bytes_in_step() const { return (kAlongK ? Depth : ulong(Depth) * stride) * sizeof(T); }

  // The last tile, which alone may be short, goes first. That leaves no test in the loop.
  ulong last_tile() const { return first + (steps() - 1) * bytes_in_step(); }
  int terms_in_last_tile() const { return depth - (steps() - 1) * Depth; }

  uint places_to(uint i) const { return min(kAlongK ? lines_to(i) : elements_to(i), reach); }

  ulong bytes_to(uint i) const {
    constexpr uint kSize = sizeof(T);
    if (kAlongK) return ulong(stride) * (places_to(i) * kSize) + elements_to(i) * kSize;
    return ulong(stride) * (lines_to(i) * kSize) + places_to(i) * kSize;
  }

 private:
  static_assert(kAlongK || !Share::kHasSurplus || Share::kLines < Share::kDown, "only a first pack is kept inside");

  static uint lines_to(uint i) { return i / Share::kPatchesPerLine * Share::kDown; }
  static uint elements_to(uint i) { return i % Share::kPatchesPerLine * Share::kAcross * Share::kWidth; }
};

// For lines that are whole, aligned packs.
template <typename Share, uint Depth>
struct AlignedReader : Share {
  TileWalk<Share, Depth> walk;

  AlignedReader(device const typename Share::Element* matrix, uint stride, uint extent, uint depth, uint thread_index)
      : Share{{}, thread_index}, walk(*this, matrix, stride, extent, depth) {}

  void read_first() {
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) {
      if (int(this->term(i)) < walk.terms_in_last_tile()) read(walk.last_tile(), i);
    }
  }

  void read_next() {
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) read(walk.first, i);
    walk.first += walk.bytes_in_step();
  }

 private:
  void read(ulong tile, uint i) { this->packs[i] = *(device const typename Share::Bits*)(tile + walk.bytes_to(i)); }
};

// For lines of 16-bit elements that start and end anywhere. A pack is cut out of the two aligned ones that it spans,
// as that is faster than reading elements. Each of those holds some element, so it lies within the allocation.
template <typename Share, uint Depth>
struct ShiftingReader : Share {
  using Bits = typename Share::Bits;
  static_assert(Share::kWidth == 8 && sizeof(Bits) == 16);

  TileWalk<Share, Depth> walk;
  uint shift;   // in bytes, and the same for all of a thread's packs
  uint places;  // from its first pack to the edge
  Bits seconds[Share::kPacks] = {};

  ShiftingReader(device const typename Share::Element* matrix, uint stride, uint extent, uint depth, uint thread_index)
      : Share{{}, thread_index},
        walk(*this, matrix, stride, extent, depth),
        shift(walk.first % 16),
        places(walk.reach + (extent - 1) % 8 + 1) {
    walk.first -= shift;
  }

  void read_first() {
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) {
      const int terms = walk.terms_in_last_tile() - int(this->term(i));
      if (terms > 0) read(walk.last_tile(), i, Share::kAlongK ? min(terms, 8) : elements_in(i));
      if (Share::kAlongK) {
        const int bytes = shift + 2 * min(terms, 8);
        keep(this->packs[i], bytes);
        keep(seconds[i], bytes - 16);
      }
    }
  }

  void read_next() {
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) read(walk.first, i, Share::kAlongK ? 8 : elements_in(i));
    walk.first += walk.bytes_in_step();
  }

  // Packs are cut only here, so that nothing waits for the loads sooner.
  template <typename Use>
  void for_each(Use use) const {
    Share cut = *this;
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) {
      uint words[8];
#pragma unroll
      for (uint j = 0; j < 8; ++j) words[j] = j < 4 ? this->packs[i].v[j] : seconds[i].v[j - 4];
#pragma unroll
      for (uint j = 0; j < 6; ++j) words[j] = shift & 8 ? uint(words[j + 2]) : uint(words[j]);
#pragma unroll
      for (uint j = 0; j < 5; ++j) words[j] = shift & 4 ? uint(words[j + 1]) : uint(words[j]);
#pragma unroll
      for (uint j = 0; j < 4; ++j) cut.packs[i].v[j] = shift & 2 ? words[j] >> 16 | words[j + 1] << 16 : words[j];
    }
    cut.for_each(use);
  }

 private:
  uint elements_in(uint i) const { return min(places - walk.places_to(i), 8U); }

  void read(ulong tile, uint i, uint elements) {
    const ulong address = tile + walk.bytes_to(i);
    this->packs[i] = *(device const Bits*)address;
    seconds[i] = *(device const Bits*)(address + ((shift + 2 * elements - 1) & 16));
  }

  static void keep(thread Bits& bits, int bytes) {
#pragma unroll
    for (int j = 0; j < 4; ++j) bits.v[j] &= bytes >= 4 * j + 4 ? ~0U : bytes == 4 * j + 2 ? 0xffff : 0;
  }
};

template <typename Tiles, typename T, uint Extent, uint Width, bool AlongK>
using ShareOf = TileShare<T, Extent, Tiles::kDepth, Tiles::kThreads, Width, AlongK>;

// `Wide` promises lines that start on a multiple of 16 bytes and are whole multiples long.
template <typename Tiles, typename T, uint Extent, bool Wide, bool AlongK,
          uint Width = (16 / sizeof(T) < Tiles::kDepth ? 16 / sizeof(T) : Tiles::kDepth)>
using ReaderFor = select_t<!Wide && sizeof(T) == 2, ShiftingReader<ShareOf<Tiles, T, Extent, 8, AlongK>, Tiles::kDepth>,
                           AlignedReader<ShareOf<Tiles, T, Extent, Wide ? Width : 1, AlongK>, Tiles::kDepth>>;
