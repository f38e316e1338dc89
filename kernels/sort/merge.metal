// A merge sort of the rows of a contiguous [rows, length] tensor. An entry is a position in the row and a key.
// Positions break ties, which makes the sort stable.

#include "kernels/common/search.h"
#include "kernels/sort/keys.h"

template <typename Key>
struct alignas(2 * sizeof(Key)) Entry {
  Key position;
  Key key;
};

template <typename Key>
bool precedes(Entry<Key> a, Entry<Key> b) {
  return a.key < b.key || (a.key == b.key && uint(a.position) < uint(b.position));
}

// Sorts runs of a power-of-two length with a bitonic network. Short rows share a tile.
template <typename T>
kernel void sort_tiles(device const T* input, device Entry<key_t<T>>* entries, constant SortParams& params,
                       uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Key = key_t<T>;
  threadgroup Entry<Key> tile[kSortTile];
  const uint run = params.run;
  const uint shift = ctz(run);
  // Either a tile is one of a row's several runs, or each of its runs is a whole row.
  const ulong index = flat_group<ulong>(group);
  const ulong first_row = params.runs_per_row > 1 ? index / params.runs_per_row : index * (kSortTile >> shift);
  const uint skipped = params.runs_per_row > 1 ? uint(index - first_row * params.runs_per_row) * run : 0;

  for (uint slot = tid; slot < kSortTile; slot += kTeamGroupSize) {
    const ulong row = first_row + (slot >> shift);
    const uint position = skipped + (slot & (run - 1));
    Key key = ~Key(0);  // padding sorts last, by its position
    if (row < params.rows && position < params.length) {
      key = key_of(load(input + row * params.length + position), params.descending);
    }
    tile[slot] = Entry<Key>{position, key};
  }

  for (uint size = 2; size <= run; size *= 2) {
    for (uint distance = size / 2; distance > 0; distance /= 2) {
      threadgroup_barrier(mem_flags::mem_threadgroup);
      // Mirroring the first step of each size lets every comparison sort upwards.
      const uint partner = distance == size / 2 ? size - 1 : distance;
#pragma unroll
      for (uint i = 0; i < kSortTile / 2; i += kTeamGroupSize) {
        const uint low = 2 * (i + tid) - ((i + tid) & (distance - 1));
        const Entry<Key> a = tile[low];
        const Entry<Key> b = tile[low ^ partner];
        if (precedes(b, a)) {
          tile[low] = b;
          tile[low ^ partner] = a;
        }
      }
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (uint slot = tid; slot < kSortTile; slot += kTeamGroupSize) {
    const ulong row = first_row + (slot >> shift);
    const uint rank = slot & (run - 1);
    if (row < params.rows && skipped + rank < params.length && rank < params.keep) {
      entries[row * params.length + skipped + rank] = tile[slot];
    }
  }
}

// Merges pairs of runs. A threadgroup finds which parts of both make up its tile of the result, loads them, and ranks
// each entry among those of the other part.
template <typename Key>
kernel void merge_runs(device const Entry<Key>* source, device Entry<Key>* merged, constant SortParams& params,
                       uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  threadgroup Entry<Key> tile[kSortTile];
  threadgroup uint cuts[2];
  const ulong index = flat_group<ulong>(group);
  const ulong pair = index / params.tiles_per_run;
  const ulong row = pair / params.runs_per_row;
  const ulong skipped = (pair - row * params.runs_per_row) * 2 * params.run;
  const ulong rest = row < params.rows ? params.length - skipped : 0;
  const ulong limit = min(params.run, params.keep);
  const uint left_count = min(rest, limit);
  const uint right_count = rest > params.run ? min(rest - params.run, limit) : 0;
  const uint total = min(ulong(left_count + right_count), params.keep);
  const uint begin = min(uint(index - pair * params.tiles_per_run) * kSortTile, total);
  const uint count = min(uint(kSortTile), total - begin);
  device const Entry<Key>* left = source + row * params.length + skipped;
  device const Entry<Key>* right = left + params.run;

  if (tid < 2) {
    // Merge path: how many of the first `taken` merged entries come from the left.
    const uint taken = begin + tid * count;
    cuts[tid] = partition_point(taken > right_count ? taken - right_count : 0, min(taken, left_count),
                                [&](uint i) { return precedes<Key>(left[i], right[taken - 1 - i]); });
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const uint cut = cuts[0];
  const uint from_left = cuts[1] - cut;
  for (uint slot = tid; slot < count; slot += kTeamGroupSize) {
    tile[slot] = *(slot < from_left ? left + cut + slot : right + (begin - cut) + (slot - from_left));
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (uint slot = tid; slot < count; slot += kTeamGroupSize) {
    const Entry<Key> entry = tile[slot];
    const bool is_left = slot < from_left;
    const uint among = partition_point(is_left ? from_left : 0, is_left ? count : from_left,
                                       [&](uint i) { return precedes<Key>(tile[i], entry); });
    merged[row * params.length + skipped + begin + (slot + among - from_left)] = entry;
  }
}

// Writes the first `keep` of each row. Values are read again from the input, so every bit of them survives.
template <typename Bits>
kernel void sort_results(device const Bits* input, device const long* labels, device const Entry<key_t<Bits>>* entries,
                         device Bits* values, device long* indices, constant SortParams& params,
                         uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const ulong index = flat_group<ulong>(group) * kTeamGroupSize + tid;
  const ulong row = index < params.keep ? 0 : index / params.keep;
  if (row >= params.rows) return;
  const uint position = entries[row * params.length + (index - row * params.keep)].position;
  if (values) values[index] = input[row * params.length + position];
  indices[index] = labels ? labels[row * params.length + position] : position;
}
