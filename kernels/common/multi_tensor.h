// One launch over lists of tensors. backend/engines/foreach/multi_tensor.h builds the table: entry i holds the i-th
// tensor of each list. Each threadgroup takes one chunk of one entry.
#pragma once

#include "kernels/common/team.h"

#ifdef __METAL_VERSION__
#include "kernels/common/types.h"
#endif

namespace ingot {

enum : uint32_t {
  kMaxTensorLists = 5,
  kTensorChunk = 4096  // elements
};

// A scalar of an op's, in its opmath type.
struct alignas(16) EntryValue {
  uint64_t words[2];
};

// The start of an entry. Its values follow, and then its addresses.
struct alignas(16) EntryHeader {
  uint64_t count;
  uint32_t first_chunk;  // among the chunks of all entries
  uint32_t aligned;      // whether every address is a multiple of 16
};

struct TensorEntry {
  EntryHeader header;
  EntryValue values[1];
  uint64_t addresses[kMaxTensorLists];
  uint64_t companion;  // the address of a one-element tensor, such as a step count or a norm
};

struct TensorTableSize {
  uint32_t entries;
  uint32_t chunks;
};

#ifdef __METAL_VERSION__

// The elements of an entry that one threadgroup handles. An inactive threadgroup has none.
template <typename Entry>
struct EntryChunk {
  device const Entry* entry;
  ulong first;
  uint count;

  template <typename T>
  T value(int number = 0) const {
    return *(device const T*)&entry->values[number];
  }
  template <typename T>
  device T* companion() const {
    return reinterpret_cast<device T*>(entry->companion);
  }
};

using TensorChunk = EntryChunk<TensorEntry>;

// The last entry that starts at or before this chunk; an empty one starts where the next does.
template <typename Table, typename FirstChunk>
uint find_owner(Table table, uint entries, uint chunk, FirstChunk first_chunk) {
  uint low = 0;
  for (uint span = entries; span > 1; span -= span / 2) {
    if (first_chunk(table[low + span / 2]) <= chunk) low += span / 2;
  }
  return low;
}

template <typename Entry>
EntryChunk<Entry> find_chunk(device const Entry* table, TensorTableSize size, uint number) {
  const auto first_chunk = [](device const Entry& entry) { return entry.header.first_chunk; };
  device const Entry* entry = table + find_owner(table, size.entries, number, first_chunk);
  const ulong first = ulong(number - entry->header.first_chunk) * kTensorChunk;
  return {entry, first, number < size.chunks ? uint(min(entry->header.count - first, ulong(kTensorChunk))) : 0};
}

// N neighbouring elements, at the same place in the tensor of each list.
template <int N, int Lists = kMaxTensorLists>
struct ListPlace {
  static constexpr int kCount = N;
  ulong addresses[Lists];
  ulong index;

  template <typename T>
  Pack<T, N> fetch(int list) const {
    return load_pack<N>(reinterpret_cast<device const T*>(addresses[list]) + index);
  }

  template <typename T>
  Pack<opmath_t<T>, N> read(int list) const {
    return cast_pack<opmath_t<T>>(fetch<T>(list));
  }

  template <typename T, typename Value>
  void write(int list, Pack<Value, N> values) const {
    store_pack<N>(reinterpret_cast<device T*>(addresses[list]) + index, cast_pack<T>(values));
  }
};

// Calls `body` with each ListPlace of this thread. Where alignment allows, a place holds 16 bytes of T.
template <typename T, typename Entry, typename Body>
void for_each_place(EntryChunk<Entry> chunk, uint tid, Body body) {
  constexpr int kWidth = 16 / sizeof(T);
  constexpr int kLists = sizeof(Entry::addresses) / sizeof(ulong);
  ListPlace<kWidth, kLists> wide;
  ListPlace<1, kLists> single;
#pragma unroll
  for (int list = 0; list < kLists; ++list) {
    wide.addresses[list] = single.addresses[list] = chunk.entry->addresses[list];
  }
  const uint packed = chunk.entry->header.aligned ? chunk.count / kWidth * kWidth : 0;
#pragma nounroll
  for (uint i = tid * kWidth; i < packed; i += kTeamGroupSize * kWidth) {
    wide.index = chunk.first + i;
    body(wide);
  }
#pragma nounroll
  for (uint i = packed + tid; i < chunk.count; i += kTeamGroupSize) {
    single.index = chunk.first + i;
    body(single);
  }
}

#endif

}  // namespace ingot
