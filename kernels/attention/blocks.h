// What the forward and backward kernels ask of `Blocks`, which is MatrixBlocks or PlainBlocks, and what they share.
//
// A threadgroup holds kRows rows of one or two tensors, and passes kStep rows of two others at a time through two slabs
// of threadgroup memory. Rows are padded to kHead elements. Each thread has kHigh x kWide of the
// kRows x kStep scores, at `row(i)` and `column(j)`.
//
//   hold(memory, slot, lines)                 -> Held. All threads call it, before the first step.
//   fill(memory, slab, reader)                between two barriers
//   dot(memory, held, slab)                   -> Scores, held x slab^T
//   accumulate(memory, sums, weights, slab)   sums += weights x slab
//   reduce_row(value, combine)                over the threads that share a row
//   Sums::scale(factors)                      by row
//   write(memory, sums, lines, factor)        stores row i times `factor(i)`. All threads call it, after the last step.
//
// Loops over the steps are `nounroll`: NVIDIA's compiler would otherwise make eight copies of each.
#pragma once

#include "kernels/attention/common.h"
#include "kernels/gemm/tile_share.h"

// The rows of one head, from some row to the last.
template <typename T>
struct Lines {
  device T* first;
  uint stride, count, width;
};

template <typename T, uint Count, uint Head, uint Threads>
struct LineReader : TileShare<T, Count, Head, Threads, 16 / sizeof(T), true> {
  using Share = TileShare<T, Count, Head, Threads, 16 / sizeof(T), true>;

  explicit LineReader(uint thread_index) : Share{{}, thread_index} {}

  // Past an edge it repeats the last row or pack, which takes no branch. Such rows get no weight, and such columns meet
  // the zeros of a held row or are dropped.
  void read(Lines<const T> lines, uint from = 0) {
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) {
      device const T* column = lines.first + min(this->offset(i), lines.width - Share::kWidth);
      const ulong line = min(from + this->line(i), lines.count - 1);
      this->packs[i] = *(device const typename Share::Bits*)(column + line * lines.stride);
    }
  }

  void read_padded(Lines<const T> lines) {
    read(lines);
#pragma unroll
    for (uint n = 0; n < Share::kPacks * 4; ++n)
      this->packs[n / 4].v[n % 4] &= this->offset(n / 4) < lines.width ? ~0U : 0;
  }
};

template <uint High, uint Wide>
struct ScoreBlock {
  float v[High][Wide];

  // Calls `use(i, j, score)`.
  template <typename Use>
  void for_each(Use use) {
#pragma unroll
    for (uint n = 0; n < High * Wide; ++n) use(n / Wide, n % Wide, v[n / Wide][n % Wide]);
  }
};

// Axis y of the grid counts blocks of rows, and x and z heads: see `block_grid` in
// backend/engines/attention/attention.cpp.
struct BlockPlace {
  uint batch, head;

  BlockPlace(uint3 group, uint3 groups, uint heads) {
    const uint number = group.z * groups.x + group.x;
    batch = number / heads;
    head = number % heads;
  }
};

// The rows of two tensors that pass through slabs 0 and 1.
template <typename Blocks, typename T>
struct Stream {
  Lines<const T> lines[2];
  typename Blocks::Reader readers[2];

  Stream(Lines<const T> a, Lines<const T> b, uint thread_index)
      : lines{a, b}, readers{typename Blocks::Reader(thread_index), typename Blocks::Reader(thread_index)} {}

  void read(uint from) {
    readers[0].read(lines[0], from);
    readers[1].read(lines[1], from);
  }

  template <typename Memory>
  void fill(thread const Blocks& blocks, threadgroup Memory& memory) const {
    blocks.fill(memory, 0, readers[0]);
    blocks.fill(memory, 1, readers[1]);
  }
};

// The keys and values that a head of queries sees.
template <typename Blocks, typename T>
Stream<Blocks, T> key_stream(device const T* key, device const T* value, const AttentionParams& p, BlockPlace place,
                             uint thread_index) {
  const uint head = place.head / (p.heads / p.key_heads);
  return {{row_of(key, p.key, place.batch, head, 0), p.key.row, p.keys, p.key_width},
          {row_of(value, p.value, place.batch, head, 0), p.value.row, p.keys, p.value_width},
          thread_index};
}

// Gives `hidden` to the keys of a step that a block's queries do not see.
template <typename Blocks>
void hide_keys(thread const Blocks& blocks, thread typename Blocks::Scores& scores, float hidden,
               const AttentionParams& p, uint first_query, uint first_key) {
  if (first_key + Blocks::kStep <= key_limit(p, first_query)) return;
  scores.for_each([&](uint i, uint j, thread float& score) {
    score = first_key + blocks.column(j) < key_limit(p, first_query + blocks.row(i)) ? score : hidden;
  });
}

// Which weights of a block dropout keeps. They depend on nothing but the query and the key, so that every kernel draws
// the same ones, and they pass through threadgroup memory so that no part of a Philox block is wasted.
template <uint Queries, uint Keys, uint Threads>
struct KeptWeights {
  static constexpr uint kPerWord = Keys < 16 ? 8 : 16;
  static constexpr uint kWords = Keys / kPerWord;

  uint words[Queries * kWords];

  void draw(const AttentionParams& p, constant DropoutParams& dropout, RandomSequence random, ulong first_query,
            uint first_key, uint thread_index) {
#pragma nounroll
    for (uint at = thread_index; at < Queries * kWords; at += Threads) {
      const ulong block = (first_query + at / kWords) * ceil_div(p.keys, 8U) + (first_key + at % kWords * kPerWord) / 8;
      uint word = 0;
#pragma unroll
      for (uint n = 0; n < kPerWord / 8; ++n) {
        const Pack<uint, 4> bits = philox(random, block + n);
#pragma unroll
        for (uint key = 0; key < 8; ++key) {
          word |= (bits.v[key / 2] >> key % 2 * 16 & 0xffff) >= dropout.threshold ? 1U << (n * 8 + key) : 0;
        }
      }
      words[at] = word;
    }
  }

  bool has(uint query, uint key) const { return (words[query * kWords + key / kPerWord] & 1U << key % kPerWord) != 0; }
};
