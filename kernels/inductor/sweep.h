// The loops of the kernels that torch.compile generates. A sweep is one pass of a team over its elements.
//
// A kernel's code for one element is a function of its position and a Lane. A thread runs it for `Width` elements,
// unrolled, so that all their loads are in flight together. In a `Packed` kernel those elements are neighbours, and
// move in one vector access. Otherwise they lie a team apart, which keeps the accesses of neighbouring threads
// coalesced.
#pragma once

#include "kernels/common/atomic.h"
#include "kernels/common/team.h"

namespace inductor {

// An element's place in the unrolled loop. Every field is a constant after unrolling.
struct Lane {
  int number;
  int count;
  bool packed;
  int slot;  // among all of a thread's elements, in a resident sweep

  // How far the element is from the first of its pack.
  int shift() const { return packed ? number : 0; }
};

// For an aligned address that advances by one from lane to lane: lane 0 loads the whole pack.
template <typename T, int Width>
struct VectorLoad {
  Pack<T, Width> values;

  T operator()(Lane lane, device const T* place) {
    if (!lane.packed) return load(place);
    if (lane.number == 0) values = load_pack<Width>(place);
    return values.v[lane.number];
  }
};

// Delays stores until the last lane, since no load can move ahead of a store. `InPacks` says that the address is
// aligned and advances by one from lane to lane.
template <typename T, int Width, bool InPacks>
struct VectorStore {
  Pack<T, Width> values;
  device T* places[Width];

  void operator()(Lane lane, device T* place, T value) {
    values.v[lane.number] = value;
    places[lane.number] = place;
    if (lane.number < lane.count - 1) return;
    if (InPacks && lane.packed) return store_pack(places[0], values);
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      if (i < lane.count) *places[i] = values.v[i];
    }
  }
};

// A member's share of the Team * Width elements from `start` that lie below `end`. `Whole` says that `end` is a
// multiple of Width.
template <int Team, int Width, bool Packed, bool Whole, typename Position, typename Body>
void sweep_block(Position start, uint member, Position end, Body body) {
  constexpr uint kGap = Packed ? 1 : Team;
  const Position first = start + member * (Packed ? Width : 1);
  if (first + (Width - 1) * kGap < end) {
#pragma unroll
    for (int i = 0; i < Width; ++i) body(first + i * kGap, Lane{i, Width, Packed, 0});
  } else if constexpr (Width > 1 && !(Packed && Whole)) {
#pragma nounroll
    for (Position position = first; position < end; position += kGap) body(position, Lane{0, 1, false, 0});
  }
}

// A member's share of all elements below `end`.
template <int Team, int Width, bool Packed, bool Whole, typename Position, typename Body>
void sweep(uint member, Position end, Body body) {
#pragma nounroll
  for (Position start = 0; start < end; start += Team * Width) {
    sweep_block<Team, Width, Packed, Whole>(start, member, end, body);
  }
}

// The same for a row so short that a thread can keep values in registers, by slot, from one sweep to the next. A
// packed row must hold whole packs.
template <int Team, int Width, bool Packed, int Slots, typename Position, typename Body>
void resident_sweep(uint member, Position end, Body body) {
  constexpr int kCount = Packed ? Width : 1;
#pragma unroll
  for (int slot = 0; slot < Slots; slot += kCount) {
    const Position first = slot * Team + member * kCount;
    if (first < end) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) body(first + i, Lane{i, kCount, Packed, slot + i});
    }
  }
}

}  // namespace inductor
