// A radix sort of the rows of a contiguous [rows, length] tensor, from the least significant digit.
//
// A row that fits a tile is sorted in one launch. Otherwise each byte of the keys takes a pass: `count_digits`, a scan
// of its counts, and `radix_pass`, which sorts each tile by that byte and writes its runs where the scan says. The
// first pass reads the input, and the last writes the results.

#include "kernels/common/read_ahead.h"
#include "kernels/sort/keys.h"
#include "kernels/sort/prefix.h"

static_assert(uint(kDigits) == uint(kTeamGroupSize), "there is a thread for each digit");

// `counts` is [rows, kDigits, tiles].
template <typename T>
kernel void count_digits(device const T* input, device const key_t<T>* keys, device uint* counts,
                         constant RadixParams& params, uint3 group [[threadgroup_position_in_grid]],
                         uint tid [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint local[kDigits];
  const RowChunk tile = chunk_of(flat_group<ulong>(group), params.tiles, kRadixTile, params.length);
  if (tile.row >= params.rows) return;
  atomic_store_explicit(local + tid, 0u, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  read_ahead<8>(
      tid, tile.count, uint(kTeamGroupSize),
      [&](uint i) { return keys ? keys[tile.first + i] : key_of(load(input + tile.first + i), params.descending); },
      [&](key_t<T> key, uint) {
        atomic_fetch_add_explicit(local + uint(key >> params.low_bit) % kDigits, 1u, memory_order_relaxed);
      });
  threadgroup_barrier(mem_flags::mem_threadgroup);
  counts[(tile.row * kDigits + tid) * params.tiles + tile.index] =
      atomic_load_explicit(local + tid, memory_order_relaxed);
}

// Pads one word in 32, so that power-of-two strides cause no bank conflicts.
constexpr uint skewed(uint index) {
  return index + index / 32;
}

template <int N>
struct RadixScratch {
  uint words[skewed(N * kTeamGroupSize)];
  uint counters[8][kTeamGroupSize + 32];  // a column for each thread; digits d and d + 8 are the halves of a word
  TeamScratch<uint> sums;
};

// Gives each key its slot in a stable sort of the tile by four bits. Threads hold N neighbouring keys each.
template <int N, typename Key>
void rank_keys(thread const Key* keys, uint shift, thread uint* slots, threadgroup RadixScratch<N>& scratch, uint tid) {
  const uint column = skewed(tid);
#pragma unroll
  for (int j = 0; j < 8; ++j) scratch.counters[j][column] = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const uint digit = uint(keys[i] >> shift);
    const uint pair = scratch.counters[digit & 7][column];
    slots[i] = pair >> 2 * (digit & 8) & 0xffff;
    scratch.counters[digit & 7][column] = pair + (1u << 2 * (digit & 8));
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  // The counters are summed by digit and then by thread, eight to a thread.
  threadgroup uint* eight = scratch.counters[tid / 32] + skewed(tid % 32 * 8);
  uint before[8];
  uint total = 0;
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    before[j] = total;
    total += eight[j];
  }
  const GroupSum sum = group_sum(total, tid, scratch.sums);
#pragma unroll
  for (int j = 0; j < 8; ++j) eight[j] = before[j] + sum.before + (sum.total << 16);
  threadgroup_barrier(mem_flags::mem_threadgroup);

#pragma unroll
  for (int i = 0; i < N; ++i) {
    const uint digit = uint(keys[i] >> shift);
    slots[i] += scratch.counters[digit & 7][column] >> 2 * (digit & 8) & 0xffff;
  }
}

// Sends each value to its slot, a word at a time, and takes those from `first` on, `step` apart.
template <int N, typename Value>
void exchange(thread Value* values, thread const uint* slots, uint first, uint step,
              threadgroup RadixScratch<N>& scratch) {
#pragma unroll
  for (uint bit = 0; bit < 8 * sizeof(Value); bit += 32) {
#pragma unroll
    for (int i = 0; i < N; ++i) scratch.words[skewed(slots[i])] = uint(values[i] >> bit);
    threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      values[i] = (values[i] & ~(Value(~0u) << bit)) | Value(scratch.words[skewed(first + i * step)]) << bit;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
}

// The bits of the value with an ascending key. Only zeros and NaNs, which share keys, are read again.
template <typename T>
bits_t<T> bits_of(key_t<T> key, device const T* original) {
  if constexpr (kIsFloat<T>) {
    if (key == kSignBit<T> || key == kGreatestKey<T>) return *reinterpret_cast<device const bits_t<T>*>(original);
    return key > kSignBit<T> ? key - kSignBit<T> : (kSignBit<T> - key) | kSignBit<T>;
  } else {
    return kIsBool<T> || kIsUnsigned<T> ? key : key ^ kSignBit<T>;
  }
}

// Of the sources and of the targets, the pair that is not used is null. `ends` is the scanned counts, or null.
template <typename T, int N>
kernel void radix_pass(device const T* input, device const long* labels, device const key_t<T>* old_keys,
                       device const uint* old_positions, device const uint* ends, device key_t<T>* new_keys,
                       device uint* new_positions, device bits_t<T>* values, device long* indices,
                       constant RadixParams& params, uint3 group [[threadgroup_position_in_grid]],
                       uint tid [[thread_index_in_threadgroup]]) {
  using Key = key_t<T>;
  threadgroup RadixScratch<N> scratch;
  const RowChunk tile = chunk_of(flat_group<ulong>(group), params.tiles, N * kTeamGroupSize, params.length);
  if (tile.row >= params.rows) return;

  Key keys[N];
  uint positions[N];
  uint slots[N];
#pragma unroll
  for (int i = 0; i < N; ++i) slots[i] = i * kTeamGroupSize + tid;
  const auto source = [&](int i) { return tile.first + min(slots[i], tile.count - 1); };
  if (old_keys) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      keys[i] = old_keys[source(i)];
      positions[i] = old_positions[source(i)];
    }
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      keys[i] = key_of(load(input + source(i)), params.descending);
      positions[i] = tile.begin + slots[i];
    }
  }
#pragma unroll
  for (int i = 0; i < N; ++i) keys[i] = slots[i] < tile.count ? keys[i] : ~Key(0);  // padding stays last

  // From the striped arrangement of coalesced loads to the blocked one that ranking needs.
#pragma nounroll
  for (uint bit = params.low_bit;; bit += 4) {
    const bool done = bit == params.high_bit;
    const uint first = done ? tid : tid * N;
    const uint step = done ? kTeamGroupSize : 1;
    exchange<N>(keys, slots, first, step, scratch);
    exchange<N>(positions, slots, first, step, scratch);
    if (done) break;
    rank_keys<N>(keys, bit, slots, scratch, tid);
  }

  // How far each digit's run moves, from its slots in the tile to its ranks in the row.
  uint start = 0;
  uint count = 0;
  if (ends) {
    const ulong at = (tile.row * kDigits + tid) * params.tiles + tile.index;
    if (tid > 0 || tile.index > 0) start = ends[at - 1];
    count = ends[at] - start;
  }
  scratch.words[tid] = start - group_sum(count, tid, scratch.sums).before;
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const ulong row_first = tile.first - tile.begin;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const uint slot = i * kTeamGroupSize + tid;
    const uint rank = slot + scratch.words[uint(keys[i] >> params.low_bit) % kDigits];
    if (slot >= tile.count || rank >= (new_keys ? params.length : params.keep)) continue;
    if (new_keys) {
      new_keys[row_first + rank] = keys[i];
      new_positions[row_first + rank] = positions[i];
    } else {
      const ulong at = tile.row * params.keep + rank;
      const Key key = params.descending ? keys[i] ^ kGreatestKey<T> : keys[i];
      if (values) values[at] = bits_of(key, input + row_first + positions[i]);
      indices[at] = labels ? labels[row_first + positions[i]] : positions[i];
    }
  }
}
