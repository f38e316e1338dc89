// How the consumers of WarpgroupTiles pass their sums through an epilogue, and store them. A sink is a type with these
// members:
//
//   prepare(draft)                    once, by one simdgroup
//   prefetch<BN, TM>(rows)            -> Inputs, before a tile's products
//   write(sums, rows, inputs)         after them
//   finish()                          before the thread ends
#pragma once

#include "kernels/gemm/fragment.h"
#include "kernels/gemm/tile_sources.h"

// One tile of one result, and the range of k that it sums.
struct WarpgroupWork {
  uint row, column;
  uint matrix;  // of the operands
  uint result;
  uint k_begin, k_end;
  uint row_end;  // of a matmul
};

// A simdgroup's sums leave through threadgroup memory of its own.
struct alignas(1024) SimdgroupStaging {
  uint words[1024];
};

// A simdgroup's share of a tile: 16 rows from `first`, and as many again after every kWarpgroupRows.
struct SimdgroupRows {
  WarpgroupWork work;
  uint first;
  uint lane;
  threadgroup SimdgroupStaging* staging;
};

// For any result. `use(work, fragment)` takes the sums in fragments of 16 bytes of `Out` in a row. `touch(work,
// offset)` loads an input of the epilogue from that far along the tile's side, which brings a bias into the cache.
template <typename Out, typename Touch, typename Use>
struct FragmentSink {
  Touch touch;
  Use use;

  void prepare(threadgroup tensor_descriptor&) const {}
  void finish() const {}

  template <uint BN, uint TM>
  auto prefetch(SimdgroupRows rows) const {
    return touch(rows.work, rows.lane * 8);
  }

  // A thread holds only pairs of adjacent sums, so they are regrouped in threadgroup memory.
  template <typename Sum, uint BN, uint TM, typename Touched>
  void write(thread const warpgroup_sums<Sum, BN> (&sums)[TM], SimdgroupRows rows, Touched touched) const {
    using Sums = warpgroup_sums<Sum, BN>;
    constexpr uint kColumns = BN % (256 / sizeof(Sum)) == 0 ? 256 / sizeof(Sum) : BN % 32 == 0 ? 32 : 16;
    constexpr uint kPieces = BN / kColumns;
    constexpr uint kWidth = 16 / sizeof(Out), kUnit = 16 / sizeof(Sum);
    constexpr uint kLanesPerRow = kColumns / kWidth;
    constexpr uint kStep = 32 / kLanesPerRow;
    const uint lane = rows.lane;
    // Swizzled, so that neither the stores of pairs nor the loads of packs have bank conflicts.
    const auto staged_at = [&](uint row, uint column) {
      const uint unit = column / kUnit;
      return (threadgroup Sum*)rows.staging +
             (row * kColumns + (unit ^ unit / 8 ^ row % 4 * 2) * kUnit % kColumns + column % kUnit);
    };

    // A load must have a use, or the compilers drop it.
    ((threadgroup Touched*)rows.staging)[lane] = touched;
    simdgroup_barrier(mem_flags::mem_threadgroup);
    // Rolled, for one copy of the epilogue.
#pragma nounroll
    for (uint staged = 0; staged < TM * kPieces; ++staged) {
#pragma unroll
      for (uint piece = 0; piece < TM * kPieces; ++piece) {
        if (piece != staged) continue;
#pragma unroll
        for (uint i = 0; i < kColumns / 2; i += 2) {
          const uint index = piece % kPieces * (kColumns / 2) + i;
          *(threadgroup Pack<Sum, 2>*)staged_at(Sums::row(i, lane), Sums::column(i, lane)) = {
              {sums[piece / kPieces].get(index), sums[piece / kPieces].get(index + 1)}};
        }
        simdgroup_barrier(mem_flags::mem_threadgroup);
      }
      const uint row = lane / kLanesPerRow, column = lane % kLanesPerRow * kWidth;
      Fragment<Sum, kWidth, 16 / kStep> fragment{rows.first + staged / kPieces * kWarpgroupRows + row, kStep,
                                                 rows.work.column + staged % kPieces * kColumns + column};
#pragma unroll
      for (uint n = 0; n < 16 / kStep * kWidth; n += kUnit) {
        const auto unit =
            *(threadgroup const Pack<Sum, kUnit>*)staged_at(row + n / kWidth * kStep, column + n % kWidth);
#pragma unroll
        for (uint e = 0; e < kUnit; ++e) fragment.sums[n / kWidth].v[n % kWidth + e] = unit.v[e];
      }
      use(rows.work, fragment);
      simdgroup_barrier(mem_flags::mem_threadgroup);
    }
  }
};

template <typename Out, typename Touch, typename Use>
FragmentSink<Out, Touch, Use> fragment_sink(Touch touch, Use use) {
  return {touch, use};
}

// A simdgroup's inputs of an epilogue, where they vary only with the column or, if `ByRow`, only with the row.
// `load(work, index)` gives a Pack of those for one row, or for two adjacent columns. The lanes share the columns'.
template <typename Input, uint BN, uint TM, bool ByRow>
struct EpilogueInputs {
  static constexpr uint kCount = ByRow ? 2 * TM : (BN + 63) / 64;
  Input inputs[kCount];

  template <typename Load>
  EpilogueInputs(SimdgroupRows rows, Load load) {
#pragma unroll
    for (uint i = 0; i < kCount; ++i) {
      inputs[i] = load(rows.work, ByRow ? rows.first + i / 2 * kWarpgroupRows + i % 2 * 8 + rows.lane / 4
                                        : rows.work.column + i * 64 + rows.lane * 2);
    }
  }

  // For `Count` of a thread's sums in its row of that number, from a column of the tile.
  template <uint Count>
  auto own(uint row, uint first_column, uint lane) const {
    Pack<remove_const_t<remove_reference_t<decltype(Input().v[0])>>, Count> values;
#pragma unroll
    for (uint j = 0; j < Count; j += 2) {
      if constexpr (ByRow) {
        values.v[j] = values.v[j + 1] = inputs[row].v[0];
      } else {
        const uint column = first_column + j * 4;
        auto words = as_type<Pack<uint, sizeof(Input) / 4>>(inputs[column / 64]);
#pragma unroll
        for (uint w = 0; w < sizeof(Input) / 4; ++w) words.v[w] = simd_shuffle(words.v[w], column % 64 / 2 + lane % 4);
        values.v[j] = as_type<Input>(words).v[0];
        values.v[j + 1] = as_type<Input>(words).v[1];
      }
    }
    return values;
  }
};

// For floats whose contiguous axis is m, straight from the registers: eight lanes fill a sector. `load` is as for
// EpilogueInputs by column. `row_start(work, row)` is the address of a row's first element.
template <typename Epilogue, typename Load, typename RowStart>
struct ColumnMajorSink {
  uint m, n;
  uint column_stride;
  Epilogue epilogue;
  Load load;
  RowStart row_start;

  void prepare(threadgroup tensor_descriptor&) const {}
  void finish() const {}

  template <uint BN, uint TM>
  auto prefetch(SimdgroupRows rows) const {
    return EpilogueInputs<decltype(load(rows.work, 0)), BN, TM, false>(rows, load);
  }

  template <uint BN, uint TM, typename Inputs>
  void write(thread const warpgroup_sums<float, BN> (&sums)[TM], SimdgroupRows rows, Inputs inputs) const {
    const uint first_column = rows.work.column + rows.lane % 4 * 2;
    device float* starts[2 * TM];
    uint ends[2 * TM];  // of the columns to store
#pragma unroll
    for (uint i = 0; i < 2 * TM; ++i) {
      const uint row = rows.first + i / 2 * kWarpgroupRows + i % 2 * 8 + rows.lane / 4;
      starts[i] = row_start(rows.work, row) + ulong(first_column) * column_stride;
      ends[i] = row < m ? n - min(first_column, n) : 0;
    }
#pragma unroll
    for (uint column = 0; column < BN; column += 8) {
      const auto own = inputs.template own<2>(0, column, rows.lane);
#pragma unroll
      for (uint i = 0; i < 2 * TM; ++i) {
        const uint index = column / 2 + i % 2 * 2;
        Pack<float, 2> pair{{sums[i / 2].get(index), sums[i / 2].get(index + 1)}};
        epilogue.apply(pair, own);
#pragma unroll
        for (uint j = 0; j < 2; ++j) {
          if (column + j < ends[i]) starts[i][ulong(column + j) * column_stride] = pair.v[j];
        }
      }
    }
  }
};

// An array that the copy engine can write: its lines are the result's rows, and start on multiples of 16 bytes.
template <typename Out, uint Rank>
struct BulkTarget {
  device Out* data;
  device tensor_descriptor* descriptor;
  uint sizes[Rank];
  ulong strides[Rank - 1];
};

template <uint Rank>
struct Corner {
  uint at[Rank];
};

// Through the copy engine, which clips at the edges and stores while the consumers go on. `ByRow` and `load` are as for
// EpilogueInputs. `locate(work, row, column)` gives a Corner in the target.
template <typename Out, uint Rank, bool ByRow, typename Epilogue, typename Load, typename Locate>
struct BulkSink {
  BulkTarget<Out, Rank> target;
  Epilogue epilogue;
  Load load;
  Locate locate;

  static constexpr uint kColumns = kPanelBytes / sizeof(Out);
  using Panel = swizzled_tile<Out, 16, kColumns>;
  using Input = decltype(load(WarpgroupWork(), 0));
  static_assert(2 * sizeof(Panel) == sizeof(SimdgroupStaging));

  tensor_map<Out, Rank, 16> map() const { return {target.data, target.descriptor}; }
  void prepare(threadgroup tensor_descriptor& draft) const { map().describe(target.sizes, target.strides, draft); }
  void finish() const { bulk_store_wait<0>(); }

  template <uint BN, uint TM>
  auto prefetch(SimdgroupRows rows) const {
    return EpilogueInputs<Input, BN, TM, ByRow>(rows, load);
  }

  template <typename Sum, uint BN, uint TM, typename Inputs>
  void write(thread const warpgroup_sums<Sum, BN> (&sums)[TM], SimdgroupRows rows, Inputs inputs) const {
    static_assert(BN >= kColumns);
    constexpr uint kPanels = (BN + kColumns - 1) / kColumns;
    constexpr uint kOwn = kColumns / 4;  // of a panel's row
    const uint lane = rows.lane;
#pragma unroll
    for (uint piece = 0; piece < kPanels * TM; ++piece) {
      // The last panel may overlap the one before.
      const uint i = piece % TM, first = min(piece / TM * kColumns, BN - kColumns);
      Pack<Out, kOwn> values[2];
#pragma unroll
      for (uint lower = 0; lower < 2; ++lower) {
        Pack<Sum, kOwn> row;
#pragma unroll
        for (uint j = 0; j < kOwn; ++j) row.v[j] = sums[i].get(first / 2 + j / 2 * 4 + lower * 2 + j % 2);
        epilogue.apply(row, inputs.template own<kOwn>(2 * i + lower, first, lane));
#pragma unroll
        for (uint j = 0; j < kOwn; ++j) values[lower].v[j] = cast<Out>(row.v[j]);
      }

      threadgroup Panel& panel = ((threadgroup Panel*)rows.staging)[piece % 2];
      // The panels alternate, unless the last tile ended on the first.
      piece == 0 && kPanels* TM % 2 == 1 ? bulk_store_wait<0>() : bulk_store_wait<1>();
      simdgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
      for (uint pair = 0; pair < kOwn; ++pair) {
        thread const Out* own = &values[pair % 2].v[pair / 2 * 2];
        *(threadgroup Pack<Out, 2>*)panel.at(pair % 2 * 8 + lane / 4, pair / 2 * 8 + lane % 4 * 2) = {{own[0], own[1]}};
      }
      tile_fence();
      simdgroup_barrier(mem_flags::mem_threadgroup);
      const Corner<Rank> corner = locate(rows.work, rows.first + i * kWarpgroupRows, rows.work.column + first);
      if (lane == 0) map().store(panel, corner.at);
    }
  }
};

template <bool ByRow, typename Out, uint Rank, typename Epilogue, typename Load, typename Locate>
BulkSink<Out, Rank, ByRow, Epilogue, Load, Locate> bulk_sink(BulkTarget<Out, Rank> target, Epilogue epilogue, Load load,
                                                             Locate locate) {
  return {target, epilogue, load, locate};
}

// Whether a tile's rows are long enough for that.
template <typename Tiles, typename Out>
constexpr bool kFillsPanels = Tiles::kBN * sizeof(Out) >= kPanelBytes;

// For partial sums, which are `results` matrices of m x n.
template <typename Sum>
auto partials_sink(device Sum* partials, device tensor_descriptor* descriptor, uint m, uint n, uint results) {
  struct Unchanged {
    void apply(thread Pack<Sum, kPanelBytes / sizeof(Sum) / 4>&, Pack<Sum, kPanelBytes / sizeof(Sum) / 4>) const {}
  };
  return bulk_sink<true>(
      BulkTarget<Sum, 3>{partials, descriptor, {n, m, results}, {n, ulong(m) * n}}, Unchanged(),
      [](WarpgroupWork, uint) { return Pack<Sum, 1>(); },
      [](WarpgroupWork work, uint row, uint column) { return Corner<3>{{column, row, work.result}}; });
}
